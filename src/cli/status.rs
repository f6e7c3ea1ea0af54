use anyhow::Result;

use super::args::Format;
use crate::commands::status;
use crate::project::Project;
use crate::ui;

/// Show where things stand, and the one thing to do next
///
/// This is the way back in after a lost terminal.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let status = status::status(project)?;
    if args.format.json { ui::answer_json(&status) } else { ui::answer(ui::status::describe(&status)?) }
}
