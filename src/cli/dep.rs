use anyhow::Result;

use super::args::{self, Format};
use crate::commands::tickets;
use crate::project::Project;
use crate::ticket::TicketId;

/// Make a ticket wait until another has landed
#[derive(clap::Args)]
pub struct Args {
    /// The ticket that waits [default: the one whose worktree this is]
    id: Option<String>,
    /// The ticket that must land first (repeatable)
    #[arg(long, value_name = "ID", value_delimiter = ',', required_unless_present = "remove")]
    needs: Vec<String>,
    /// A ticket to wait for no longer (repeatable)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    remove: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let ticket =
        tickets::depend(project, &id, &args::ids(project, &args.needs)?, &args::ids(project, &args.remove)?)?;
    let needs = if ticket.needs.is_empty() { "nothing".into() } else { TicketId::join(&ticket.needs, ", ") };
    args.format.changed(project, &ticket, format!("{id} needs {needs}"))
}
