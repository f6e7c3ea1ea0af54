//! A command that failed, and then passed twice on the same tree.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flake {
    /// Such as "the recipe".
    pub label: String,
    pub command: String,
    /// The tests that failed, if the runner named them.
    pub tests: Vec<String>,
    pub cause: FlakeCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlakeCause {
    /// Another verification was running.
    Overlap,
    Killed,
    /// The same failure has been seen on code without this change.
    SeenWithoutChange,
    /// The test is one that the ticket wrote.
    OwnTest,
    Unexplained,
}

impl FlakeCause {
    /// Whether the change is known not to be behind it.
    pub fn clears_the_change(self) -> bool {
        matches!(self, Self::Overlap | Self::Killed | Self::SeenWithoutChange)
    }
}

impl fmt::Display for Flake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed earlier on this same tree", self.label)?;
        if !self.tests.is_empty() {
            write!(f, " (in {})", text::shorten(&self.tests.join(", "), 300))?;
        }
        f.write_str(match self.cause {
            FlakeCause::Overlap => " while another verification ran, and passes alone",
            FlakeCause::Killed => " because it was killed, and passes now",
            FlakeCause::SeenWithoutChange => " and then passed; it is flaky without this change too",
            FlakeCause::OwnTest => " and then passed, so a test that the ticket wrote is flaky",
            FlakeCause::Unexplained => " and then passed; the change may have made it flaky",
        })
    }
}
