//! The one way to run a ticket's code: its agent, its setup, the recipe, its checks and commit hooks.
//!
//! All of them start through a [`Runner`], and only [`watched`] hands one out. So no caller can
//! forget the environment, the limits or the audit.

mod checkout;
mod host;
mod install;
mod installed;
mod manifests;
mod reads;
mod runner;
mod slot;
mod task;
mod turns;
mod untracked;

pub use checkout::VerifyCheckout;
pub use host::Host;
pub use install::{Installation, LocalFiles, checkout_to_read, install, tear_down};
pub use installed::Reuse;
pub use manifests::{is_lock_file, is_manifest};
pub use reads::{Reads, during as reads_during};
pub use runner::{Runner, Unaccounted, run_as_user, watched};
pub use task::{Execution, ResourceLimits, Role, Task};
pub use turns::{Company, Turn, take_turns_from_now_on};
