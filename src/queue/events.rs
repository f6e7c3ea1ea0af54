//! What a queue tells whoever is watching, and what they may ask of it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::error::Failure;
use crate::pipeline::Stop;
use crate::report::{Report, Reporter};
use crate::runs::Budget;
use crate::text;
use crate::ticket::{State, TicketId};

/// Of an agent's activity. The transcript has the rest.
const MOST_LINES_A_SECOND: u32 = 40;
const LONGEST_LINE: usize = 500;

/// One line of `--json`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum QueueEvent {
    Started {
        title: String,
    },
    Phase {
        phase: String,
    },
    /// In the merge train, where 1 is the next to land. None once it has left.
    Place {
        place: Option<usize>,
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
    /// Its pull request is ready.
    Proposed {
        url: String,
    },
    /// It waits for a person.
    Parked {
        why: Failure,
    },
    /// It was not this run's to finish.
    Left {
        why: String,
    },
}

impl QueueEvent {
    /// The last event of a ticket that stopped without failing.
    pub fn of_stop(stop: &Stop) -> Self {
        match stop {
            Stop::Landed(landing) | Stop::Already(landing) => Self::Landed {
                state: landing.ticket.state,
                merge: landing.commit.as_ref().map(ToString::to_string),
            },
            Stop::Held(_) => Self::Held,
            Stop::Proposed(_, pull) => Self::Proposed { url: pull.url.clone() },
            Stop::Paused => Self::Left { why: "the run stopped first".into() },
        }
    }

    /// The last event of a ticket that failed.
    pub fn of_failure(why: Failure) -> Self {
        if why.cuts_run_short() { Self::Left { why: why.message } } else { Self::Parked { why } }
    }
}

/// A reporter that turns what a ticket reports into events, and never asks a question.
pub struct Relay<F> {
    send: F,
    /// When the present second began, and how many lines of activity it has had.
    burst: Cell<(Instant, u32)>,
}

impl<F: Fn(QueueEvent)> Relay<F> {
    pub fn to(send: F) -> Self {
        Self { send, burst: Cell::new((Instant::now(), 0)) }
    }

    fn is_flooded(&self) -> bool {
        let (mut since, mut lines) = self.burst.get();
        if since.elapsed() >= Duration::from_secs(1) {
            since = Instant::now();
            lines = 0;
        }
        self.burst.set((since, lines.saturating_add(1)));
        lines >= MOST_LINES_A_SECOND
    }
}

impl<F: Fn(QueueEvent)> Reporter for Relay<F> {
    fn report(&self, report: Report<'_>) {
        (self.send)(match report {
            Report::Done(text) => QueueEvent::Message { text: text.into() },
            Report::Warning(text) => QueueEvent::Warning { text: text.into() },
            Report::Busy(text) => QueueEvent::Busy { text: text.into() },
            Report::Phase(phase) => QueueEvent::Phase { phase: phase.into() },
            Report::Spent(dollars) => QueueEvent::Spent { dollars },
            Report::Activity(_) if self.is_flooded() => return,
            Report::Activity(line) => QueueEvent::Activity { text: text::shorten(line, LONGEST_LINE).into() },
            Report::Idle | Report::Progress { .. } => return,
        });
    }

    fn go_on(&self, _question: &str) -> Result<bool> {
        Ok(true)
    }
}

/// What the person at the console wants the run to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Run,
    /// Let running steps end, and begin no other.
    Pause,
    Quit,
}

pub trait Console {
    /// With no ticket, it is about the run.
    fn tell(&mut self, ticket: Option<&TicketId>, event: QueueEvent) -> Result<()>;

    /// Called several times a second.
    fn poll(&mut self, _budget: &Budget) -> Result<Control> {
        Ok(Control::Run)
    }

    /// The ticket that the person has asked to stop, once.
    fn take_stop(&mut self) -> Option<TicketId> {
        None
    }

    /// Whether there is a person to put the checkpoint to.
    fn asks(&self) -> bool;

    /// One line for each ticket that is verified and waiting.
    fn may_land(&mut self, tickets: &[String]) -> Result<bool>;
}
