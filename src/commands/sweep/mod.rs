//! `sweep`: trying landed tickets again on today's trunk.

mod done;
mod finding;
mod testing;

pub use done::{Rechecked, checks_of, recheck};
pub use finding::{Finding, Regression, Swept};
pub use testing::{before_queue, sweep};
