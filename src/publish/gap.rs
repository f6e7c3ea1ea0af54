//! What a scan could not read.

use serde::Serialize;

use super::containers::Unread;
use super::finding::{FindingId, single_line};
use crate::error::Hint;
use crate::repo::Oid;
use crate::text;

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "reason")]
pub enum Gap {
    Shallow,
    Partial { missing: usize },
    Unread(UnreadFile),
}

/// One version of a file, some of which was not read. A person can allow it by its id.
#[derive(Clone, PartialEq, Serialize)]
pub struct UnreadFile {
    /// Derived from the contents, so that a yes holds for no other version.
    pub id: FindingId,
    /// Or the name of a ref that points straight at the file.
    pub path: String,
    pub commit: Option<Oid>,
    #[serde(flatten)]
    pub why: Unread,
}

impl UnreadFile {
    pub fn summary(&self) -> String {
        let commit = self.commit.as_ref().map(|commit| format!(" in commit {}", commit.short()));
        single_line(&format!("{}{}: {}", self.path, commit.unwrap_or_default(), self.why))
    }

    pub fn line(&self) -> String {
        format!("{}  {}", self.id, self.summary())
    }
}

pub fn unread_files(gaps: &[Gap]) -> Vec<&UnreadFile> {
    let mut files = Vec::new();
    for gap in gaps {
        if let Gap::Unread(file) = gap {
            files.push(file);
        }
    }
    files
}

/// A clause for each kind of gap.
pub fn describe(gaps: &[Gap]) -> Vec<String> {
    let mut clauses = Vec::new();
    for gap in gaps {
        match gap {
            Gap::Shallow => {
                clauses.push("this is a shallow clone, and the older history was not scanned".into())
            }
            Gap::Partial { missing } => clauses.push(format!(
                "this is a partial clone: {} could not be scanned",
                text::count(*missing, "missing object")
            )),
            Gap::Unread(_) => {}
        }
    }
    let files = unread_files(gaps);
    if !files.is_empty() {
        clauses.push(format!("{} could not be read in full", text::count(files.len(), "file")));
    }
    clauses
}

/// How to close the gaps.
pub fn hints(gaps: &[Gap]) -> Vec<Hint> {
    let mut hints = Vec::new();
    for gap in gaps {
        match gap {
            Gap::Shallow => hints.push(Hint::git("to fetch the rest", ["fetch", "--unshallow"])),
            Gap::Partial { .. } => {
                hints.push(Hint::git("to fetch the rest", ["fetch", "--refetch", "--no-filter"]))
            }
            Gap::Unread(_) => {}
        }
    }
    let files = unread_files(gaps);
    if files.iter().any(|file| file.why == Unread::LfsObjectMissing) {
        hints.push(Hint::git("to fetch what Git LFS lacks", ["lfs", "fetch", "--all"]));
    }
    let id = match files[..] {
        [] => return hints,
        [only] => only.id.as_str(),
        _ => "ID",
    };
    hints.push(Hint::tf("if you know that the file holds no secret", ["publish", "allow", id]));
    hints
}
