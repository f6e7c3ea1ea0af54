//! Where tickets live, and the files that they come from and go to.

pub mod beads;
pub mod board;
mod builtin;
pub mod import;
mod record;

use std::rc::Rc;

use anyhow::{Result, bail};
use strum::{Display, EnumString};

pub use beads::Beads;
pub use builtin::Builtin;
pub use record::{Kept, export};

use crate::error::Failure;
use crate::repo::Repo;
use crate::store::{Store, Workspace};
use crate::ticket::{Author, Draft, Graph, Knowledge, Markers, Node, Note, State, Ticket, TicketId};

const BACKEND_KEY: &str = "tracker";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, clap::ValueEnum)]
#[strum(serialize_all = "kebab-case")]
pub enum Backend {
    Builtin,
    Beads,
}

impl Backend {
    /// Only `init` changes it, so a bd that has gone missing is an error and not an empty backlog.
    pub fn of(store: &Store) -> Result<Self> {
        Ok(store.meta(BACKEND_KEY)?.map(|name| name.parse()).transpose()?.unwrap_or(Self::Builtin))
    }

    pub fn choose(self, store: &Store) -> Result<()> {
        store.set_meta(BACKEND_KEY, &self.to_string())
    }

    /// Fails if the store has lost tickets. From here on the store is backed up when it is closed.
    pub fn open(self, repo: &Repo, store: &Rc<Store>) -> Result<Box<dyn Tracker>> {
        store.safeguard()?;
        if store.meta(BACKEND_KEY)?.is_none() {
            bail!(
                Failure::error(
                    "the store is blank: setup is unfinished, or tf.sqlite was copied without tf.sqlite-wal"
                )
                .hint("if you have a copy with both files", ["restore", "COPY/tf.sqlite"])
                .hint("to set it up with no tickets", ["init"])
            );
        }
        Ok(match self {
            Self::Builtin => Box::new(Builtin(Rc::clone(store))),
            Self::Beads => Box::new(Beads::open(repo, Rc::clone(store))?),
        })
    }
}

/// A ticket with all that travels with it.
pub struct Entry {
    pub ticket: Ticket,
    pub notes: Vec<Note>,
    pub kept: Kept,
}

/// Given the tickets that exist, picks the entries to add, oldest first.
pub type Choose<'a> = &'a mut dyn FnMut(&[Ticket]) -> Result<Vec<Entry>>;

/// `Criterion::check` of a ticket from here is a command that a person on this machine wrote or trusted.
///
/// A write to a tracker outside the store is no part of the store's transaction. It stays if that
/// is rolled back, so it is safe to repeat, and it should come before the store's own writes.
pub trait Tracker {
    /// What the user should know about the program that keeps the tickets.
    fn warning(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// What the ids of new tickets start with.
    fn id_prefix(&self) -> Result<String>;

    /// The ticket that a person means by `typed`, such as `7`, `#7` or `drip-7`.
    fn find(&self, typed: &str) -> Result<Ticket>;

    fn get(&self, id: &TicketId) -> Result<Ticket>;

    /// Those of `ids` that exist, in that order, at the cost of one lookup.
    fn entries(&self, ids: &[TicketId]) -> Result<Vec<Entry>>;

    fn create(&self, draft: Draft) -> Result<TicketId>;

    /// Reads, changes and writes a ticket with no other writer in between. A cycle is refused.
    fn update(&self, id: &TicketId, change: &mut dyn FnMut(&mut Ticket) -> Result<()>) -> Result<Ticket>;

    /// Lets the checks of `allowed` run here, as far as the tracker still has them under the same words.
    fn trust(&self, allowed: &Ticket) -> Result<()>;

    /// Puts a ticket in progress here, unless it has left the backlog or another clone has it.
    fn claim(&self, id: &TicketId, workspace: &Workspace) -> Result<Ticket>;

    /// Refuses if the ticket has been released, and claimed in another clone.
    fn refuse_if_taken(&self, _: &TicketId) -> Result<()> {
        Ok(())
    }

    /// Every ticket, oldest first.
    fn all(&self) -> Result<Vec<Ticket>>;

    fn all_entries(&self) -> Result<Vec<Entry>>;

    /// Adds tickets under the ids that they have: all of them, or none.
    fn add(&self, choose: Choose) -> Result<()>;

    /// What can start now, most urgent first.
    fn ready(&self) -> Result<Vec<Ticket>>;

    /// The tickets that this one or an ancestor needs, and whose work is not on the local trunk.
    fn blockers(&self, ticket: &Ticket) -> Result<Vec<TicketId>>;

    fn add_note(&self, id: &TicketId, by: Author, text: &str) -> Result<()>;

    /// In the order of their keys.
    fn knowledge(&self) -> Result<Vec<Knowledge>>;

    fn remember(&self, entries: &[Knowledge]) -> Result<()>;

    fn forget(&self, key: &str) -> Result<()>;

    fn notes(&self, id: &TicketId) -> Result<Vec<Note>> {
        let Some(Entry { ticket, notes, kept }) = self.entries(std::slice::from_ref(id))?.pop() else {
            bail!(no_such_ticket(id.as_str()));
        };
        Ok(kept.as_notes(ticket.created_at).chain(notes).collect())
    }

    /// What its description and its notes say in ticket-flow's markers. An agent's notes do not count.
    fn markers(&self, ticket: &Ticket) -> Result<Markers> {
        let notes = self.notes(&ticket.id)?;
        let texts = notes.iter().filter(|note| note.by != Author::Agent).map(|note| note.text.as_str());
        Ok(Markers::read([ticket.description.as_str()].into_iter().chain(texts)))
    }

    /// Use this for a list of tickets: with `get`, each may cost a process.
    fn get_many(&self, ids: &[TicketId]) -> Result<Vec<Ticket>> {
        Ok(self.entries(ids)?.into_iter().map(|entry| entry.ticket).collect())
    }

    fn move_to(&self, id: &TicketId, state: State) -> Result<Ticket> {
        self.update(id, &mut |ticket| {
            ticket.move_to(state);
            Ok(())
        })
    }
}

fn no_such_ticket(typed: &str) -> Failure {
    Failure::error(format!("there is no ticket '{typed}'")).hint("to see them all", ["list"])
}

fn refuse_cycle_through(id: &TicketId, nodes: &[Node]) -> Result<()> {
    if let Some(cycle) = Graph::new(nodes).cycle_through(id) {
        bail!(
            Failure::refused(format!(
                "that would make a dependency cycle: {}",
                TicketId::join(&cycle, " waits for ")
            ))
            .hint("to see what it needs now", ["show", cycle[1].as_str()])
        );
    }
    Ok(())
}

fn start(ticket: &mut Ticket) -> Result<()> {
    if !matches!(ticket.state, State::Backlog | State::InProgress) {
        bail!(
            Failure::refused(format!("{} was just moved to {}", ticket.id, ticket.state))
                .hint("to see it", ["show", ticket.id.as_str()])
        );
    }
    ticket.move_to(State::InProgress);
    Ok(())
}
