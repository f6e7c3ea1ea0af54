//! The tests that have been seen to fail and then pass on one tree.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::ticket::TicketId;

const KEY: &str = "flakes";
const MOST_KEPT: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlakeSighting {
    pub command: String,
    /// None if the runner named no test.
    pub test: Option<String>,
    /// Tells one failure from another where there is no name.
    pub output_digest: String,
    /// None on trunk.
    pub ticket: Option<TicketId>,
    pub at: Timestamp,
}

impl Store {
    /// Oldest first.
    pub fn flake_sightings(&self) -> Result<Vec<FlakeSighting>> {
        Ok(self.meta(KEY)?.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
    }

    pub fn add_flake_sightings(&self, new: Vec<FlakeSighting>) -> Result<()> {
        self.atomically(|| {
            let all = [self.flake_sightings()?, new].concat();
            self.set_meta(KEY, &serde_json::to_string(&all[all.len().saturating_sub(MOST_KEPT)..])?)
        })
    }
}
