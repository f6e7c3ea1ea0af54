//! `note`: adding a note to a ticket, and telling when an agent will read it.

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::Step;
use crate::project::{Project, lock_name};
use crate::ticket::{self, Author, Ticket};

/// When the implementer gets a person's new note.
pub enum Reading {
    AtPickup,
    /// A run is working on the ticket, and will not land it before that.
    InThisRun,
    AtNextFlow,
    /// The ticket has landed, or its landing has begun.
    TooLate,
}

/// None for an agent's own note.
pub fn add(project: &Project, ticket: &Ticket, text: &str) -> Result<Option<Reading>> {
    let id = &ticket.id;
    ticket::check_length("a note", text)?;
    if text.trim().is_empty() {
        bail!(Failure::usage("the note is empty").hint("to write one", ["note", id.as_str(), "TEXT"]));
    }
    if !project.actor.is_person() {
        return project.tracker.add_note(id, Author::Agent, text).map(|()| None);
    }
    project.tracker.add_note(id, Author::Person, text)?;
    let state = project.state(id)?;
    let is_running = project.store.holder(&lock_name(id)).is_some();
    let is_landing = is_running && state.next == Step::Land && state.landing == state.verified;
    Ok(Some(if is_landing || state.next.is_after_landing() || project.tracker.get(id)?.state.has_landed() {
        Reading::TooLate
    } else if is_running {
        Reading::InThisRun
    } else if state.claim.is_some() {
        Reading::AtNextFlow
    } else {
        Reading::AtPickup
    }))
}
