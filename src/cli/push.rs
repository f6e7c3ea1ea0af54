use anyhow::Result;

use crate::publish::Publisher;
use crate::repo::Repo;
use crate::report::Reporter;

/// Push trunk, and nothing else, to its remote
///
/// Unless the remote is known to be private, all that the push would add is scanned first. No other
/// command of git tf pushes, but for a first `git tf publish OWNER/NAME VISIBILITY`.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, reporter: &dyn Reporter) -> Result<()> {
    Publisher::new(&Repo::discover()?, reporter).push()
}
