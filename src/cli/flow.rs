use anyhow::Result;

use super::args::{AgentArgs, Place};
use crate::flow::{self, Options, Project};

/// Take a ticket to a verified merge: pick up, implement, verify, land
///
/// A red result or a conflict goes back to the agent, 3 times in all; then the ticket is escalated.
/// After any interruption, the same command carries on.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    #[command(flatten)]
    place: Place,
    /// Stop before landing
    #[arg(long)]
    hold: bool,
    /// Do not pause between phases on a terminal
    #[arg(short, long, visible_alias = "headless")]
    pub yes: bool,
    /// Run every phase in this process (the default)
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    agent: AgentArgs,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let options = Options { placement: args.place.into(), hold: args.hold, ..args.agent.into() };
    super::finish::print(&id, flow::flow(project, &id, options)?, args.hold)
}
