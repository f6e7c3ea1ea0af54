//! What a ticket takes at pickup, and what is put away when it lets go.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::repo::Oid;
use crate::store::Workspace;
use crate::ticket::Criterion;

/// Uncommitted files, each with a hash of what it held.
pub type Fingerprints = BTreeMap<String, String>;

/// A ticket's hold on a branch and a worktree, from pickup until it lands or is abandoned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    #[serde(flatten)]
    pub workspace: Workspace,
    /// The commit of trunk that the branch started from.
    pub base: Oid,
    /// A copy of the ticket's criteria, so that only a person's edit can change them.
    pub criteria: Vec<Criterion>,
    /// What was uncommitted in an adopted worktree.
    pub predating: Fingerprints,
    pub spec: Option<PinnedSpec>,
    /// None in a journal of version 0.1, whose tickets are merged into trunk.
    #[serde(default)]
    pub target: Option<Target>,
}

/// A spec as it was at pickup, with the decisions made then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedSpec {
    pub path: String,
    pub text: String,
    /// The checkout in which it lay uncommitted, and the file's fingerprint there.
    pub source: Option<(PathBuf, String)>,
}

/// Where work that did not land is kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The ref that holds commits and uncommitted edits.
    pub commits: Option<String>,
    /// The folder that holds ignored files. They may be secrets, so they never become git objects.
    pub files: Option<PathBuf>,
}

impl Archive {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commits = self.commits.iter().map(|name| format!("commits and edits at {name}"));
        let files = self.files.iter().map(|folder| format!("ignored files in {}", folder.display()));
        f.write_str(&commits.chain(files).collect::<Vec<_>>().join("; "))
    }
}
