//! `git tf`: tickets in, verified merges out. Each group of modules uses only those below it.

mod cli;

mod ui;

mod flow;
mod installation;
mod setup;

mod guard;

mod proof;
mod publish;

mod agent;
mod github;
mod ledger;
mod tracker;

mod repo;
mod store;

mod error;
mod process;
mod report;
mod text;
mod ticket;

#[cfg(test)]
#[path = "../tests/cli/mangle.rs"]
mod mangle;

fn main() -> std::process::ExitCode {
    cli::main()
}
