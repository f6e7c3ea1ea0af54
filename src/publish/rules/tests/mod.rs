//! Tests of the built-in rules, through the search.

mod built_in;
mod generated;
mod providers;
mod samples;
mod syntax;

pub use samples::{engine, samples};
