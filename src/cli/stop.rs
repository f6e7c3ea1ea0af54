use anyhow::Result;

use super::args::Format;
use crate::commands::stop::{self, Stopped};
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
    let stopped = stop::stop(project, &id)?;
    let ticket = project.tracker.get(&id)?;
    let message = match stopped {
        Stopped::Nothing => {
            return args.format.changed(project, &ticket, format!("Nothing is working on {id}"));
        }
        _ if ticket.state.has_landed() => {
            return args.format.changed(project, &ticket, format!("{id} landed before it could be stopped"));
        }
        Stopped::AtWork => format!("Stopped {id}; its work is kept"),
        Stopped::BeforeItsTurn => format!("Stopped {id}; no queue will start it"),
    };
    args.format.changed(project, &ticket, message)?;
    if project.state(&id)?.claim.is_some() {
        ui::hint(&Hint::tf("to look", ["diff", id.as_str()]));
    }
    ui::hint(&Hint::tf("to carry on", ["flow", id.as_str()]));
    Ok(())
}
