//! A repository with `git tf` in it, and its tickets as their journals describe them.

mod dropped;
pub mod epics;
mod ids;
mod locked;
pub mod message;
mod open;
mod view;

pub use dropped::DroppedLanding;
pub use locked::{LockedTicket, TicketLock, lock_name, request_stop};
pub use open::Project;
pub use view::{Action, Invocation, TicketView};
