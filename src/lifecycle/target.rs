//! Where and how a ticket lands.

use std::path::Path;

use crate::repo::Oid;

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The branch as a person would name it, such as `main` or `origin/main`.
    pub name: String,
    pub method: Method,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    /// git tf moves the local branch to a merge that it has verified.
    Merge,
    /// The forge merges a pull request.
    PullRequest {
        /// The commit of the remote's branch that the work is judged against.
        base: Oid,
        /// The folder of the stages' documents. git tf writes those, so they are no part of the work.
        documents: String,
    },
}

impl Target {
    pub fn documents(&self) -> Option<&str> {
        match &self.method {
            Method::Merge => None,
            Method::PullRequest { documents, .. } => Some(documents),
        }
    }

    pub fn is_document(&self, path: &Path) -> bool {
        self.documents().is_some_and(|folder| path.starts_with(folder))
    }
}
