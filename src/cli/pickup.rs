use anyhow::Result;

use super::args::Place;
use crate::flow::{self, Options, Project};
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
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let options = Options { placement: args.place.into(), ..Options::default() };
    ui::answer_path(&flow::pickup(project, &project.tracker.find(&args.id)?.id, options)?)
}
