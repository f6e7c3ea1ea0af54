//! Closing a ticket whose work has landed.

use anyhow::Result;

use crate::ledger::Evidence;
use crate::project::{Project, epics};
use crate::proof::verdict;
use crate::ticket::{Author, State, Ticket, TicketId};

/// Moves the ticket to the state that `evidence` earns, and lets its escalations and epics follow.
pub fn close(project: &Project, id: &TicketId, evidence: Option<&Evidence>) -> Result<Ticket> {
    let ticket = project.tracker.update(id, &mut |ticket| {
        verdict::close(ticket, evidence);
        Ok(())
    })?;
    drop_escalations(project, &ticket, "has landed")?;
    epics::settle_above(project, &ticket)?;
    Ok(ticket)
}

/// Drops the open escalations of `ticket`. `why` completes "Dropped, since the ticket …".
pub fn drop_escalations(project: &Project, ticket: &Ticket, why: &str) -> Result<()> {
    let tracker = &project.tracker;
    for blocker in tracker.get_many(&ticket.needs)? {
        if blocker.is_escalation() && blocker.state == State::Inbox {
            tracker.add_note(&blocker.id, Author::GitTf, &format!("Dropped, since {} {why}.", ticket.id))?;
            tracker.move_to(&blocker.id, State::Dropped)?;
        }
    }
    Ok(())
}
