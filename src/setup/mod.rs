//! Setting a repository up.

pub mod detox;
pub mod discover;
mod habits;
mod include;
mod init;
mod routing;
pub mod stacks;
mod team;
mod tracker;
mod trunk;

pub use init::{Choice, InitOptions, Source, init};
pub use routing::RoutingRule;
pub use tracker::TrackerOptions;
