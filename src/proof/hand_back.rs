//! Why work goes back to whoever wrote it. The journal stores these.

use serde::{Deserialize, Serialize};

use super::result::CommandResult;
use super::trial::BrokenCheck;
use crate::exec::Execution;
use crate::ledger::Flake;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandBackKind {
    NoAnswer,
    NoChanges,
    Conflict,
    Red,
    /// The change makes the setup command fail.
    Setup,
    /// The worktree or the branch is in no state to be merged.
    Untidy,
    Rejected,
    /// Trunk's versions of the tests fail, and the agent did not say so.
    Tampered,
    Untested,
    Review,
    /// The merge would hold conflict markers.
    Markers,
    /// A test that the ticket wrote fails only sometimes.
    Flaky,
    /// From the pull request: red CI, or what people ask for.
    Feedback,
    /// A person has written a note since the implementer's last turn.
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandBack {
    pub kind: HandBackKind,
    /// A clause, such as "the recipe failed with exit code 1".
    pub summary: String,
    /// Output or file names, which are quoted wherever they go.
    pub evidence: Vec<String>,
    /// What the implementer should do about it.
    pub remedy: String,
}

impl HandBack {
    pub fn new(kind: HandBackKind, summary: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind, summary: summary.into(), evidence: Vec::new(), remedy: remedy.into() }
    }

    pub fn showing(self, evidence: Vec<String>) -> Self {
        Self { evidence, ..self }
    }

    pub fn no_answer(why: &str) -> Self {
        let remedy = "Finish the work, and end with the answer in the form given below.";
        Self::new(HandBackKind::NoAnswer, format!("the agent {why}"), remedy)
    }

    pub fn for_note() -> Self {
        let remedy = "Read the newest notes above, do what they ask, and commit. If they need no change, change nothing and \
            answer `complete`. If they ask you to wait, or not to land this, answer `eject`.";
        Self::new(HandBackKind::Note, "a person has written a note since the agent's last turn", remedy)
    }

    pub fn no_changes(place: &str) -> Self {
        let remedy = "Make the change that the ticket asks for. If there is nothing to do, answer `blocked` and say so.";
        Self::new(HandBackKind::NoChanges, format!("the branch changes nothing on {place}"), remedy)
    }

    pub fn red(failure: &CommandResult, trunk: &str) -> Self {
        let remedy = format!(
            "Fix the cause and commit. If it passes in the worktree, it may need `git merge {trunk}` to fail there too, \
             or lean on a file that is not committed. If you find nothing wrong, change nothing and answer `complete`: \
             it is then run afresh."
        );
        Self::new(HandBackKind::Red, failure.summary(), remedy).showing(failure.evidence())
    }

    pub fn flaky(flake: &Flake) -> Self {
        let remedy = "Find what the test depends on, such as time, order, chance or a port. Make it steady, and commit.";
        Self::new(HandBackKind::Flaky, flake.to_string(), remedy)
            .showing(vec![format!("$ {}", flake.command)])
    }

    pub fn trunk_is_red(failure: &CommandResult, trunk: &str) -> Self {
        let summary = format!("{trunk} itself is red: the recipe {} there too", failure.ran);
        let remedy = "If this ticket is meant to repair that, it has not yet. If not, answer `blocked`.";
        Self::new(HandBackKind::Red, summary, remedy).showing(failure.evidence())
    }

    pub fn breaks_setup(setup: &Execution, trunk: &str) -> Self {
        let summary = format!("{} with this change, and works on {trunk}", setup.summary());
        let remedy =
            "Make it pass in a fresh clone: look at what you changed in manifests and lockfiles, and commit.";
        Self::new(HandBackKind::Setup, summary, remedy).showing(setup.evidence())
    }

    pub fn undeclared(edits: &[String], failure: &CommandResult) -> Self {
        let summary = format!(
            "it {}, and trunk's versions fail with the new code",
            text::shorten(&edits.join(", "), 400)
        );
        let remedy = "If the code is wrong, fix it and restore the tests. If the ticket makes the old tests wrong, \
            keep your change and list each such file under `changed_tests`, with the reason.";
        Self::new(HandBackKind::Tampered, summary, remedy).showing(failure.evidence())
    }

    pub fn breaks_done_ticket(BrokenCheck { check, result }: &BrokenCheck) -> Self {
        let summary = format!(
            "it breaks {}, which is Done: its check passes on trunk and not with this change",
            check.ticket
        );
        let remedy = format!(
            "If the code is wrong, fix it. If this ticket makes that check wrong, keep your change and list `{}` as a \
             path under `changed_tests`, with the reason.",
            check.ticket
        );
        Self::new(HandBackKind::Tampered, summary, remedy).showing(result.evidence())
    }

    pub fn untested(surfaces: Vec<String>) -> Self {
        let remedy = "Add a test file for each, with that name in its own.";
        Self::new(HandBackKind::Untested, "a testable surface of the spec has no test", remedy)
            .showing(surfaces)
    }

    pub fn objected(objections: Vec<String>) -> Self {
        let remedy = "Put each finding right, and commit. The same work is not reviewed twice: if a finding is \
            mistaken, answer `blocked` and say why.";
        Self::new(HandBackKind::Review, "the reviewer objects", remedy).showing(objections)
    }

    pub fn conflict(files: Vec<String>, trunk: &str, command: &str) -> Self {
        let remedy = format!(
            "Run `{command}`, resolve the conflicts so that both sides' intent survives, and commit."
        );
        Self::new(HandBackKind::Conflict, format!("the branch conflicts with {trunk}"), remedy).showing(files)
    }

    /// Whether both are for the same reason: for a failure, the same command.
    pub fn is_like(&self, other: &Self) -> bool {
        self.kind == other.kind && self.evidence.first() == other.evidence.first()
    }

    /// Whether it rests on a judgement that a person may know better, rather than on a failure.
    pub fn can_be_overruled(&self) -> bool {
        use HandBackKind::{Flaky, Markers, Review, Tampered};
        matches!(self.kind, Review | Tampered | Markers | Flaky)
    }

    /// The evidence, and the remedy unless that only makes sense to an agent.
    pub fn for_people(&self) -> Vec<String> {
        use HandBackKind::{Conflict, Markers, Untested, Untidy};
        let mut lines = self.evidence.clone();
        if matches!(self.kind, Conflict | Markers | Untidy | Untested) {
            lines.push(self.remedy.clone());
        }
        lines
    }

    pub fn to_markdown(&self) -> String {
        let summary = format!("{}.", text::capitalized(&text::one_line(&text::printable(&self.summary))));
        let parts = [summary, text::quoted(&self.evidence.join("\n")), self.remedy.clone()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
