//! The sandbox around a ticket's code. For one command it prepares a home, a git dir and a temp folder,
//! serves what the command may ask of the outside, and takes its commits in afterwards.

mod agent_state;
mod caches;
mod controller;
mod credentials;
mod entry;
mod home;
mod job;
mod network;
mod policy;
mod private_git;
mod proxy;
mod real_git;
mod run;
mod sockets;
mod visit;
mod walls;
mod way_back;

pub use controller::{Controller, SERVED_COMMAND};
pub use entry::{ENTER_COMMAND, enter};
pub use home::caches_of;
pub use job::{Job, Kind};
pub use run::{forget, protects_repository, run};
pub use visit::{catch_up, recover};
pub use walls::Walls;
