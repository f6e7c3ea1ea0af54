//! The record that the guard trusts: which commits are a ticket's, and which merges were verified.

mod attestation;
mod commits;
mod evidence;
mod flake;
mod rewritten;
mod trailers;

pub use attestation::{Attestation, Candidate, VerifiedMerge};
pub use commits::TicketCommit;
pub use evidence::{
    Before, EarlierCheck, Evidence, Exit, FailedTest, Judged, Ran, Reviewed, Shortfall, TestCounts,
};
pub use flake::{Flake, FlakeCause};
pub use trailers::Trailers;

pub use crate::store::landed_ref;

use anyhow::Result;

use crate::repo::{Oid, Repo};
use crate::store::Store;
use crate::ticket::TicketId;

pub struct Ledger<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub trunk: &'a str,
}

impl Ledger<'_> {
    /// Keeps `commit` under the ticket's next archive ref, and returns that ref's name.
    pub fn archive(&self, ticket: &TicketId, commit: &Oid) -> Result<String> {
        let prefix = archive_refs(ticket);
        let taken = self.repo.refs(&[&prefix])?;
        let last = taken.iter().filter_map(|(name, _)| name.rsplit('/').next()?.parse::<u32>().ok()).max();
        let name = format!("{prefix}/{}", last.unwrap_or(0) + 1);
        self.repo.set_ref(&name, commit, "git tf: archive")?;
        Ok(name)
    }
}

/// Holds, numbered from 1, work that was put away rather than landed.
pub fn archive_refs(ticket: &TicketId) -> String {
    format!("refs/tf/archive/{ticket}")
}

/// Follows a ticket's branch, so that its reflog has every tip even if the branch is overwritten.
pub fn tip_ref(ticket: &TicketId) -> String {
    format!("refs/tf/tips/{ticket}")
}
