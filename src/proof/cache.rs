//! Results kept by tree and command, so that green is not run twice and red is not retried into green.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::result::CommandResult;
use crate::exec::{Host, Task};
use crate::repo::Oid;
use crate::store::ResultKey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CachePolicy {
    Normal,
    /// Nothing is kept. For a run that an agent started, since it controls the environment.
    ReadOnly,
    /// A person asks for a fresh run. An earlier failure still counts against Done.
    Rerun,
}

/// The experiment that a result belongs to. Limits and preparation differ, so it holds for that one only.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    After,
    BeforeChange,
    TrunkTests,
    Canary,
    Sweep,
}

/// The results of one experiment on one tree.
pub struct ResultCache<'a> {
    host: Host<'a>,
    tree: &'a Oid,
    purpose: Purpose,
    policy: CachePolicy,
}

impl<'a> ResultCache<'a> {
    pub fn new(host: Host<'a>, tree: &'a Oid, purpose: Purpose, policy: CachePolicy) -> Self {
        Self { host, tree, purpose, policy }
    }

    fn key<'k>(&'k self, command: &'k str) -> ResultKey<'k> {
        let setup = self.host.settings.setup.as_deref().unwrap_or_default();
        ResultKey { tree: self.tree.as_str(), setup, purpose: self.purpose.into(), command }
    }

    /// What was kept for `command`, unless a fresh run is asked for.
    pub fn get<T: DeserializeOwned>(&self, command: &str) -> Result<Option<T>> {
        if self.policy == CachePolicy::Rerun {
            return Ok(None);
        }
        self.host.store.result(self.key(command))
    }

    pub fn set(&self, command: &str, result: &impl Serialize) -> Result<()> {
        if self.policy == CachePolicy::ReadOnly {
            return Ok(());
        }
        self.host.store.set_result(self.key(command), result)
    }

    fn result_of(&self, task: &Task) -> Result<Option<CommandResult>> {
        let mut result: Option<CommandResult> = self.host.store.result(self.key(&task.command))?;
        if let Some(result) = &mut result {
            result.task = task.clone();
        }
        Ok(result)
    }

    /// The first of `tasks` that has failed on this tree.
    pub fn failure(&self, tasks: &[Task]) -> Result<Option<CommandResult>> {
        for task in tasks {
            if let Some(failure) = self.result_of(task)?.filter(|result| !result.passed()) {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// A pass for each of `tasks`, or None. Some alone are no use: a check may need what the recipe builds.
    pub fn passes(&self, tasks: &[Task]) -> Result<Option<Vec<CommandResult>>> {
        tasks.iter().map(|task| Ok(self.result_of(task)?.filter(CommandResult::passed))).collect()
    }

    /// Keeps a command's result. A pass never replaces a failure.
    pub fn remember(&self, result: &CommandResult) -> Result<()> {
        if result.passed() && self.result_of(&result.task)?.is_some() {
            return Ok(());
        }
        self.set(&result.task.command, result)
    }
}
