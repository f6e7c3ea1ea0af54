//! A ticket's way from the backlog to trunk.
//!
//! `driver` is the one loop that takes steps, and every route uses it. Each step is a function in
//! `steps/`, and none calls another. The rest is what steps and routes share.

mod aim;
mod authorship;
pub mod calls;
mod context;
pub mod draft;
mod driver;
pub mod earlier_checks;
mod entry;
pub mod first_green;
mod flow;
pub mod notes;
mod options;
pub mod prompt;
pub mod revert;
pub mod review;
mod review_diff;
mod steps;
mod train;
pub mod verification;
mod work;

pub use aim::{aim, no_such_base};
pub use driver::{Supervisor, Unattended, drive, drive_from};
pub use entry::{
    behind_guard, check_agent_can_start, find_moved_worktrees, lock, prepare, refuse_if_from_issue, try_lock,
};
pub use flow::{Checkpoint, Landing, Stop, already_landed, get_ready, outlook, take_to_trunk};
pub use options::{Agents, Extension, Options, Submitter, Verifying};
pub use steps::implement::work_in_worktree;
pub use train::Train;
