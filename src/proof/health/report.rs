//! What a run of setup and the recipe on trunk has shown.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::Hint;
use crate::exec::Execution;
use crate::proof::result::CommandResult;
use crate::repo::Oid;

pub enum Health {
    Green(CommandResult),
    /// The recipe fails, as it may until the first test is written.
    NoTestsYet(CommandResult),
    Red(CommandResult),
    SetupFails(Execution),
    /// The recipe passes with these files broken, although its tests import them.
    TestsAnotherCopy(CommandResult, Vec<PathBuf>),
}

pub struct TrunkReport {
    pub commit: Oid,
    pub health: Health,
    /// What differs from the user's checkout, and explains a failure or skipped tests.
    pub causes: Vec<Cause>,
}

/// One difference from the user's checkout.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// A clause.
    pub what: String,
    pub cure: Hint,
}
