//! A ticket's life as events, and the state that they fold into. No I/O.
//!
//! The journal stores the events. Add to their format, and migrate whatever you change.

mod claim;
mod event;
mod issue;
mod pull;
mod review;
mod state;
mod step;
mod target;
#[cfg(test)]
mod tests;

pub use claim::{Archive, Claim, Fingerprints, PinnedSpec};
pub use event::{Event, SPEC_ROLE};
pub use issue::{IssueEvent, IssueState, Position};
pub use pull::{PullEvent, PullState, Ready};
pub use review::{Response, ReviewKey, ReviewRecord};
pub use state::{Attempt, MOST_HAND_BACKS, TicketState};
pub use step::{Goal, Step};
pub use target::{Method, Target};
