use anyhow::Result;

use crate::commands::push;
use crate::project::Project;

/// Push trunk, and nothing else, to its remote
///
/// If trunk holds unpushed tickets and has changed since they were verified, as after a pull, the recipe
/// and their checks run first. Unless the remote is known to be private, all that the push would add is scanned.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, project: &Project) -> Result<()> {
    push::push(project)
}
