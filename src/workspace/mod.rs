//! A ticket's branch and worktree: making them, committing in them, archiving and removing them.

pub mod archive;
pub mod branch;
pub mod create;
pub mod leftovers;
pub mod origin;
pub mod placement;
pub mod plan;
pub mod release;
pub mod relocation;
pub mod rewrite;

pub use placement::Placement;
