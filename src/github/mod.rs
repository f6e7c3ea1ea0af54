//! GitHub, through the user's own `gh`.

mod gh;
mod name;
mod repository;

pub use name::RepoName;
pub use repository::{Audience, Repository};
