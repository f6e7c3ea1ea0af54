//! What the benchmarks share: repositories to run in, and a fair way to compare two timings.

// Each benchmark is its own crate, and uses only part of this.
#![allow(dead_code, clippy::unwrap_used, clippy::print_stdout, clippy::disallowed_methods)]

pub mod backlog;
pub mod scratch;
pub mod timing;
