use anyhow::Result;

use super::args::Format;
use crate::commands::stop;
use crate::error::Hint;
use crate::project::Project;
use crate::ui;

/// End a ticket's agent or check, and keep its work
///
/// The ticket then waits for you. A queue goes on with the others.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let was_running = stop::stop(project, &id)?;
    let ticket = project.tracker.get(&id)?;
    if !was_running {
        return args.format.changed(project, &ticket, format!("Nothing is working on {id}"));
    } else if ticket.state.has_landed() {
        return args.format.changed(project, &ticket, format!("{id} landed before it could be stopped"));
    }
    args.format.changed(project, &ticket, format!("Stopped {id}; its work is kept"))?;
    if project.state(&id)?.claim.is_some() {
        ui::hint(&Hint::tf("to look", ["diff", id.as_str()]));
    }
    ui::hint(&Hint::tf("to carry on", ["flow", id.as_str()]));
    Ok(())
}
