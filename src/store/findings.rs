//! What the audit has found, until it is undone or accepted.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

impl Store {
    pub fn keep_finding(&self, finding: &impl Serialize) -> Result<()> {
        self.db.execute("INSERT OR IGNORE INTO findings VALUES (?)", [serde_json::to_string(finding)?])?;
        Ok(())
    }

    pub fn drop_finding(&self, finding: &impl Serialize) -> Result<()> {
        self.db.execute("DELETE FROM findings WHERE finding = ?", [serde_json::to_string(finding)?])?;
        Ok(())
    }

    pub fn findings<F: DeserializeOwned>(&self) -> Result<Vec<F>> {
        let mut query = self.db.prepare("SELECT finding FROM findings")?;
        query.query_and_then([], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?.collect()
    }

    /// Whether any commit was ever recorded as a ticket's. The guard tells an emptied store by this.
    pub fn has_ticket_commits(&self) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM ticket_commits")?.exists([])?)
    }
}
