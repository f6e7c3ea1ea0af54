use anyhow::Result;

use super::args::{self, Format};
use crate::commands::accept;
use crate::project::Project;
use crate::ui;

/// Accept tickets that are in Testing, which makes them Done
#[derive(clap::Args)]
pub struct Args {
    /// The tickets
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let tickets = accept::accept(project, &args::ids(project, &args.ids)?)?;
    if args.format.json {
        return args.format.list(project, &tickets);
    }
    tickets.iter().for_each(|ticket| ui::say(format!("{} is done", ticket.id)));
    Ok(())
}
