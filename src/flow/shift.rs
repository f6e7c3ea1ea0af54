//! One `flow` command as the journal knows it, across kills and resumes. Users call it a run.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::budget::{Budget, Limits};
use super::readiness::Decisions;
use super::tally::Tally;
use super::{Options, Project};
use crate::agent::Tuning;
use crate::error::{Failure, Hint, Kind};
use crate::store::{Lock, Store};
use crate::text;
use crate::ticket::TicketId;

/// Until then the same command carries a run on; after that it starts a new one, with a new budget.
const RESUMED_WITHIN: SignedDuration = SignedDuration::from_hours(12);
/// The most running time that a kill can hide from `--max-time`.
const HEARTBEAT: Duration = Duration::from_secs(2);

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

    fn select(store: &Store, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Self>> {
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
                (_, Some(Ending::Finished)) | (Route::Issue(_), _) => false,
                // Its ticket waits for a person, or has been dealt with.
                (Route::Ticket(_), Some(Ending::Stopped { why }))
                    if matches!(why.kind, Kind::Refused | Kind::NeedsPerson) =>
                {
                    false
                }
                (Route::Ticket(id), _) => workspaces.iter().any(|(held, _)| held == id),
                _ => record.is_recent() || !workspaces.is_empty(),
            };
            let is_open = matters && !routes.contains(&record.route) || record.holder(store).is_some();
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

    fn is_finished(&self) -> bool {
        matches!(self.ending, Some(Ending::Finished))
    }

    fn is_recent(&self) -> bool {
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

fn lock_name(number: i64) -> String {
    format!("run-{number}")
}

/// A run that this process holds.
pub struct Shift {
    pub number: i64,
    pub route: Route,
    pub jobs: usize,
    pub budget: Arc<Budget>,
    /// For each of its tickets.
    pub options: Options,
    _heartbeat: Sender<()>,
    _lock: Lock,
}

impl Shift {
    /// Carries on the last run of this route if that was cut short, and else starts one.
    pub fn begin(project: &Project, route: Route, jobs: usize, options: Options) -> Result<Self> {
        project.actor.must_be_person("start a flow")?;
        let store = &project.store;
        let key = serde_json::to_string(&route)?;
        let last =
            Record::select(store, "WHERE number = (SELECT max(number) FROM shifts WHERE route = ?)", [&key])?
                .pop();
        if let Some(last) = last.filter(|last| !last.is_finished() && last.is_recent())
            && let Ok(lock) = store.try_lock(&lock_name(last.number))?
        {
            return Self::hold(project, last, jobs, options, lock);
        }
        let plan = serde_json::to_string(&plan_of(jobs, &options))?;
        let (number, lock) = store.atomically(|| {
            store.db().execute(
                "INSERT INTO shifts VALUES (NULL, ?1, ?2, ?3, 0, NULL)",
                [key, plan, Timestamp::now().to_string()],
            )?;
            let number = store.db().last_insert_rowid();
            Ok((number, store.try_lock(&lock_name(number))?.ok().context("a new run is locked")?))
        })?;
        Self::hold(
            project,
            Record::numbered(store, number)?.context("the new run is gone")?,
            jobs,
            options,
            lock,
        )
    }

    /// As it was asked to run, apart from the limits and the model in `options`.
    pub fn resume(project: &Project, record: Record, options: Options) -> Result<Self> {
        project.actor.must_be_person("resume a run")?;
        let lock = match project.store.try_lock(&lock_name(record.number))? {
            Ok(lock) => lock,
            Err(pid) => bail!(
                Failure::refused(format!("run {} is still going, in process {pid}", record.number))
                    .hint("to see how far it is", ["status"])
            ),
        };
        let Plan { jobs, limits, tuning, use_recommendations, hold } = record.plan.clone();
        let options = Options {
            limits: options.limits.or(limits),
            tuning: Tuning {
                model: options.tuning.model.or(tuning.model),
                effort: options.tuning.effort.or(tuning.effort),
            },
            decisions: if use_recommendations { Decisions::Recommended } else { Decisions::Asked },
            hold,
            ..options
        };
        Self::hold(project, record, jobs, options, lock)
    }

    fn hold(project: &Project, record: Record, jobs: usize, options: Options, lock: Lock) -> Result<Self> {
        let (store, settings, number) = (&project.store, project.settings()?, record.number);
        let spend = Tally::of(store, &record)?.spend;
        if spend.calls > 0 {
            let cost = Some(spend.dollars)
                .filter(|dollars| *dollars > 0.0)
                .map(|dollars| format!(" and {}", text::dollars(dollars)));
            let calls = text::count(spend.calls as usize, "agent call");
            project
                .reporter
                .done(format!("Carrying on run {number}, after {calls}{}", cost.unwrap_or_default()));
        }
        let row = (serde_json::to_string(&plan_of(jobs, &options))?, number);
        store.db().execute("UPDATE shifts SET plan = ?, ending = NULL WHERE number = ?", row)?;
        store.join_shift(number);
        let again = match &record.route {
            Route::Ticket(_) | Route::Issue(_) => {
                record.route.words().into_iter().chain(options.hold.then(|| "--hold".into())).collect()
            }
            _ => vec!["resume".into(), number.to_string()],
        };
        let budget = Arc::new(Budget::for_run(options.limits, &settings, spend, jobs, again));
        let (heartbeat, dropped) = mpsc::channel();
        let (common_dir, clock) = (project.repo.common_dir.clone(), Arc::clone(&budget));
        std::thread::spawn(move || {
            while dropped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // If the store cannot be written, the run's own next step says so.
                let _ = Store::open(&common_dir).and_then(|store| note_time(&store, number, &clock));
            }
        });
        let options = Options { budget: Some(Arc::clone(&budget)), settings: Some(settings), ..options };
        Ok(Self { number, route: record.route, jobs, budget, options, _heartbeat: heartbeat, _lock: lock })
    }

    pub fn end(self, store: &Store, ending: &Ending) -> Result<()> {
        note_time(store, self.number, &self.budget)?;
        store.db().execute(
            "UPDATE shifts SET ending = ? WHERE number = ?",
            (serde_json::to_string(ending)?, self.number),
        )?;
        Ok(())
    }
}

fn plan_of(jobs: usize, options: &Options) -> Plan {
    let use_recommendations = matches!(options.decisions, Decisions::Recommended);
    Plan {
        jobs,
        limits: options.limits,
        tuning: options.tuning.clone(),
        use_recommendations,
        hold: options.hold,
    }
}

fn note_time(store: &Store, number: i64, budget: &Budget) -> Result<()> {
    let row = (Timestamp::now().to_string(), budget.spend().seconds, number);
    store.db().execute("UPDATE shifts SET seen_at = ?, seconds = ? WHERE number = ?", row)?;
    Ok(())
}
