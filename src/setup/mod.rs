//! Setting a repository up.

mod include;
mod init;
mod recipe;
mod trunk;

pub use init::{Choice, InitOptions, Source, init};
