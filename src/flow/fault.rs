//! Why work came back.

use serde::{Deserialize, Serialize};

use crate::proof::Finished;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    NoAnswer,
    NoChanges,
    Conflict,
    Red,
    /// The worktree or the branch is in no state to be merged.
    Untidy,
    Rejected,
    /// Trunk's versions of the tests fail, and the agent did not say so.
    Tampered,
    Untested,
    Review,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// A clause, such as "the recipe failed with exit code 1".
    pub summary: String,
    /// Output or file names, which are quoted wherever they go.
    pub evidence: Vec<String>,
    /// What the implementer should do about it.
    pub remedy: String,
}

impl Fault {
    pub fn new(kind: FaultKind, summary: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind, summary: summary.into(), evidence: Vec::new(), remedy: remedy.into() }
    }

    pub fn showing(self, evidence: Vec<String>) -> Self {
        Self { evidence, ..self }
    }

    pub fn no_answer(why: &str) -> Self {
        let remedy = "Finish the work, and end with the answer in the form given below.";
        Self::new(FaultKind::NoAnswer, format!("the agent {why}"), remedy)
    }

    pub fn no_changes(place: &str) -> Self {
        let remedy = "Make the change that the ticket asks for. If there is nothing to do, answer `blocked` and say so.";
        Self::new(FaultKind::NoChanges, format!("the branch changes nothing on {place}"), remedy)
    }

    pub fn red(failure: &Finished, trunk: &str) -> Self {
        let remedy = format!(
            "Fix the cause and commit. If it passes in the worktree, it may need `git merge {trunk}` to fail there too, \
             or lean on a file that is not committed. A tree that has failed is not run again."
        );
        Self::new(FaultKind::Red, failure.summary(), remedy).showing(failure.evidence())
    }

    pub fn undeclared(edits: &[String], failure: &Finished) -> Self {
        let summary = format!(
            "it {}, and trunk's versions fail with the new code",
            text::shorten(&edits.join(", "), 400)
        );
        let remedy = "If the code is wrong, fix it and restore the tests. If the ticket makes the old tests wrong, \
            keep your change and list each such file under `changed_tests`, with the reason.";
        Self::new(FaultKind::Tampered, summary, remedy).showing(failure.evidence())
    }

    pub fn untested(surfaces: Vec<String>) -> Self {
        let remedy = "Add a test file for each, with that name in its own.";
        Self::new(FaultKind::Untested, "a testable surface of the spec has no test", remedy).showing(surfaces)
    }

    pub fn objected(objections: Vec<String>) -> Self {
        let remedy = "Put each finding right, and commit. The same work is not reviewed twice: if a finding is \
            mistaken, answer `blocked` and say why.";
        Self::new(FaultKind::Review, "the reviewer objects", remedy).showing(objections)
    }

    pub fn conflict(files: Vec<String>, trunk: &str, command: &str) -> Self {
        let remedy = format!(
            "Run `{command}`, resolve the conflicts so that both sides' intent survives, and commit."
        );
        Self::new(FaultKind::Conflict, format!("the branch conflicts with {trunk}"), remedy).showing(files)
    }

    /// The evidence, and for a conflict the way out; other remedies are addressed to an agent.
    pub fn for_people(&self) -> Vec<String> {
        let remedy = matches!(self.kind, FaultKind::Conflict | FaultKind::Untidy | FaultKind::Untested)
            .then(|| self.remedy.clone());
        self.evidence.iter().cloned().chain(remedy).collect()
    }

    pub fn to_markdown(&self) -> String {
        let summary = format!("{}.", text::capitalized(&text::one_line(&text::printable(&self.summary))));
        let parts = [summary, text::quoted(&self.evidence.join("\n")), self.remedy.clone()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
