//! Where tickets live.

mod builtin;

use anyhow::Result;

pub use builtin::Builtin;

use crate::ticket::{Author, Draft, Note, State, Ticket, TicketId};

pub trait Tracker {
    /// The ticket that a person means by `typed`, such as `7`, `#7` or `drip-7`.
    fn find(&self, typed: &str) -> Result<Ticket>;

    fn create(&self, draft: Draft) -> Result<TicketId>;

    /// Reads, changes and writes a ticket with no other writer in between. A cycle is refused.
    fn update(&self, id: &TicketId, change: &mut dyn FnMut(&mut Ticket) -> Result<()>) -> Result<Ticket>;

    /// Every ticket, oldest first.
    fn all(&self) -> Result<Vec<Ticket>>;

    /// What can start now, most urgent first.
    fn ready(&self) -> Result<Vec<Ticket>>;

    /// The unlanded tickets that this one or an ancestor needs.
    fn blockers(&self, ticket: &Ticket) -> Result<Vec<TicketId>>;

    fn add_note(&self, id: &TicketId, by: Author, text: &str) -> Result<()>;

    fn notes(&self, id: &TicketId) -> Result<Vec<Note>>;

    fn move_to(&self, id: &TicketId, state: State) -> Result<Ticket> {
        self.update(id, &mut |ticket| {
            ticket.move_to(state);
            Ok(())
        })
    }

    fn get(&self, id: &TicketId) -> Result<Ticket> {
        self.find(id.as_str())
    }
}
