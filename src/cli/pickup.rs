use anyhow::Result;

use super::args::DecisionArgs;
use crate::commands::{options, pickup};
use crate::project::Project;
use crate::ui;

/// Claim a ticket, make its worktree, and print the worktree's path
///
/// The branch is forked from trunk. The worktree gets copies of the files that .worktreeinclude
/// names and of dependency folders, and the setup command runs in it. In a fresh worktree that
/// another tool made, that one is adopted.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket
    id: String,
    /// End the branch's name with this rather than with the title
    suffix: Option<String>,
    /// Work in the current worktree, on its branch, and leave both in place afterwards
    #[arg(long, conflicts_with = "suffix")]
    here: bool,
    #[command(flatten)]
    decisions: DecisionArgs,
}

pub fn run(Args { id, suffix, here, decisions }: Args, project: &Project) -> Result<()> {
    let mut options = options::plain(project)?;
    options.placement.suffix = suffix;
    options.invocation.here = here;
    options.decisions = decisions.into();
    ui::answer_path(&pickup::pickup(project, options, project.tracker.find(&id)?)?)
}
