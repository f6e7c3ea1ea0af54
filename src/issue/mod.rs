//! The route from an issue on the forge to a ready pull request, through nine stages.
//!
//! The stages pick up, implement, verify and review with the pipeline's own driver, against the
//! remote's trunk. The forge does the landing.

mod approval;
mod documents;
mod gate;
mod import;
mod intake;
mod integrate;
mod pull;
mod route;
mod stage_call;
mod stages;
mod state;

pub use import::import;
pub use pull::give_up_pull;
pub use route::flow;
pub use state::Reached;
