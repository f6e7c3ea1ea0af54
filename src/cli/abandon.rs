use anyhow::Result;

use super::args::Format;
use crate::commands::abandon;
use crate::error::Hint;
use crate::project::Project;
use crate::ticket::State;
use crate::ui;

/// Archive a ticket's unlanded work, and remove its branch and worktree
///
/// Commits and edits are kept under refs/tf/archive/. The ticket returns to the backlog, and
/// its pull request, if it has one, becomes a draft.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = abandon::abandon(project, &project.ticket(args.id.as_deref())?.id)?;
    if ticket.state != State::Backlog {
        return args.format.changed(
            project,
            &ticket,
            format!("{} had landed, so it was only tidied up", ticket.id),
        );
    }
    args.format.changed(
        project,
        &ticket,
        format!("Abandoned the work on {}; it is back in the backlog", ticket.id),
    )?;
    ui::hint(&Hint::tf("to drop the ticket too", ["move", ticket.id.as_str(), "dropped"]));
    Ok(())
}
