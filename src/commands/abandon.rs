//! `abandon`: archiving a ticket's work, and removing its branch and worktree.

use anyhow::{Result, bail};

use super::options;
use crate::error::Failure;
use crate::issue;
use crate::landing::close::drop_escalations;
use crate::lifecycle::{Event, Goal};
use crate::pipeline;
use crate::project::{LockedTicket, Project};
use crate::specs::pinned;
use crate::ticket::{State, Ticket, TicketId};
use crate::workspace::branch::observe_branch;
use crate::workspace::release::{self, Remains};

/// Returns the ticket to the backlog. One that has landed is only tidied up.
pub fn abandon(project: &Project, id: &TicketId) -> Result<Ticket> {
    project.actor.must_be_person("abandon a ticket")?;
    let options = options::plain(project)?;
    let mut ticket = pipeline::lock(project, &options, id)?;
    if ticket.state.next.is_after_landing() {
        pipeline::drive(&mut ticket, &options, Goal::TidiedUp)?;
    } else if ticket.state.claim.is_some() {
        put_away(&mut ticket, State::Backlog)?;
    } else {
        bail!(
            Failure::refused(format!("{id} is not picked up, so there is no work to abandon"))
                .hint("to drop the ticket itself", ["move", id.as_str(), "dropped"])
        );
    }
    ticket.in_tracker()
}

/// Archives the work, ends the claim, and moves the ticket to `state`.
pub(super) fn put_away(ticket: &mut LockedTicket, state: State) -> Result<()> {
    observe_branch(ticket)?;
    pinned::give_back(ticket)?;
    issue::give_up_pull(ticket);
    let remains = release::archive_and_remove(ticket)?;
    release::end_claim(ticket, remains, |view, Remains { archive, kept }| {
        let moved = view.project.tracker.move_to(&view.id, state)?;
        drop_escalations(view.project, &moved, "was abandoned")?;
        Ok(Event::Abandoned { archive, kept })
    })
}
