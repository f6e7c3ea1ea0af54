//! The one way to run a ticket's code: its agent, its setup, the recipe, its checks and commit hooks.
//!
//! All of them start through a [`Runner`], and only [`watched`] hands one out. So no caller can
//! forget the environment, the limits or the audit.

mod checkout;
mod runner;
mod task;

pub use checkout::VerifyCheckout;
pub use runner::{Host, Runner, Unaccounted, run_as_user, watched};
pub use task::{Execution, ResourceLimits, Role, Task};
