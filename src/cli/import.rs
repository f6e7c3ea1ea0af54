use std::path::PathBuf;

use anyhow::{Result, bail};

use super::args::Format;
use crate::commands::tickets;
use crate::error::Failure;
use crate::project::Project;
use crate::ui;

/// Bring in tickets from beads JSONL, a KANBAN.md or Ticker
///
/// All of them are imported, or none. A ticket that is here already is left as it is, so importing
/// twice changes nothing. What could not be carried over is listed.
#[derive(clap::Args)]
pub struct Args {
    /// A JSONL file, a KANBAN.md, or a .tick or .beads folder
    path: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let outcome = tickets::import(project, &args.path)?;
    if args.format.json {
        ui::answer_json(&outcome)?;
    } else {
        ui::answer(ui::import::summary(&outcome))?;
        ui::import::narrate(&outcome);
    }
    if outcome.has_only_remarks() {
        let failure = Failure::error(format!("no ticket was found in {}", args.path.display()));
        bail!(failure.hint("when that is put right", ["import", &args.path.to_string_lossy()]));
    }
    Ok(())
}
