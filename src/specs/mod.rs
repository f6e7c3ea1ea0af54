//! A ticket's spec: finding it, writing it, settling its decisions, and holding a branch to it.

pub mod decisions;
pub mod draft;
pub mod find;
pub mod pinned;
pub mod readiness;
pub mod split;

pub use decisions::Decisions;
