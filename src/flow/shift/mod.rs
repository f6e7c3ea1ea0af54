//! One `flow` command as the journal knows it, across kills and resumes. Users call it a run.

mod record;

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

pub use record::{Ending, Record, Route};

use super::budget::Budget;
use super::readiness::Decisions;
use super::tally::Tally;
use super::{Options, Project};
use crate::agent::Tuning;
use crate::error::Failure;
use crate::store::{Lock, Store};
use crate::text;
use record::{Plan, lock_name};

/// The most running time that a kill can hide from `--max-time`.
const HEARTBEAT: Duration = Duration::from_secs(2);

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
        let Plan { jobs, use_recommendations, hold, .. } = record.plan;
        let options = Options {
            decisions: if use_recommendations { Decisions::Recommended } else { Decisions::Asked },
            hold,
            ..options
        };
        Self::hold(project, record, jobs, options, lock)
    }

    fn hold(project: &Project, record: Record, jobs: usize, options: Options, lock: Lock) -> Result<Self> {
        let (store, settings, number) = (&project.store, project.settings()?, record.number);
        // A hint names only the limit that was reached; the others must not lapse.
        let Plan { limits, tuning, .. } = record.plan.clone();
        let Tuning { model, effort } = options.tuning;
        let tuning = Tuning { model: model.or(tuning.model), effort: effort.or(tuning.effort) };
        let options = Options { limits: options.limits.or(limits), tuning, ..options };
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
