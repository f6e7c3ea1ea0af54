use anyhow::Result;

use super::args::Format;
use crate::error::Hint;
use crate::project::Project;
use crate::ui;

/// List the tickets that can start now, most urgent first
///
/// These are the backlog tickets that are no epic and wait for no unlanded ticket, neither
/// themselves nor through a parent.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let tickets = project.tracker.ready()?;
    if tickets.is_empty() && !args.format.json {
        ui::hint(&Hint::tf("nothing is ready; to see all tickets", ["list"]));
    }
    args.format.list(project, &tickets)
}
