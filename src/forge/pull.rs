//! A pull request, and what CI and people say about it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u32,
    pub url: String,
}

/// The branch that a pull request comes from.
pub struct Head {
    /// The owner of the fork that has it. None for a branch of the repository itself.
    pub fork_owner: Option<String>,
    pub branch: String,
}

impl Head {
    /// As both forges take it.
    pub(super) fn in_full(&self) -> String {
        self.fork_owner.iter().map(|owner| format!("{owner}:")).collect::<String>() + &self.branch
    }
}

pub struct NewPull {
    pub base: String,
    pub head: Head,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PullStage {
    Open,
    Closed,
    Merged,
}

/// What has become of a pull request.
pub struct PullStatus {
    pub stage: PullStage,
    pub is_draft: bool,
    pub body: String,
    /// The ids of commits, which need not be here.
    pub head: String,
    pub merge_commit: Option<String>,
}

/// A comment, a review, or a review's comment on one line.
pub struct Comment {
    pub id: String,
    pub login: String,
    /// The forge itself says that its author can push.
    pub is_by_writer: bool,
    pub requests_changes: bool,
    /// Such as `src/rain.rs:12`.
    pub place: Option<String>,
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CiState {
    Pending,
    Failed,
    /// By a person, by the failure of another job, or at its time limit.
    Cancelled,
    /// It passed, or was skipped.
    Other,
}

pub struct CiCheck {
    pub name: String,
    pub state: CiState,
    /// What it says of itself, and where to read more.
    pub summary: String,
    pub commit: String,
    /// Its id among the forge's own CI jobs, if that is known.
    pub(super) job: Option<u64>,
}

/// A commit status, as the REST APIs of GitHub and Gitea both give it.
#[derive(Deserialize)]
pub(super) struct CommitStatus {
    context: String,
    /// Gitea calls it `status`.
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct CombinedStatus {
    pub statuses: Option<Vec<CommitStatus>>,
}

impl CommitStatus {
    pub(super) fn into_check(self, commit: &str) -> CiCheck {
        let state = match self.state.as_str() {
            "pending" => CiState::Pending,
            "failure" | "error" => CiState::Failed,
            _ => CiState::Other,
        };
        let summary = self.description.into_iter().chain(self.target_url).collect::<Vec<_>>().join("\n");
        CiCheck { name: self.context, state, summary, commit: commit.into(), job: None }
    }
}
