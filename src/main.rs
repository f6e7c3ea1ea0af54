//! `git tf`: tickets in, verified merges out. Each group of modules uses only those below it.

mod cli;

mod ui;

mod commands;
mod installation;
mod setup;

mod compat;

mod issue;
mod queue;

mod pull;

mod pipeline;

mod landing;
mod runs;
mod specs;
mod workspace;

mod project;

mod lifecycle;

mod proof;

mod exec;

mod guard;
mod publish;

mod agent;
mod forge;
mod ledger;
mod tracker;

mod process;
mod repo;
mod store;

mod error;
mod report;
mod shell;
mod text;
mod ticket;

#[cfg(test)]
#[path = "../tests/cli/mangle.rs"]
mod mangle;

fn main() -> std::process::ExitCode {
    cli::main()
}
