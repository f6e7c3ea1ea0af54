//! Setting a repository up.

pub mod detox;
pub mod discover;
mod include;
mod init;
mod routing;
mod stacks;
mod tracker;
mod trunk;

pub use init::{Choice, InitOptions, Source, init};
pub use routing::RoutingRule;
pub use tracker::TrackerOptions;
