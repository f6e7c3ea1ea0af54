//! The one way to run a ticket's code: its agent, its setup, the recipe, its checks and commit hooks.
//!
//! All of them start through a [`Runner`], and only [`watched`] hands one out. So no caller can
//! forget the environment, the limits, the sandbox or the audit.

mod blocked;
mod checkout;
mod disk;
mod host;
mod install;
mod installed;
mod manifests;
mod reads;
mod runner;
mod sandbox;
mod slot;
mod task;
mod turns;
mod untracked;

pub use blocked::Blocked;
pub use checkout::{VerifyCheckout, checkouts_and_caches, remove_checkouts_and_caches};
pub use disk::{Usage as DiskUsage, usage as disk_usage};
pub use host::Host;
pub use install::{Installation, LocalFiles, checkout_to_read, install, tear_down};
pub use installed::Reuse;
pub use manifests::{is_lock_file, is_manifest};
pub use reads::{Reads, during as reads_during};
pub use runner::{Runner, Unaccounted, run_as_user, watched};
pub use sandbox::{
    Controller, ENTER_COMMAND, SERVED_COMMAND, catch_up as catch_up_with_sandbox, enter as enter_sandbox,
    forget as forget_sandbox, recover as recover_from_sandbox,
};
pub use task::{Execution, ResourceLimits, Role, Task};
pub use turns::{Company, Turn, take_turns_from_now_on};
