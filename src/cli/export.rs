use anyhow::Result;

use crate::project::Project;
use crate::{tracker, ui};

/// Print all tickets and knowledge as beads JSONL
///
/// Both `git tf import` and `bd import` read it.
#[derive(clap::Args)]
pub struct Args {
    /// Changes nothing: each line is JSON anyway
    #[arg(long)]
    json: bool,
}

pub fn run(_: Args, project: &Project) -> Result<()> {
    tracker::export(project.tracker.as_ref(), |line| ui::answer_json(&line))
}
