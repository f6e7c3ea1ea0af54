//! Where and how a ticket lands. It is fixed at pickup.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::repo::Oid;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The local branch: trunk, or the one that `--base` named.
    pub branch: String,
    /// What the work is merged into, as a person would name it: `main`, or for a pull request `origin/main`.
    pub name: String,
    pub method: Method,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// git tf moves the local branch to a merge that it has verified.
    Merge,
    /// The same, to one commit with that merge's tree.
    Squash,
    /// The forge merges a pull request.
    #[strum(serialize = "pr")]
    PullRequest {
        /// The commit of the remote's branch that the work is judged against.
        base: Oid,
        /// The folder of an issue's documents. git tf writes those, so they are no part of the work.
        documents: Option<String>,
    },
}

impl Target {
    pub fn local(branch: &str, method: Method) -> Self {
        Self { branch: branch.into(), name: branch.into(), method }
    }

    pub fn is_pull_request(&self) -> bool {
        matches!(self.method, Method::PullRequest { .. })
    }

    pub fn documents(&self) -> Option<&str> {
        match &self.method {
            Method::Merge | Method::Squash => None,
            Method::PullRequest { documents, .. } => documents.as_deref(),
        }
    }

    pub fn is_document(&self, path: &Path) -> bool {
        self.documents().is_some_and(|folder| path.starts_with(folder))
    }
}
