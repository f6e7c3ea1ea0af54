//! `move`: putting a ticket in another state by hand.

use anyhow::{Result, bail};

use super::{abandon, options};
use crate::error::Failure;
use crate::lifecycle::Goal;
use crate::pipeline;
use crate::project::{Action, Project, epics};
use crate::repo::Checkout;
use crate::ticket::{State, Ticket, TicketId};
use crate::workspace::branch::has_unlanded_commits;
use crate::workspace::origin::uncommitted;

/// A ticket that holds a worktree can be parked in an open state, but closed only with no work in it.
pub fn move_to(project: &Project, id: &TicketId, state: State) -> Result<Ticket> {
    project.actor.must_be_person("move a ticket")?;
    let moved = project.store.atomically(|| match project.state(id)?.claim {
        None => project.tracker.move_to(id, state).map(Some),
        Some(_) => Ok(None),
    })?;
    let ticket = match moved {
        Some(ticket) => ticket,
        None => move_picked_up(project, id, state)?,
    };
    epics::settle_above(project, &ticket)?;
    Ok(ticket)
}

fn move_picked_up(project: &Project, id: &TicketId, state: State) -> Result<Ticket> {
    let options = options::plain(project)?;
    let mut ticket = pipeline::lock(project, &options, id)?;
    pipeline::drive(&mut ticket, &options, Goal::TidiedUp)?;
    let Some(claim) = ticket.state.claim.as_ref().filter(|_| !state.blocks()) else {
        return project.tracker.move_to(id, state);
    };
    let has_edits = Checkout::new(&claim.workspace.worktree).exists() && !uncommitted(&ticket)?.is_empty();
    if has_edits || has_unlanded_commits(&ticket)? {
        bail!(
            Failure::refused(format!("{id} has unlanded work on {}", claim.workspace.branch))
                .with(ticket.hint("to archive it", Action::Abandon))
                .with(ticket.hint("to verify and land it", Action::Finish))
        );
    }
    abandon::put_away(&mut ticket, state)?;
    ticket.in_tracker()
}
