use anyhow::Result;

use super::args::Format;
use crate::commands::reject;
use crate::error::Hint;
use crate::project::Project;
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
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let (id, reason) = match &args.second {
        Some(reason) => (Some(args.first.as_str()), reason),
        None => (None, &args.first),
    };
    let id = project.ticket(id)?.id;
    let revert = reject::reject(project, &id, reason, args.revert)?;
    let work = match revert {
        Some(commit) => format!("{} reverts it on trunk", commit.short()),
        None if args.revert => "trunk holds nothing of it to revert".into(),
        None if project.state(&id)?.claim.is_some() => "its branch stays".into(),
        None => "what it landed stays on trunk".into(),
    };
    args.format.changed(project, &project.tracker.get(&id)?, format!("Rejected {id}; {work}"))?;
    ui::hint(&Hint::tf("to hand it to the agent", ["flow", id.as_str()]));
    Ok(())
}
