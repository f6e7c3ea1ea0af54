//! A person's notes. One that no implementer has read holds the landing.

use anyhow::Result;

use crate::lifecycle::Event;
use crate::project::{LockedTicket, TicketView};
use crate::ticket::Author;

/// How many notes a person has written. A count, since clocks differ between clones.
pub fn count(view: &TicketView) -> Result<usize> {
    Ok(view.project.tracker.notes(&view.id)?.iter().filter(|note| note.by == Author::Person).count())
}

pub fn has_unread(view: &TicketView) -> Result<bool> {
    Ok(count(view)? > view.state.notes_read)
}

/// Gives the implementer another turn if there is a note for it, and returns whether there is.
pub fn hold_if_unread(ticket: &mut LockedTicket) -> Result<bool> {
    if !has_unread(ticket)? {
        return Ok(false);
    }
    ticket.record(Event::HeldForNote)?;
    Ok(true)
}
