use anyhow::Result;

use super::args::Format;
use crate::commands::reject;
use crate::error::Hint;
use crate::project::{Project, UndoneLanding};
use crate::ticket::State;
use crate::ui;

/// Send a ticket back, with a reason that its next agent reads
///
/// A landed ticket returns to the backlog and starts again from trunk. One that has not landed
/// keeps its branch.
#[derive(clap::Args)]
#[command(override_usage = "git tf reject [OPTIONS] [ID] <REASON>")]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    #[arg(required = true, value_name = "ID")]
    first: String,
    /// What is wrong
    #[arg(value_name = "REASON")]
    second: Option<String>,
    /// Also revert its landing on trunk, if the recipe passes without it
    #[arg(long)]
    revert: bool,
    /// Drop the ticket, and do not reopen it; work that has not landed is archived
    #[arg(long)]
    drop: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let (id, reason) = match &args.second {
        Some(reason) => (Some(args.first.as_str()), reason),
        None => (None, &args.first),
    };
    let ticket = project.ticket(id)?;
    let was_undone = UndoneLanding::of(project, &project.settings()?, &ticket)?.is_some();
    let id = ticket.id;
    let was_picked_up = project.state(&id)?.claim.is_some();
    let then = if args.drop { State::Dropped } else { State::Backlog };
    let revert = reject::reject(project, &id, reason, args.revert, then)?;
    let work = match revert {
        Some(commit) => format!("{} reverts it on trunk", commit.short()),
        None if args.revert => "trunk holds nothing of it to revert".into(),
        None if project.state(&id)?.claim.is_some() => "its branch stays".into(),
        None if args.drop && was_picked_up => "its work is archived".into(),
        None if was_undone => "its work is already off trunk".into(),
        None => "what it landed stays on trunk".into(),
    };
    let verb = if args.drop { "Rejected and dropped" } else { "Rejected" };
    args.format.changed(project, &project.tracker.get(&id)?, format!("{verb} {id}; {work}"))?;
    if !args.drop {
        ui::hint(&Hint::tf("to hand it to the agent", ["flow", id.as_str()]));
    }
    Ok(())
}
