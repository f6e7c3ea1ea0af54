//! A run that this process holds.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::budget::{Budget, Limits};
use super::notify;
use super::record::{Ending, Plan, Route, RunRecord, lock_name};
use super::summary::Summary;
use super::tally::Tally;
use crate::agent::Tuning;
use crate::error::Failure;
use crate::process::Awake;
use crate::project::Project;
use crate::repo::Settings;
use crate::store::{Lock, LockAttempt, Runs, Store};
use crate::text;

/// How often the running time is saved, and so the most that a kill can hide from `--max-time`.
const HEARTBEAT: Duration = Duration::from_secs(2);

pub struct Run {
    pub number: i64,
    pub route: Route,
    pub plan: Plan,
    /// Read once, before any agent starts.
    pub settings: Settings,
    pub budget: Arc<Budget>,
    _heartbeat: Sender<()>,
    _awake: Awake,
    _lock: Lock,
}

impl Run {
    /// Carries on the last run of this route if that was cut short, and else starts one.
    pub fn begin(project: &Project, route: Route, plan: Plan) -> Result<Self> {
        project.actor.must_be_person("start a flow")?;
        let store = &project.store;
        let route = serde_json::to_string(&route)?;
        if let Some(last) = RunRecord::read(store, Runs::LastOfRoute(&route))?.pop()
            && !last.is_finished()
            && last.is_recent()
            && let Some(lock) = store.try_lock(&lock_name(last.number))?.acquired()
        {
            return Self::hold(project, last, plan, lock);
        }
        let (number, lock) = store.atomically(|| {
            let number = store.add_run(&route, &serde_json::to_string(&plan)?)?;
            Ok((number, store.try_lock(&lock_name(number))?.acquired().context("a new run is locked")?))
        })?;
        let record = RunRecord::numbered(store, number)?.context("the new run is gone")?;
        Self::hold(project, record, plan, lock)
    }

    /// Carries a run on as it was started, apart from any of `limits` and `tuning` that are given.
    pub fn resume(project: &Project, record: RunRecord, limits: Limits, tuning: Tuning) -> Result<Self> {
        project.actor.must_be_person("resume a run")?;
        let lock = match project.store.try_lock(&lock_name(record.number))? {
            LockAttempt::Acquired(lock) => lock,
            LockAttempt::HeldBy(pid) => bail!(
                Failure::refused(format!("run {} is still going, in process {pid}", record.number))
                    .hint("to see how far it is", ["status"])
            ),
        };
        // One ticket's consent is on record with it, where a person may have revoked it since.
        let may_publish = record.plan.may_publish && record.route.is_queue();
        let plan = Plan { limits, tuning, may_publish, ..record.plan.clone() };
        Self::hold(project, record, plan, lock)
    }

    fn hold(project: &Project, record: RunRecord, mut plan: Plan, lock: Lock) -> Result<Self> {
        let store = &project.store;
        let settings = project.settings()?;
        let number = record.number;
        // A hint names only the limit that was reached; the others must not lapse.
        plan.limits = plan.limits.or(record.plan.limits);
        plan.tuning.model = plan.tuning.model.or(record.plan.tuning.model.clone());
        plan.tuning.effort = plan.tuning.effort.or(record.plan.tuning.effort.clone());

        let spend = Tally::of(store, &record)?.spend;
        if spend.calls > 0 {
            let mut spent = text::count(spend.calls as usize, "agent call");
            if spend.dollars > 0.0 {
                spent += &format!(" and {}", text::dollars(spend.dollars));
            }
            project.reporter.done(format!("Carrying on run {number}, after {spent}"));
        }
        store.reopen_run(number, &serde_json::to_string(&plan)?)?;
        store.join_run(number);

        let mut resume_command = vec!["resume".into(), number.to_string()];
        if !record.route.is_queue() {
            resume_command = record.route.words();
            if plan.hold {
                resume_command.push("--hold".into());
            }
            resume_command.extend(plan.pr.then(|| "--pr".into()));
            resume_command.extend(plan.base.iter().flat_map(|base| ["--base".into(), base.clone()]));
        }
        let budget = Arc::new(Budget::for_run(plan.limits, &settings, spend, plan.jobs, resume_command));
        let heartbeat = start_heartbeat(project, number, Arc::clone(&budget));
        Ok(Self {
            number,
            route: record.route,
            plan,
            settings,
            budget,
            _heartbeat: heartbeat,
            _awake: Awake::keep(),
            _lock: lock,
        })
    }

    /// Saves and announces how the run ended. If it was stopped, that failure matters more than one in saving it.
    pub fn end(&self, project: &Project, ending: &Ending) -> Result<()> {
        let store = &project.store;
        let saved = store
            .touch_run(self.number, self.budget.spend().seconds)
            .and_then(|()| store.end_run(self.number, &serde_json::to_string(ending)?));
        if let Route::Ticket(id) = &self.route {
            notify::if_waiting(project, &self.settings, id);
        }
        notify::run_ended(project, &self.settings, || self.summary(project, ending.clone()));
        match ending {
            Ending::Finished => saved,
            Ending::Stopped { .. } => Ok(()),
        }
    }

    /// Ends the run of one ticket or issue with its result, and passes that on.
    pub fn end_with<T>(&self, project: &Project, result: Result<T>) -> Result<T> {
        let result = result.map_err(Failure::from);
        self.end(project, &Ending::of(&result))?;
        Ok(result?)
    }

    pub fn summary(&self, project: &Project, ending: Ending) -> Result<Summary> {
        let mut record = RunRecord::numbered(&project.store, self.number)?.context("the run is gone")?;
        record.ending = Some(ending);
        Summary::of(project, &record)
    }
}

/// Saves the running time now and then, until the returned sender is dropped.
fn start_heartbeat(project: &Project, number: i64, budget: Arc<Budget>) -> Sender<()> {
    let (heartbeat, dropped) = mpsc::channel();
    let common_dir = project.repo.common_dir.clone();
    std::thread::spawn(move || {
        while dropped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            // If the store cannot be written, the run's own next step says so.
            let _ =
                Store::open(&common_dir).and_then(|store| store.touch_run(number, budget.spend().seconds));
        }
    });
    heartbeat
}
