//! One operation a file. `cli` parses the arguments for one of these, and prints what it returns.

pub mod abandon;
pub mod accept;
pub mod board;
pub mod checkpoints;
pub mod diff;
pub mod finish;
pub mod flow;
pub mod implement;
pub mod knowledge;
pub mod move_to;
pub mod note;
pub mod open_runs;
pub mod options;
pub mod pickup;
pub mod push;
pub mod reject;
pub mod replay;
pub mod report;
pub mod restore;
pub mod spec;
pub mod status;
pub mod stop;
pub mod sweep;
pub mod tickets;
pub mod uninstall;
pub mod verify;
