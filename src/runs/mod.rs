//! A run is one `flow` command, across kills and resumes: its budget, its record and its summary.

mod budget;
pub mod notify;
mod pause;
mod record;
mod run;
mod summary;
mod tally;
pub mod waiting;

pub use budget::{Budget, Limits, Reservation, Spend};
pub use pause::{Refusal, Remedy};
pub use record::{Ending, Plan, Route, RunRecord};
pub use run::Run;
pub use summary::Summary;
pub use tally::{Fate, Line, Tally};
