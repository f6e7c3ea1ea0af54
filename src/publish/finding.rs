//! What a scan reports. Nothing here holds a whole secret.

use std::fmt;

use gix::bstr::ByteSlice;
use serde::Serialize;

use crate::repo::Oid;
use crate::text;

pub(super) const ID_DIGITS: usize = 12;
const MOST_SHOWN_CHARS: usize = 6;

/// Names a finding. It is derived from what was found, not from where, so that it is the same after a rebase or a move.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct FindingId(String);

impl FindingId {
    pub(super) fn of(namespace: &str, contents: &[u8]) -> Self {
        let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
        [namespace.as_bytes(), b"\0", contents].iter().for_each(|part| hasher.update(part));
        let hash = hasher.try_finalize().expect("only SHA-1 can fail, on a collision attack");
        Self(hash.to_hex_with_len(ID_DIGITS).to_string())
    }

    pub(super) fn stored(id: String) -> Self {
        Self(id)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What sort of thing was found. The report lists them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Secret,
    /// A home folder, a private pattern's match, or the file of those patterns.
    Private,
    /// A file that should not be in a commit.
    File,
    /// A ref, or commits, that are not part of the project's history.
    SideHistory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Within {
    Content,
    Path,
    CommitMessage,
    TagMessage,
    RefName,
    /// A text that is not in the repository.
    Text,
}

/// Where a commit stands among those scanned; the oldest is least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age {
    pub position: usize,
    pub is_root: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub within: Within,
    /// The commit that brought it to this place.
    pub commit: Option<Oid>,
    #[serde(skip)]
    pub(super) age: Option<Age>,
    pub path: Option<String>,
    /// The member, if the file is an archive. A `!` joins the names in nested archives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    pub line: Option<usize>,
    #[serde(rename = "base64", skip_serializing_if = "std::ops::Not::not")]
    pub is_base64: bool,
    /// A ref that reaches it.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: FindingId,
    pub kind: Kind,
    pub rule: String,
    pub description: String,
    /// The first few characters of a secret, or the name of a file or a ref.
    pub subject: String,
    /// Oldest first.
    pub places: Vec<Place>,
}

/// The start of a secret: enough to recognise it by, and too little to guess the rest.
pub(super) fn redacted(secret: &[u8], is_personal: bool) -> String {
    let length = secret.chars().count();
    let shown = if is_personal { length * 3 / 4 } else { (length / 5).min(MOST_SHOWN_CHARS) };
    secret.chars().take(shown).chain(['…']).collect()
}

impl Finding {
    pub fn summary(&self) -> String {
        single_line(&format!("{}: {}  ({})", text::shorten(&self.description, 80), self.subject, self.rule))
    }

    /// A heading, and under it up to `most_places` places.
    pub fn lines(&self, most_places: usize) -> Vec<String> {
        let mut lines = vec![format!("{}  {}", self.id, self.summary())];
        let line = |place: &Place| {
            let is_named_above = place.within == Within::Path && place.path.as_ref() == Some(&self.subject);
            let what = if is_named_above { "added".into() } else { place.what() };
            format!("  {}", single_line(&(what + &place.commit_and_ref())))
        };
        lines.extend(self.places.iter().take(most_places).map(line));
        if let Some(more @ 1..) = self.places.len().checked_sub(most_places) {
            lines.push(format!("  and in {}", text::count(more, "more place")));
        }
        lines
    }
}

/// Escapes line breaks, so that a path cannot pass for a line of the report.
pub(super) fn single_line(text: &str) -> String {
    text.replace('\n', "\\n")
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Place {
    /// Such as `deploy.sh:2 in commit 96661f0ae`.
    pub fn in_commit(&self) -> String {
        let place = single_line(&self.what());
        match &self.commit {
            Some(commit) => format!("{place} in commit {}", commit.short()),
            None => place,
        }
    }

    fn what(&self) -> String {
        let path = self.path.as_deref().unwrap_or("a file");
        let member = self.member.as_ref().map(|member| format!("!{member}")).unwrap_or_default();
        let line = self.line.unwrap_or(1);
        let place = match self.within {
            Within::Content => format!("{path}{member}:{line}"),
            Within::Path => format!("the path {path}"),
            Within::CommitMessage => format!("line {line} of the message"),
            Within::TagMessage => format!("line {line} of a tag's message"),
            Within::RefName => "the name of a ref".into(),
            Within::Text => format!("line {line}"),
        };
        if self.is_base64 { format!("{place} (base64)") } else { place }
    }

    fn commit_and_ref(&self) -> String {
        let commit = self.commit.iter().map(|commit| format!(" in commit {}", commit.short()));
        let name = |name: &String| format!(" ({})", name.strip_prefix("refs/heads/").unwrap_or(name));
        commit.chain(self.reference.iter().map(name)).collect()
    }
}
