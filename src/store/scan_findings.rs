//! What scans have reported, and whether a person lets it be published. No secret is stored.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::Store;

pub struct ScanFinding {
    pub id: String,
    pub summary: String,
}

impl ScanFinding {
    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, summary: row.get(1)? })
    }
}

impl Store {
    /// Keeps an earlier entry with this id as it is.
    pub fn add_scan_finding(&self, id: &str, summary: &str) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO scan_findings (id, summary) VALUES (?, ?)";
        self.db.prepare_cached(insert)?.execute([id, summary])?;
        Ok(())
    }

    pub fn allowed_scan_findings(&self) -> Result<Vec<ScanFinding>> {
        let mut query =
            self.db.prepare("SELECT id, summary FROM scan_findings WHERE allowed ORDER BY summary")?;
        Ok(query.query_map([], ScanFinding::from_row)?.collect::<Result<_, _>>()?)
    }

    /// None if no finding has this id.
    pub fn allow_scan_finding(&self, id: &str, is_allowed: bool) -> Result<Option<ScanFinding>> {
        let update = "UPDATE scan_findings SET allowed = ? WHERE id = ? RETURNING id, summary";
        Ok(self.db.query_row(update, (is_allowed, id), ScanFinding::from_row).optional()?)
    }

    /// Gives those that were allowed.
    pub fn revoke_scan_findings(&self, id_prefix: &str) -> Result<Vec<ScanFinding>> {
        let update =
            "UPDATE scan_findings SET allowed = 0 WHERE allowed AND instr(id, ?) = 1 RETURNING id, summary";
        let mut update = self.db.prepare(update)?;
        Ok(update.query_map([id_prefix], ScanFinding::from_row)?.collect::<Result<_, _>>()?)
    }
}
