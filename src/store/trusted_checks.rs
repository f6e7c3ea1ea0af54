//! The checks in a shared tracker that a person on this machine wrote, or said yes to.

use anyhow::Result;

use super::Store;
use crate::ticket::{Criterion, TicketId};

impl Store {
    /// The criterion's words count too: the same command under other words would prove something else.
    pub fn is_trusted_check(&self, id: &TicketId, criterion: &Criterion, command: &str) -> Result<bool> {
        let query = "SELECT 1 FROM trusted_checks WHERE ticket = ? AND criterion = ? AND command = ?";
        Ok(self.db.prepare_cached(query)?.exists((id.as_str(), &criterion.text, command))?)
    }

    pub fn trust_check(&self, id: &TicketId, criterion: &Criterion, command: &str) -> Result<()> {
        // Looking first saves waiting for the write lock, since most checks are trusted already.
        if !self.is_trusted_check(id, criterion, command)? {
            let row = (id.as_str(), &criterion.text, command);
            self.db.execute("INSERT OR IGNORE INTO trusted_checks VALUES (?, ?, ?)", row)?;
        }
        Ok(())
    }
}
