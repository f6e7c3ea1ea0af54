//! Setting a repository up.

pub mod detox;
pub mod discover;
mod include;
mod init;
mod recipe;
mod tracker;
mod trunk;

pub use init::{Choice, InitOptions, Source, init};
pub use tracker::TrackerOptions;
