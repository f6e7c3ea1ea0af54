use anyhow::Result;

use super::args::Format;
use crate::commands::move_to;
use crate::project::Project;
use crate::ticket::State;

/// Move a ticket to another state
///
/// Moving it to done is your acceptance. A ticket with unlanded work cannot be closed this way:
/// finish it or abandon it.
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// The new state
    #[arg(ignore_case = true)]
    state: State,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = move_to::move_to(project, &project.ticket(args.id.as_deref())?.id, args.state)?;
    args.format.changed(project, &ticket, format!("Moved {} to {}", ticket.id, ticket.state))
}
