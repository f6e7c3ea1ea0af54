//! Landing by a pull request: publishing verified work, following up on it, and closing the ticket after the merge.
//!
//! The work is picked up, implemented, verified and reviewed by the pipeline's own driver, against the remote's trunk.

pub mod body;
pub mod branch;
pub mod consent;
pub mod feedback;
pub mod merged;
mod route;
pub mod state;

pub use route::{News, finish, news_of, take};
