//! A ticket's way from the backlog to trunk.
//!
//! `machine` folds the journal's events into the next step. `run` holds a ticket and takes steps,
//! each in a file of its own. `routes` are the commands: where to join that way, and where to stop.

mod afterwards;
mod archive;
mod board;
mod candidate;
mod context;
mod escalate;
mod event;
mod fault;
mod guarded;
mod implement;
mod inherited;
mod knowledge;
mod land;
mod leftovers;
mod machine;
mod origin;
mod pickup;
mod project;
mod rebase;
mod release;
mod routes;
mod run;
mod tickets;
mod verify;

pub use afterwards::{abandon, accept, reject};
pub use board::Board;
pub use candidate::diff_range;
pub use event::Event;
pub use knowledge::{forget, remember};
pub use machine::Progress;
pub use pickup::Placement;
pub use project::Project;
pub use routes::{Landing, Options, Stop, finish, flow, implement, pickup};
pub use tickets::{Edits, add_note, create, depend, edit, import, move_to, trust};
pub use verify::{Verified, verify};
