//! The record that the guard trusts: which commits are a ticket's, and which merges were verified.

mod attestation;
mod commits;
mod evidence;
mod flake;

pub use attestation::{Attestation, Candidate, VerifiedMerge};
pub use commits::TicketCommit;
pub use evidence::{
    Before, EarlierCheck, Evidence, Exit, FailedTest, Judged, Ran, Reviewed, Shortfall, TestCounts,
};
pub use flake::{Flake, FlakeCause};

pub use crate::store::landed_ref;

use crate::repo::Repo;
use crate::store::Store;
use crate::ticket::TicketId;

pub struct Ledger<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub trunk: &'a str,
}

/// Holds, numbered from 1, work that was put away rather than landed.
pub fn archive_refs(ticket: &TicketId) -> String {
    format!("refs/tf/archive/{ticket}")
}

/// Follows a ticket's branch, so that its reflog has every tip even if the branch is overwritten.
pub fn tip_ref(ticket: &TicketId) -> String {
    format!("refs/tf/tips/{ticket}")
}
