use anyhow::Result;

use crate::{installation, ui};

/// Install git tf again from where it came, and so get its newest version
///
/// It runs cargo install with the same folder, git URL or registry. The hooks keep working.
#[derive(clap::Args)]
pub struct Args {}

pub fn run() -> Result<()> {
    ui::answer(installation::upgrade()?)
}
