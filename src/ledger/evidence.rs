//! What was seen of each criterion, and what that leaves for a person.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::flake::Flake;
use crate::process::sandbox::Level;
use crate::repo::DiffSize;
use crate::text;
use crate::ticket::{Criterion, Standing, State, TicketId};

/// How many of trunk's failing tests get a line in a checklist.
const MOST_TESTS_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    TimedOut,
    OutOfMemory,
}

/// One command's result. Its output is not here: a note can be pushed, and output can hold secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub exit: Exit,
    pub seconds: f64,
    /// A test runner said that it ran nothing.
    pub ran_no_tests: bool,
    /// None with a runner that git tf does not know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
}

/// What a test runner counted. A test that a filter left out is not among the skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl TestCounts {
    /// Whether more tests were skipped than passed, so that the run proves nothing.
    pub fn is_mostly_skipped(&self) -> bool {
        self.skipped > self.passed
    }
}

/// Such as "12 passed, 1 skipped".
impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for (number, outcome) in [(self.passed, "passed"), (self.failed, "failed"), (self.skipped, "skipped")]
        {
            if number > 0 {
                parts.push(format!("{number} {outcome}"));
            }
        }
        if parts.is_empty() { f.write_str("no tests") } else { f.write_str(&parts.join(", ")) }
    }
}

/// A test that a runner named as failing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTest {
    pub name: String,
    /// What it expected and what it got, on one line. Empty if the runner did not say.
    pub message: String,
}

/// A person's check of a ticket that is Done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierCheck {
    pub ticket: TicketId,
    pub criterion: String,
    pub command: String,
}

impl Ran {
    pub fn passed(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// Whether a signal from outside ended it, as when the machine runs out of memory or shuts down.
    pub fn was_killed(&self) -> bool {
        const SIGKILL: i32 = 128 + 9;
        const SIGTERM: i32 = 128 + 15;
        matches!(self.exit, Exit::Code(SIGKILL | SIGTERM))
    }

    /// Whether it reached its own end. Any other result is a fact about the machine.
    pub fn has_finished(&self) -> bool {
        matches!(self.exit, Exit::Code(_)) && !self.was_killed()
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = text::duration(Duration::from_secs_f64(self.seconds));
        match self.exit {
            Exit::Code(0) => write!(f, "passed in {time}"),
            Exit::Code(code) => write!(f, "failed with exit code {code}"),
            Exit::TimedOut => write!(f, "timed out after {time}"),
            Exit::OutOfMemory => write!(f, "was ended for using too much memory"),
        }?;
        match self.tests {
            Some(counts) => write!(f, " ({counts})"),
            None => Ok(()),
        }
    }
}

/// What a check did on trunk with only the ticket's test code added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    #[strum(to_string = "failed")]
    Failed,
    #[strum(to_string = "failed to build")]
    FailedToBuild,
    #[strum(to_string = "hit its limit of time or memory")]
    HitLimit,
    #[strum(to_string = "passed")]
    Passed,
    #[strum(to_string = "found no such test")]
    Absent,
    #[strum(to_string = "failed once and passed once")]
    Unsteady,
    #[strum(to_string = "could not be set up")]
    NotSetUp,
}

impl Before {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::FailedToBuild | Self::HitLimit)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Reviewed {
    Approved {
        by: String,
        remarks: Vec<String>,
    },
    /// An agent's own `verify` calls no reviewer, and supposes that it will agree.
    Pending,
    /// `why` is a clause.
    Skipped {
        why: String,
    },
}

/// What keeps a criterion from being proven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    NoCheck,
    RanNoTests,
    /// More of its tests were skipped than passed.
    MostlySkipped,
    /// The agent's check did not behave as it must on the code without the change.
    WrongBefore,
    /// The check passes with and without the change, and was not seen to depend on it.
    ChangeUntested,
    /// The reviewer finds that the check does not show the criterion.
    NotShown,
    /// The check is the agent's, and no reviewer has seen it.
    Unreviewed,
    /// The change is to prose or tests alone, and the reviewer has not confirmed that this is what was asked.
    NotConfirmed,
    /// Nothing but [`Evidence::doubts`].
    InDoubt,
}

/// One criterion, and what was seen of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub criterion: Criterion,
    /// The person's check, or else the agent's.
    pub ran: Option<Ran>,
    pub before: Option<Before>,
    /// Why it is not proven, as a clause.
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<Shortfall>,
    /// What the agent says that a person should do and see.
    pub manual: Option<String>,
}

impl Judged {
    pub fn is_about(&self, other: &Criterion) -> bool {
        let Criterion { id, text, check, .. } = &self.criterion;
        (id, text, check) == (&other.id, &other.text, &other.check)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub recipe: Ran,
    pub criteria: Vec<Judged>,
    /// Reasons not to trust any green result, such as a changed test.
    pub doubts: Vec<String>,
    /// A check still passed with the changed source broken on purpose, so it may be testing other code.
    #[serde(rename = "is_blind")]
    pub change_is_untested: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flakes: Vec<Flake>,
    /// Trunk's tests that fail with the new code. An attestation has their names only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_tests: Vec<FailedTest>,
    /// They are retired once this ticket is Done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_checks: Vec<EarlierCheck>,
    pub review: Reviewed,
    pub size: DiffSize,
    /// The level in force while the commands ran.
    #[serde(default)]
    pub sandbox: Level,
}

impl Evidence {
    /// Done if every criterion is proven or reviewed, and else Testing.
    pub fn earns(&self) -> State {
        let is_settled = |judged: &Judged| judged.criterion.status.is_settled();
        if !self.criteria.is_empty() && self.criteria.iter().all(is_settled) {
            State::Done
        } else {
            State::Testing
        }
    }

    /// The commands that have proven a criterion, each once.
    pub fn proofs(&self) -> Vec<String> {
        let mut commands = Vec::new();
        for judged in self.criteria.iter().filter(|judged| judged.criterion.status == Standing::Proven) {
            commands.extend(
                judged.ran.as_ref().map(|ran| ran.command.clone()).filter(|new| !commands.contains(new)),
            );
        }
        commands
    }

    /// What is left for a person, a line for each step.
    pub fn checklist(&self) -> Vec<String> {
        let doubt = |doubt: &String| {
            format!("{}. Look at the diff, and confirm that this is what you want.", text::capitalized(doubt))
        };
        let criterion = |Judged { criterion, ran, reason, manual, .. }: &Judged| {
            let mut step = format!("Confirm {}: {}.", criterion.id, criterion.text.trim_end_matches('.'));
            step += &match (manual, ran) {
                (Some(how), _) => format!(" The agent suggests: {how}"),
                (None, Some(ran)) => format!(" `{}` passes, but {}.", ran.command, reason.as_ref()?),
                (None, None) => " It has no automatic check, so try it yourself.".into(),
            };
            Some(step)
        };
        let residual = self.criteria.iter().filter(|judged| judged.criterion.status == Standing::Residual);
        // A criterion that only a doubt holds back needs no step of its own.
        let open = residual.filter(|judged| judged.shortfall != Some(Shortfall::InDoubt));
        let broken = self.broken_tests.iter().take(MOST_TESTS_LISTED).map(|FailedTest { name, message }| {
            let how = if message.is_empty() { String::new() } else { format!(" ({message})") };
            format!("Confirm that trunk's test {name} is meant to fail now{how}.")
        });
        let steps = self.doubts.iter().map(doubt).chain(broken).chain(open.filter_map(criterion));
        steps.map(|step| text::one_line(&text::printable(&step))).collect()
    }
}
