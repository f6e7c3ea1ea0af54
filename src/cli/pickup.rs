use anyhow::Result;

use super::args::DecisionArgs;
use crate::flow::{self, Options, Placement, Project};
use crate::ticket::Type;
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
    let placement = Placement { suffix, here, elsewhere: false };
    let mut options = Options { placement, decisions: decisions.into(), ..Options::default() };
    let ticket = project.tracker.find(&id)?;
    let mut id = ticket.id;
    if ticket.kind != Type::Epic && flow::split(project, &id, options.clone())? {
        let first = project.tracker.ready()?.into_iter().find(|part| part.parent.as_ref() == Some(&id));
        (id, options.decisions) = (first.map_or(id, |part| part.id), options.decisions.for_others());
    }
    ui::answer_path(&flow::pickup(project, &id, options)?)
}
