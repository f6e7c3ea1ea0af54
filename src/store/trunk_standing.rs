//! What was last seen of the recipe on trunk, and on each other branch that tickets land on.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;

const KEY: &str = "trunk_standing";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "standing", rename_all = "snake_case")]
pub enum TrunkStanding {
    /// It holds as long as the recipe, the setup command and the sandbox are these.
    Green {
        recipe: String,
        setup: Option<String>,
        #[serde(default)]
        sandbox: String,
    },
    /// It holds as long as trunk is at this commit.
    NoTestsYet {
        commit: String,
    },
    Red {
        commit: String,
    },
    TestsAnotherCopy,
}

impl Store {
    /// None if the recipe has never been tried on that branch.
    pub fn trunk_standing(&self, branch: &str) -> Result<Option<TrunkStanding>> {
        Ok(self.meta(&format!("{KEY} {branch}"))?.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn set_trunk_standing(&self, branch: &str, standing: &TrunkStanding) -> Result<()> {
        self.set_meta(&format!("{KEY} {branch}"), &serde_json::to_string(standing)?)
    }
}
