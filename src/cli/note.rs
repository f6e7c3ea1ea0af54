use anyhow::Result;

use super::args::Format;
use crate::commands::tickets;
use crate::project::Project;

/// Add a note to a ticket; its next agent reads it
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    #[arg(allow_hyphen_values = true)]
    id: Option<String>,
    /// The note
    #[arg(allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = project.ticket(args.id.as_deref())?;
    tickets::add_note(project, &ticket.id, &args.text)?;
    args.format.changed(project, &ticket, format!("Noted on {}", ticket.id))
}
