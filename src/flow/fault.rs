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

    pub fn red(failure: &Finished, trunk: &str) -> Self {
        let remedy = format!(
            "Fix the cause and commit. If it passes in the worktree, it may need `git merge {trunk}` to fail there too, \
             or lean on a file that is not committed. A tree that has failed is not run again."
        );
        Self::new(FaultKind::Red, failure.summary(), remedy).showing(failure.evidence())
    }

    pub fn conflict(files: Vec<String>, trunk: &str, command: &str) -> Self {
        let remedy = format!(
            "Run `{command}`, resolve the conflicts so that both sides' intent survives, and commit."
        );
        Self::new(FaultKind::Conflict, format!("the branch conflicts with {trunk}"), remedy).showing(files)
    }

    /// The evidence, and for a conflict the way out; other remedies are addressed to an agent.
    pub fn for_people(&self) -> Vec<String> {
        let remedy =
            matches!(self.kind, FaultKind::Conflict | FaultKind::Untidy).then(|| self.remedy.clone());
        self.evidence.iter().cloned().chain(remedy).collect()
    }

    pub fn to_markdown(&self) -> String {
        let summary = format!("{}.", text::capitalized(&text::one_line(&text::printable(&self.summary))));
        let parts = [summary, text::quoted(&self.evidence.join("\n")), self.remedy.clone()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
