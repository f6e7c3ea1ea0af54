//! What a queue tells whoever is watching, and what they may ask of it.

use anyhow::Result;
use serde::Serialize;

use crate::error::Failure;
use crate::flow::budget::Budget;
use crate::ticket::{State, TicketId};

/// One line of `--json`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum News {
    Started {
        title: String,
    },
    Phase {
        phase: String,
    },
    /// A wait begins.
    Busy {
        text: String,
    },
    /// A line of the agent's.
    Activity {
        text: String,
    },
    Message {
        text: String,
    },
    Warning {
        text: String,
    },
    /// The ticket's cost so far.
    Spent {
        dollars: f64,
    },
    Landed {
        state: State,
        merge: Option<String>,
    },
    Held,
    /// It waits for a person.
    Parked {
        why: Failure,
    },
    /// It was not this run's to finish.
    Left {
        why: String,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Run,
    /// Let running steps end, and begin no other.
    Pause,
    Quit,
}

pub trait Console {
    /// With no ticket, it is about the run.
    fn tell(&mut self, ticket: Option<&TicketId>, news: News) -> Result<()>;

    /// Called several times a second.
    fn poll(&mut self, _budget: &Budget) -> Result<Wish> {
        Ok(Wish::Run)
    }

    /// Whether there is a person to put the checkpoint to.
    fn asks(&self) -> bool;

    /// One line for each ticket that is verified and waiting.
    fn may_land(&mut self, tickets: &[String]) -> Result<bool>;
}
