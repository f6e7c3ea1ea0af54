//! What commands gave on a tree.

use anyhow::Result;
use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

#[derive(Clone, Copy)]
pub struct ResultKey<'a> {
    pub tree: &'a str,
    /// The setup command that ran first.
    pub setup: &'a str,
    pub purpose: &'a str,
    pub command: &'a str,
}

impl Store {
    pub fn result<T: DeserializeOwned>(&self, key: ResultKey) -> Result<Option<T>> {
        let query = "SELECT result FROM results WHERE tree = ? AND setup = ? AND purpose = ? AND command = ?";
        let key = [key.tree, key.setup, key.purpose, key.command];
        let json: Option<String> = self.db().query_row(query, key, |row| row.get(0)).optional()?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn set_result(&self, key: ResultKey, result: &impl Serialize) -> Result<()> {
        let row = [key.tree, key.setup, key.purpose, key.command, &serde_json::to_string(result)?];
        self.db().execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", row)?;
        Ok(())
    }

    /// Forgets each command that passed. Failures stay.
    pub fn forget_passes(&self) -> Result<()> {
        self.db().execute("DELETE FROM results WHERE result ->> '$.ran.exit.code' = 0", [])?;
        Ok(())
    }
}
