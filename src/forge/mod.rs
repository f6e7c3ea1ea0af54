//! GitHub, through the user's own `gh`.

mod gh;
mod issue;
mod name;
mod pull;
mod repository;
mod ssh;

pub use issue::Issue;
pub use name::RepoName;
pub use pull::{Pull, PullState, PullStatus};
pub use repository::{Audience, Repository};
