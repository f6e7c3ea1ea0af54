//! Recording what later tickets should know.

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::process::Actor;
use crate::project::Project;
use crate::repo::Redactor;
use crate::ticket::{Knowledge, KnowledgeType};

const LONGEST_ENTRY: usize = 1_000;

/// An agent's entry is signed with its ticket, so that readers know it for a claim.
pub fn remember(project: &Project, kind: KnowledgeType, text: &str) -> Result<Knowledge> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > LONGEST_ENTRY {
        bail!(
            Failure::usage(format!(
                "an entry needs between 1 and {LONGEST_ENTRY} characters, as prompts carry it"
            ))
            .hint(
                "put longer text in a file, and point to it",
                ["remember", &kind.to_string(), "See FILE for TOPIC"]
            )
        );
    }
    let agent_of = match &project.actor {
        Actor::Agent(id) => Some(id.clone()),
        Actor::Person => None,
    };
    // Other agents and other clones read it, and its key is made of its first words.
    let entry = Knowledge::new(kind, &Redactor::for_repo(&project.repo)?.text(text), agent_of);
    if let Some(known) = project.tracker.knowledge()?.into_iter().find(|known| known.key == entry.key) {
        return Ok(known);
    }
    project.tracker.remember(std::slice::from_ref(&entry))?;
    Ok(entry)
}

pub fn forget(project: &Project, key: &str) -> Result<()> {
    project.actor.must_be_person("remove knowledge")?;
    if project.tracker.knowledge()?.iter().all(|entry| entry.key != key) {
        bail!(Failure::error(format!("no entry has the key '{key}'")).hint("to see them all", ["remember"]));
    }
    project.tracker.forget(key)
}
