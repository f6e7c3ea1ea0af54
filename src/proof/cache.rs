//! Results kept by tree and command, so that green is not run twice and no failure is lost by trying again.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::result::CommandResult;
use crate::exec::{Host, Task};
use crate::ledger::Flake;
use crate::repo::Oid;
use crate::store::ResultKey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CachePolicy {
    Normal,
    /// Nothing is kept. For a run that an agent started, since it controls the environment.
    ReadOnly,
    /// An agent has found nothing to change, so a command that failed gets a fresh run.
    RetryFailures,
    /// A person asks for a fresh run of everything.
    Rerun,
}

impl CachePolicy {
    pub fn keeps_results(self) -> bool {
        self != Self::ReadOnly
    }

    pub fn retries_failures(self) -> bool {
        matches!(self, Self::RetryFailures | Self::Rerun)
    }
}

/// The experiment that a result belongs to. Limits and preparation differ, so it holds for that one only.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    After,
    BeforeChange,
    TrunkTests,
    Canary,
    EarlierChecks,
    Sweep,
    Flakes,
}

/// The results of one experiment on one tree.
pub struct ResultCache<'a> {
    host: Host<'a>,
    tree: &'a Oid,
    purpose: Purpose,
    policy: CachePolicy,
    /// The setup command and the sandbox. A result holds only as long as they stay the same.
    conditions: String,
}

impl<'a> ResultCache<'a> {
    pub fn new(host: Host<'a>, tree: &'a Oid, purpose: Purpose, policy: CachePolicy) -> Self {
        let conditions =
            host.settings.setup.clone().unwrap_or_default() + &host.settings.sandbox.fingerprint();
        Self { host, tree, purpose, policy, conditions }
    }

    fn key<'k>(&'k self, command: &'k str) -> ResultKey<'k> {
        ResultKey { tree: self.tree.as_str(), setup: &self.conditions, purpose: self.purpose.into(), command }
    }

    /// What was kept for `command`, unless a fresh run is asked for.
    pub fn get<T: DeserializeOwned>(&self, command: &str) -> Result<Option<T>> {
        if self.policy == CachePolicy::Rerun {
            return Ok(None);
        }
        self.host.store.result(self.key(command))
    }

    pub fn set(&self, command: &str, result: &impl Serialize) -> Result<()> {
        if !self.policy.keeps_results() {
            return Ok(());
        }
        self.host.store.set_result(self.key(command), result)
    }

    fn result_of(&self, task: &Task) -> Result<Option<CommandResult>> {
        let result: Option<CommandResult> = self.host.store.result(self.key(&task.command))?;
        Ok(result.map(|result| result.for_task(task)))
    }

    pub fn failure(&self, task: &Task) -> Result<Option<CommandResult>> {
        Ok(self.result_of(task)?.filter(|result| !result.passed()))
    }

    /// A pass for each of `tasks`, or None. Some alone are no use: a check may need what the recipe builds.
    pub fn passes(&self, tasks: &[Task]) -> Result<Option<Vec<CommandResult>>> {
        tasks.iter().map(|task| Ok(self.result_of(task)?.filter(CommandResult::passed))).collect()
    }

    /// Keeps a command's result, unless the machine cut it short.
    pub fn remember(&self, result: &CommandResult) -> Result<()> {
        if !result.ran.has_finished() {
            return Ok(());
        }
        self.set(&result.task.command, result)
    }

    /// The flakes of this tree. They hold whatever the policy and the setup, so that asking again changes nothing.
    pub fn flakes(&self) -> Result<Vec<Flake>> {
        Ok(self.host.store.result(self.flakes_key())?.unwrap_or_default())
    }

    pub fn add_flake(&self, flake: Flake) -> Result<()> {
        let mut flakes = self.flakes()?;
        if flakes.contains(&flake) || !self.policy.keeps_results() {
            return Ok(());
        }
        flakes.push(flake);
        self.host.store.set_result(self.flakes_key(), &flakes)
    }

    fn flakes_key(&self) -> ResultKey<'_> {
        ResultKey { setup: "", ..self.key("") }
    }
}
