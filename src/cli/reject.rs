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
#[command(allow_missing_positional = true)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// What is wrong
    reason: String,
    /// Also revert its landing on trunk, if the recipe passes without it
    #[arg(long)]
    revert: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let revert = reject::reject(project, &id, &args.reason, args.revert)?;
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
