//! A ticket's way from the backlog to trunk.
//!
//! `machine` folds the journal's events into the next step. `run` holds a ticket and takes steps,
//! each in a file of its own. `routes` are the commands: where to join that way, and where to stop.

mod afterwards;
mod archive;
mod board;
mod budget;
mod calls;
mod candidate;
pub mod checkpoints;
mod context;
mod drafting;
mod epics;
mod escalate;
mod event;
mod fault;
mod guarded;
mod implement;
mod inherited;
pub mod issue;
mod knowledge;
mod land;
mod leftovers;
mod logs;
mod machine;
mod origin;
mod pickup;
mod plan;
mod project;
pub mod queue;
mod readiness;
mod rebase;
mod release;
mod review;
mod routes;
mod run;
pub mod shift;
mod specs;
pub mod status;
mod sub_items;
pub mod sweep;
pub mod tally;
mod tickets;
mod verify;

pub use afterwards::{abandon, accept, reject};
pub use board::Board;
pub use budget::{Budget, Limits, Spend};
pub use candidate::diff_range;
pub use drafting::{Writer, spec, ticket_from_words};
pub use event::Event;
pub use knowledge::{forget, remember};
pub use machine::Progress;
pub use pickup::Placement;
pub use project::Project;
pub use readiness::Decisions;
pub use routes::{Landing, Options, Stop, finish, flow, implement, pickup};
pub use sub_items::split;
pub use tickets::{Edits, add_note, create, depend, edit, import, move_to, trust};
pub use verify::{Verified, verify};
