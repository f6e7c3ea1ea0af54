//! A run is one `flow` command, across kills and resumes: its budget, its record and its summary.

mod budget;
mod record;
mod run;
mod summary;
mod tally;

pub use budget::{Budget, Limits, Reservation, Spend};
pub use record::{Ending, Plan, Route, RunRecord};
pub use run::Run;
pub use summary::Summary;
pub use tally::{Fate, Line, Tally};
