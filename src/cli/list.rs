use anyhow::Result;

use super::args::Format;
use crate::error::Hint;
use crate::flow::Project;
use crate::ticket::State;
use crate::ui;

/// List tickets, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those in this state (repeatable)
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    state: Vec<State>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let mut tickets = project.tracker.all()?;
    if tickets.is_empty() && !args.format.json {
        ui::hint(&Hint::tf("there are no tickets; to write one", ["new", "TITLE", "--check", "COMMAND"]));
    }
    tickets.retain(|ticket| args.state.is_empty() || args.state.contains(&ticket.state));
    args.format.list(project, &tickets)
}
