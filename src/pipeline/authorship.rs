//! Who wrote the work on a branch.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::options::Submitter;
use crate::lifecycle::Event;
use crate::project::TicketView;
use crate::proof::verdict::Author;
use crate::repo::Oid;

/// Work that holds any agent's commit is an agent's, whoever puts it forward.
pub fn author(view: &TicketView, tip: &Oid, submitter: Submitter) -> Result<Author> {
    if view.state.issue.is_some() || view.state.open_call.is_some() {
        return Ok(Author::Agent);
    }
    let agents_tip = match &view.state.agents_tip {
        Some(agents_tip) => Some(agents_tip.clone()),
        None => earlier_agents_commit(view, tip)?,
    };
    Ok(match agents_tip {
        None => Author::Person,
        Some(agents_tip) if agents_tip != *tip && submitter == Submitter::Person => Author::AgentThenPerson,
        Some(_) => Author::Agent,
    })
}

/// The newest commit of `tip` on which an agent ended a call, in an earlier pickup or for another ticket.
fn earlier_agents_commit(view: &TicketView, tip: &Oid) -> Result<Option<Oid>> {
    let mut tip_before_call = HashMap::new();
    let mut by_agents = HashSet::new();
    for entry in view.project.store.journal_of_kinds(["agent_started", "collected"])? {
        match entry.event {
            Event::AgentStarted { tip, .. } => {
                tip_before_call.insert(entry.ticket, tip);
            }
            Event::Collected { tip, .. } if tip_before_call.get(&entry.ticket) != Some(&tip) => {
                by_agents.insert(tip);
            }
            _ => {}
        }
    }
    if by_agents.is_empty() {
        return Ok(None);
    }
    let commits = view.ledger().unlanded(&view.id, tip, &view.claim()?.base)?;
    Ok(commits.into_iter().find(|commit| by_agents.contains(commit)))
}
