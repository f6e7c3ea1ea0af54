//! From a branch to its target: the merge that would land, its inspection, and moving trunk to it.

pub mod candidate;
pub mod close;
pub mod deploy;
pub mod inspect;
pub mod rebase;
pub mod trunk;
