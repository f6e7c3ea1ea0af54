use anyhow::Result;

use super::args::Format;
use crate::commands::note::{self, Reading};
use crate::project::Project;

/// Add a note to a ticket; its next agent reads it
///
/// A note of yours that the agent has not read holds the landing, and gives the agent another turn.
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
    let when = match note::add(project, &ticket, &args.text)? {
        None => String::new(),
        Some(Reading::AtPickup) => "; the agent reads it when it starts".into(),
        Some(Reading::InThisRun) => {
            "; the agent reads it after the present step, and the run does not land it before".into()
        }
        Some(Reading::AtNextFlow) => format!("; the agent reads it at the next git tf flow {}", ticket.id),
        Some(Reading::TooLate) => format!(
            ", but it has landed, so no agent will read it; to reopen it: git tf reject {} REASON",
            ticket.id
        ),
    };
    args.format.changed(project, &ticket, format!("Noted on {}{when}", ticket.id))
}
