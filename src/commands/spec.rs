//! `spec`: writing or revising a ticket's spec.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::{Event, PinnedSpec};
use crate::pipeline::{self, Options, draft};
use crate::project::{LockedTicket, Project};
use crate::specs::draft::SpecFile;
use crate::specs::{Decisions, decisions, find, pinned, readiness};
use crate::text;
use crate::ticket::spec::Spec;
use crate::ticket::{Criterion, TicketId};
use crate::workspace::plan;

/// Who writes the spec.
pub enum Writer<'a> {
    Agent,
    /// The function opens the file in their editor.
    Person(&'a dyn Fn(&Path) -> Result<()>),
}

/// Returns the spec's file, and what it says.
pub fn spec(project: &Project, options: &Options, id: &TicketId, writer: Writer) -> Result<(PathBuf, Spec)> {
    project.actor.must_be_person("write a spec")?;
    let mut ticket = pipeline::lock(project, options, id)?;
    let in_tracker = ticket.in_tracker()?;
    if in_tracker.state.has_landed() {
        bail!(
            Failure::refused(format!("{id} is {}", in_tracker.state))
                .hint("to reopen it", ["reject", id.as_str(), "REASON"])
        );
    }
    let file = match writer {
        Writer::Agent => draft::draft_spec(&mut ticket, &options.agents)?,
        Writer::Person(edit) => {
            let file = SpecFile::of(&ticket, &in_tracker)?;
            if !file.full_path().exists() {
                file.save(&ticket, &in_tracker)?;
            }
            edit(&file.full_path())?;
            file
        }
    };
    let text = text::from_file(&std::fs::read(file.full_path())?).into_owned();
    let source = ticket.state.claim.as_ref().and_then(|claim| claim.spec.clone()?.source);
    let mut spec = PinnedSpec { path: file.path.clone(), text, source };
    let is_picked_up = ticket.state.claim.is_some();
    if is_picked_up || !matches!(options.decisions, Decisions::Asked) {
        spec = decisions::decide_in(&ticket, &file.dir, spec, &options.decisions)?;
    }
    let parsed = find::parse(&ticket, &spec)?;
    if is_picked_up {
        pin_again(&mut ticket, spec, &parsed)?;
    }
    Ok((file.full_path(), parsed))
}

/// Commits a revised spec on the branch, and makes the ticket's criteria follow it.
fn pin_again(ticket: &mut LockedTicket, spec: PinnedSpec, parsed: &Spec) -> Result<()> {
    let mut dropped = pinned::parsed(ticket)?.criteria;
    dropped.retain(|text| !parsed.criteria.contains(text));
    readiness::merge_criteria(ticket, &spec)?;
    let updated = ticket.project.tracker.update(&ticket.id, &mut |ticket| {
        let is_kept = |criterion: &Criterion| criterion.check.is_some() || !dropped.contains(&criterion.text);
        if ticket.criteria.iter().any(is_kept) {
            ticket.criteria.retain(is_kept);
        }
        Ok(())
    })?;
    plan::commit_spec(ticket, &spec)?;
    ticket.record(Event::Planned { spec })?;
    ticket.record(Event::Repinned { criteria: updated.criteria })
}
