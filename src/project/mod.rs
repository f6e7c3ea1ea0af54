//! A repository with `git tf` in it, and its tickets as their journals describe them.

pub mod epics;
mod ids;
mod locked;
pub mod message;
mod open;
mod undone;
mod view;

pub use locked::{LockedTicket, TicketLock, lock_name, request_stop};
pub use open::Project;
pub use undone::UndoneLanding;
pub use view::{Action, Invocation, TicketView};
