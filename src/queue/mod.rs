//! Many tickets through the one pipeline: agents at once, landings one at a time.

mod epics;
mod events;
mod follow_up;
mod overlap;
mod run;
mod scheduler;
mod selection;
mod worker;

pub use epics::{check_is_epic, ready_epics};
pub use events::{Console, Control, QueueEvent, Relay};
pub use run::{Outcome, run};
pub use selection::{has_work, may_carry_on, stopped_before_its_turn};
