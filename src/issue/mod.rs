//! The route from a GitHub issue to a ready pull request, through nine stages.
//!
//! The stages pick up, implement, verify and review with the pipeline's own driver, against the
//! remote's trunk. GitHub does the landing.

mod approval;
mod body;
mod consent;
mod documents;
mod gate;
mod intake;
mod integrate;
mod merged;
mod pull;
mod route;
mod stage_call;
mod stages;
mod state;

pub use merged::close_merged;
pub use pull::give_up_pull;
pub use route::{Start, flow};
pub use state::Reached;
