//! The real binary with real git, in hermetic repositories. One test binary, a module for each topic.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, clippy::print_stderr)]

mod lab;
mod mangle;

mod afterwards;
mod agents;
mod backlog;
mod by_hand;
mod claude;
mod committing;
mod completions;
mod docs;
mod environment;
mod flow;
mod forge;
mod fuzz;
mod guard;
mod init;
mod issue;
mod landing;
mod macos;
mod man;
mod model;
mod moved;
mod other_agents;
mod output;
mod plugin;
mod prompts;
mod proofs;
mod publish;
mod queue;
mod released;
mod resume;
mod sandbox;
mod specs;
mod stacks;
mod store;
mod team;
mod terminal;
mod this_tree;
mod tickets;
mod uninstall;
mod verification;
mod worktrees;
