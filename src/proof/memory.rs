//! Results kept by tree and command, so that green is not run twice and red is not retried into green.

use anyhow::Result;
use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Finished, Task};
use crate::repo::{Oid, Settings};
use crate::store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recall {
    Normal,
    /// For a run that an agent started, whose environment is its own to bend.
    ReadOnly,
    /// A person asks for a fresh run. An earlier failure still counts against Done.
    Rerun,
}

/// Why a tree is run. The limits and the preparation differ, so a result holds for one purpose only.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Purpose {
    After,
    Before,
    Yardstick,
    Garbled,
    Sweep,
}

pub struct Memory<'a> {
    store: &'a Store,
    tree: &'a Oid,
    setup: &'a str,
    purpose: Purpose,
    recall: Recall,
}

impl<'a> Memory<'a> {
    pub fn of(
        store: &'a Store,
        tree: &'a Oid,
        settings: &'a Settings,
        purpose: Purpose,
        recall: Recall,
    ) -> Self {
        Self { store, tree, setup: settings.setup.as_deref().unwrap_or_default(), purpose, recall }
    }

    fn get<T: DeserializeOwned>(&self, command: &str) -> Result<Option<T>> {
        let query = "SELECT result FROM results WHERE tree = ? AND setup = ? AND purpose = ? AND command = ?";
        let key = [self.tree.as_str(), self.setup, self.purpose.into(), command];
        let json: Option<String> = self.store.db().query_row(query, key, |row| row.get(0)).optional()?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// What was kept for `command`, unless a fresh run is asked for.
    pub fn recall<T: DeserializeOwned>(&self, command: &str) -> Result<Option<T>> {
        if self.recall == Recall::Rerun { Ok(None) } else { self.get(command) }
    }

    pub fn keep(&self, command: &str, result: &impl Serialize) -> Result<()> {
        if self.recall != Recall::ReadOnly {
            let row = [
                self.tree.as_str(),
                self.setup,
                self.purpose.into(),
                command,
                &serde_json::to_string(result)?,
            ];
            self.store.db().execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", row)?;
        }
        Ok(())
    }

    fn result(&self, task: &Task) -> Result<Option<Finished>> {
        let mut finished: Option<Finished> = self.get(&task.command)?;
        finished.iter_mut().for_each(|finished| finished.task = task.clone());
        Ok(finished)
    }

    /// The first of `tasks` that has failed on this tree.
    pub fn failure(&self, tasks: &[Task]) -> Result<Option<Finished>> {
        let results = tasks.iter().map(|task| self.result(task)).collect::<Result<Vec<_>>>()?;
        Ok(results.into_iter().flatten().find(|finished| !finished.ran.passed()))
    }

    /// All of their results or none, since a check may need what the recipe builds.
    pub fn passes(&self, tasks: &[Task]) -> Result<Option<Vec<Finished>>> {
        tasks.iter().map(|task| Ok(self.result(task)?.filter(|finished| finished.ran.passed()))).collect()
    }

    /// A pass never replaces a failure.
    pub fn remember(&self, finished: &Finished) -> Result<()> {
        if finished.ran.passed() && self.result(&finished.task)?.is_some() {
            return Ok(());
        }
        self.keep(&finished.task.command, finished)
    }
}
