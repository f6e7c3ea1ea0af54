//! What the experiments showed. No I/O.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::result::CommandResult;
use crate::exec::Execution;
use crate::ledger::{Before, EarlierCheck, Flake};
use crate::process::sandbox::Level;
use crate::repo::{DiffSize, FileChange};
use crate::ticket::Criterion;

/// How far the commands got.
#[derive(Clone, Debug)]
pub enum Tested {
    /// The recipe and every check pass.
    Passed(Box<Trial>),
    Failed(CommandResult),
    /// The recipe fails on trunk as well, in this way, so the ticket is not to blame.
    TrunkFails(CommandResult),
    /// Setup fails with the change, and works without it.
    BreaksSetup(Execution),
    /// These testable surfaces of the spec have no test.
    LacksTests(Vec<String>),
}

/// All that is known about a tree on which the recipe and every check pass.
#[derive(Clone, Debug)]
pub struct Trial {
    pub recipe: CommandResult,
    /// The recipe and trunk's tests have not run, and are only supposed to pass. Nothing lands on such a trial.
    pub is_supposed: bool,
    pub criteria: Vec<TriedCriterion>,
    pub trunk_tests: TrunkTests,
    pub broken_checks: Vec<BrokenCheck>,
    pub reach: Reach,
    pub flakes: Vec<Flake>,
    /// Reasons for a person to look even if every criterion is shown, as clauses.
    pub doubts: Vec<String>,
    pub size: DiffSize,
    pub sandbox: Level,
}

impl Trial {
    /// The criteria, without what was seen of them.
    pub fn plain_criteria(&self) -> Vec<Criterion> {
        self.criteria.iter().map(|tried| tried.criterion.clone()).collect()
    }
}

/// What a change touches, at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Prose,
    /// Tests that were seen to run, and perhaps prose.
    AddedTests,
    Code,
}

/// A Done ticket's check that passes on trunk and not on the merge.
#[derive(Clone, Debug)]
pub struct BrokenCheck {
    pub check: EarlierCheck,
    pub result: CommandResult,
}

/// One criterion, with the person's check or else the agent's.
#[derive(Clone, Debug)]
pub struct TriedCriterion {
    pub criterion: Criterion,
    /// None if it has no check.
    pub after: Option<CommandResult>,
    /// None also if git tf did not land the ticket, so that it has no "before".
    pub before: Option<BeforeRun>,
    /// None unless [`Self::needs_canary`].
    pub canary: Option<Canary>,
    /// What the agent says that a person should do and see.
    pub manual: Option<String>,
}

impl TriedCriterion {
    pub fn has_persons_check(&self) -> bool {
        self.criterion.check.is_some()
    }

    /// Whether its check could prove it without having failed before, and so must be shown to depend on the change.
    pub fn needs_canary(&self) -> bool {
        let (Some(after), Some(before)) = (&self.after, &self.before) else { return false };
        if after.ran.ran_no_tests || before.outcome.is_failure() {
            return false;
        }
        self.has_persons_check() || (self.criterion.is_about_no_change() && before.outcome == Before::Passed)
    }
}

/// A check on the code without the change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BeforeRun {
    pub outcome: Before,
    /// None if the check could not start.
    pub result: Option<CommandResult>,
    /// It passed only once the recipe had run.
    pub needs_recipe: bool,
}

/// A check on the merge with the changed source broken on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Canary {
    /// So the check loads the changed source.
    CheckFails,
    CheckPasses,
    /// Something else failed first, such as setup, the recipe or a linter, so the check showed nothing.
    Inconclusive,
}

/// What a ticket did to the means by which it is judged, and how trunk's versions of them fare.
#[derive(Clone, Debug, Default)]
pub struct TrunkTests {
    /// Existing tests, and files that steer the run.
    pub changed: Vec<FileChange>,
    pub lint_settings: Vec<PathBuf>,
    pub outcome: TrunkTestsOutcome,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum TrunkTestsOutcome {
    #[default]
    Pass,
    Fail(Box<CommandResult>),
    /// Setup fails with trunk's versions in place.
    NotSetUp,
}

impl TrunkTests {
    /// How trunk's versions fail, if no test among them does. That is for the reviewer to judge.
    pub fn excuse(&self) -> Option<&'static str> {
        let TrunkTestsOutcome::Fail(failure) = &self.outcome else { return None };
        if failure.signs.failed_tests {
            None
        } else if failure.signs.failed_to_build {
            Some("no longer build")
        } else if failure.signs.coverage_too_low {
            Some("no longer reach the required coverage")
        } else {
            None
        }
    }

    /// The failure that shows that the new code breaks trunk's tests.
    pub fn breakage(&self) -> Option<&CommandResult> {
        match &self.outcome {
            TrunkTestsOutcome::Fail(failure) if self.excuse().is_none() => Some(failure),
            _ => None,
        }
    }

    /// Such as "removed tests/rain.rs".
    pub fn edits(&self) -> Vec<String> {
        self.changed.iter().map(|FileChange { path, edit }| format!("{edit} {}", path.display())).collect()
    }

    /// What only a reviewer can settle, as clauses.
    pub fn questions(&self) -> Vec<String> {
        let mut questions = Vec::new();
        for path in &self.lint_settings {
            questions.push(format!("it changed the lint settings in {}", path.display()));
        }
        if let Some(excuse) = self.excuse() {
            questions.push(format!("it {}, and trunk's tests {excuse}", self.edits().join(", ")));
        }
        questions
    }
}
