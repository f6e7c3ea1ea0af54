//! Running the recipe and the checks on the exact tree that would land, and judging what they show.
//!
//! Experiments gather the facts: `after`, `trunk_tests`, `earlier`, `before`, `canary` and `reach`.
//! `experiments` runs them in turn, and `verdict`, which is pure, says what the facts earn.
//! `health` tests trunk alone.

mod after;
mod before;
mod before_tree;
mod cache;
mod canary;
mod commands;
mod earlier;
mod embedded;
mod experiments;
mod flakes;
mod hand_back;
mod health;
mod layout;
mod missing_setup;
pub mod outputs;
mod prose;
mod reach;
mod result;
mod runners;
mod scripts;
mod session;
mod trial;
mod trial_report;
mod trunk_tests;
pub mod verdict;
mod verifier;

pub use after::run_on_trunk;
pub use cache::CachePolicy;
pub use experiments::{Submission, retest, test, test_checks_alone, test_landed_elsewhere, tests_differ};
pub use hand_back::{HandBack, HandBackKind};
pub use health::{Cause, Health, TrunkReport, check_trunk};
pub use layout::{Kind as FileKind, Layout};
pub use result::CommandResult;
pub use trial::{Tested, Trial};
pub use trial_report::trial_report;
pub use verifier::{Deadline, Verifier, with_verifier};
