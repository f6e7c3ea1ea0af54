//! What is stored of a run: which tickets, how it was asked for, and how it ended.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::budget::Limits;
use crate::agent::Tuning;
use crate::error::{Failure, Hint, Kind};
use crate::store::{RunRow, Runs, Store};
use crate::ticket::TicketId;

/// Until then the same command carries a run on; after that it starts a new one, with a new budget.
const RESUMED_WITHIN: SignedDuration = SignedDuration::from_hours(12);

/// Which tickets a run is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    Ticket(TicketId),
    Tickets(Vec<TicketId>),
    /// Those that are ready at the start.
    Ready,
    /// Whatever is ready, until nothing is.
    Loop,
    Epic(TicketId),
    /// On the forge.
    Issue(u32),
}

impl Route {
    /// Whether it may take more than one ticket.
    pub fn is_queue(&self) -> bool {
        !matches!(self, Self::Ticket(_) | Self::Issue(_))
    }

    /// The words after `git tf`.
    pub fn words(&self) -> Vec<String> {
        let words = match self {
            Self::Ticket(id) => vec![id.as_str()],
            Self::Tickets(ids) => {
                ["--parallel"].into_iter().chain(ids.iter().map(TicketId::as_str)).collect()
            }
            Self::Issue(number) => return vec!["flow".into(), "--issue".into(), number.to_string()],
            Self::Ready => vec!["--parallel"],
            Self::Loop => vec!["--loop"],
            Self::Epic(id) => vec!["--epic", id.as_str()],
        };
        ["flow"].into_iter().chain(words).map(str::to_owned).collect()
    }
}

/// The options that a run was started with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub jobs: usize,
    pub limits: Limits,
    pub tuning: Tuning,
    pub use_recommendations: bool,
    pub hold: bool,
    #[serde(default)]
    pub repair: bool,
    #[serde(default)]
    pub base: Option<String>,
    #[serde(default)]
    pub pr: bool,
    /// A person has agreed that its tickets' branches are pushed.
    #[serde(default)]
    pub may_publish: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
pub enum Ending {
    /// Nothing was left that it could do.
    Finished,
    Stopped {
        why: Failure,
    },
}

impl Ending {
    pub fn of<T>(result: &Result<T, Failure>) -> Self {
        match result {
            Ok(_) => Self::Finished,
            Err(why) => Self::Stopped { why: why.clone() },
        }
    }
}

pub struct RunRecord {
    pub number: i64,
    pub route: Route,
    pub plan: Plan,
    seen_at: Timestamp,
    pub seconds: f64,
    pub ending: Option<Ending>,
}

impl RunRecord {
    /// Newest first.
    pub fn read(store: &Store, which: Runs) -> Result<Vec<Self>> {
        let parse = |row: RunRow| {
            Ok(Self {
                number: row.number,
                route: serde_json::from_str(&row.route)?,
                plan: serde_json::from_str(&row.plan)?,
                seen_at: row.seen_at,
                seconds: row.seconds,
                ending: row.ending.as_deref().map(serde_json::from_str).transpose()?,
            })
        };
        store.runs(which)?.into_iter().map(parse).collect()
    }

    pub fn numbered(store: &Store, number: i64) -> Result<Option<Self>> {
        Ok(Self::read(store, Runs::Numbered(number))?.pop())
    }

    /// The command that carries the run on. If it stopped at a limit, that names a higher one.
    pub fn resume_hint(&self) -> Hint {
        let plain =
            Hint::tf(format!("to carry on run {}", self.number), ["resume", &self.number.to_string()]);
        match &self.ending {
            Some(Ending::Stopped { why }) if why.kind == Kind::Limit && why.is_general => {
                why.hints.last().cloned().unwrap_or(plain)
            }
            _ => plain,
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        matches!(self.ending, Some(Ending::Finished))
    }

    pub fn is_recent(&self) -> bool {
        Timestamp::now().duration_since(self.seen_at) < RESUMED_WITHIN
    }

    /// The pid of the process that is running it.
    pub fn holder(&self, store: &Store) -> Option<String> {
        self.ending.is_none().then(|| store.holder(&lock_name(self.number)))?
    }

    pub fn command(&self) -> String {
        let mut words = self.route.words();
        if self.plan.jobs == 1 && !matches!(self.route, Route::Ticket(_) | Route::Epic(_) | Route::Issue(_)) {
            words.retain(|word| word != "--parallel");
            words.insert(1, "--serial".into());
        }
        words.join(" ")
    }
}

pub(super) fn lock_name(number: i64) -> String {
    format!("run-{number}")
}
