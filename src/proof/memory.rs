//! Results kept by tree and command, so that green is not run twice and red is not retried into green.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::{Finished, Task};
use crate::ledger::Ran;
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

pub struct Memory<'a> {
    store: &'a Store,
    tree: &'a Oid,
    setup: &'a str,
    recall: Recall,
}

impl<'a> Memory<'a> {
    pub fn of(store: &'a Store, tree: &'a Oid, settings: &'a Settings, recall: Recall) -> Self {
        Self { store, tree, setup: settings.setup.as_deref().unwrap_or_default(), recall }
    }

    fn result(&self, task: &Task) -> Result<Option<Finished>> {
        let query = "SELECT result FROM results WHERE tree = ? AND setup = ? AND command = ?";
        let key = [self.tree.as_str(), self.setup, &task.command];
        let json: Option<String> = self.store.db().query_row(query, key, |row| row.get(0)).optional()?;
        let Some(json) = json else { return Ok(None) };
        Ok(Some(Finished { task: task.clone(), ..serde_json::from_str(&json)? }))
    }

    /// The first of `tasks` that has failed on this tree.
    pub fn failure(&self, tasks: &[Task]) -> Result<Option<Finished>> {
        let results = tasks.iter().map(|task| self.result(task)).collect::<Result<Vec<_>>>()?;
        Ok(results.into_iter().flatten().find(|finished| !finished.ran.passed()))
    }

    /// All of their results or none, since a check may need what the recipe builds.
    pub fn passes(&self, tasks: &[Task]) -> Result<Option<Vec<Ran>>> {
        tasks
            .iter()
            .map(|task| Ok(self.result(task)?.map(|finished| finished.ran).filter(Ran::passed)))
            .collect()
    }

    pub fn remember(&self, finished: &Finished) -> Result<()> {
        if self.recall != Recall::ReadOnly {
            let on_conflict = if finished.ran.passed() { "IGNORE" } else { "REPLACE" };
            let row =
                [self.tree.as_str(), self.setup, &finished.task.command, &serde_json::to_string(finished)?];
            self.store
                .db()
                .execute(&format!("INSERT OR {on_conflict} INTO results VALUES (?, ?, ?, ?)"), row)?;
        }
        Ok(())
    }
}
