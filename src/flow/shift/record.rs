//! What is stored of a run: which tickets, how it was asked for, and how it ended.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::agent::Tuning;
use crate::error::{Failure, Hint, Kind};
use crate::flow::budget::Limits;
use crate::flow::{Project, queue};
use crate::store::Store;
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
    /// On GitHub.
    Issue(u32),
}

impl Route {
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

/// How it was asked to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub jobs: usize,
    pub limits: Limits,
    pub tuning: Tuning,
    pub use_recommendations: bool,
    pub hold: bool,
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

pub struct Record {
    pub number: i64,
    pub route: Route,
    pub plan: Plan,
    seen_at: Timestamp,
    pub seconds: f64,
    pub ending: Option<Ending>,
}

impl Record {
    /// Newest first.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        Self::select(store, "", [])
    }

    pub fn numbered(store: &Store, number: i64) -> Result<Option<Self>> {
        Ok(Self::select(store, "WHERE number = ?", [number])?.pop())
    }

    pub(super) fn select(
        store: &Store,
        condition: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<Self>> {
        let query = format!(
            "SELECT number, route, plan, seen_at, seconds, ending FROM shifts {condition} ORDER BY number DESC"
        );
        let mut query = store.db().prepare(&query)?;
        let records = query.query_and_then(parameters, |row| {
            Ok(Self {
                number: row.get(0)?,
                route: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                plan: serde_json::from_str(row.get_ref(2)?.as_str()?)?,
                seen_at: row.get_ref(3)?.as_str()?.parse()?,
                seconds: row.get(4)?,
                ending: row
                    .get::<_, Option<String>>(5)?
                    .map(|json| serde_json::from_str(&json))
                    .transpose()?,
            })
        })?;
        records.collect()
    }

    /// The runs that are going or can be carried on, newest first. A later run takes over from one of its route.
    pub fn open(project: &Project) -> Result<Vec<Self>> {
        let (store, workspaces) = (&project.store, project.store.workspaces()?);
        let latest = "WHERE ending IS NULL OR number IN (SELECT max(number) FROM shifts GROUP BY route)";
        let mut open: Vec<Self> = Vec::new();
        let mut routes = Vec::new();
        for record in Self::select(store, latest, [])? {
            let matters = match (&record.route, &record.ending) {
                _ if routes.contains(&record.route) => false,
                (_, Some(Ending::Finished)) => false,
                // Its ticket waits for a person, or has been dealt with.
                (Route::Ticket(_) | Route::Issue(_), Some(Ending::Stopped { why }))
                    if matches!(why.kind, Kind::Refused | Kind::NeedsPerson) =>
                {
                    false
                }
                (Route::Ticket(id), _) => store.has_workspace(id)?,
                (Route::Issue(_), _) => !workspaces.is_empty(),
                (route, _) => {
                    (record.is_recent() || !workspaces.is_empty())
                        && queue::has_work(project, route, record.plan.hold)?
                }
            };
            let is_open = matters || record.holder(store).is_some();
            routes.push(record.route.clone());
            open.extend(is_open.then_some(record));
        }
        Ok(open)
    }

    /// At a limit, that takes a higher one.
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

    pub(super) fn is_recent(&self) -> bool {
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
