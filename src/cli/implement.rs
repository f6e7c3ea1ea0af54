use anyhow::Result;

use super::args::AgentArgs;
use crate::commands::{implement, options};
use crate::error::Hint;
use crate::project::Project;
use crate::ui;

/// Call the agent once on a ticket that is picked up
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// Start the agent although trunk is red, or has never been seen green
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    agent: AgentArgs,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let mut options = options::for_command(project, args.agent.into())?;
    options.verifying.repair = args.repair;
    implement::implement(project, &options, &id)?;
    ui::hint(&Hint::tf("to verify and land it", ["finish", id.as_str()]));
    Ok(())
}
