use anyhow::{Result, bail};
use serde_json::json;

use super::args::Format;
use crate::commands::diff;
use crate::error::Failure;
use crate::project::Project;
use crate::ui;

/// Show a ticket's change: its work so far, uncommitted files included, or else what it landed
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// Show only which files changed, and by how much
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    format: Format,
    /// Further arguments for git diff
    #[arg(last = true, value_name = "GIT-ARGS")]
    pub git_args: Vec<String>,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let (from, to) = diff::range(project, &id)?;
    let repo = &project.repo;
    let diff = repo.git(["diff"]).args(args.stat.then_some("--stat"));
    if args.format.json {
        let patch =
            diff.args(["--no-color", "--no-ext-diff"]).args([&from, &to]).args(&args.git_args).bytes()?;
        let files: Vec<_> =
            repo.changes(&from, &to)?.iter().map(|change| change.path.display().to_string()).collect();
        let (size, patch) = (repo.diff_size(&from, &to)?, String::from_utf8_lossy(&patch));
        return ui::answer_json(
            &json!({"id": id, "from": from, "to": to, "files": files, "size": size, "patch": patch}),
        );
    }
    // With no code, it ended on a signal: the pager was closed early.
    if diff.args([&from, &to]).args(&args.git_args).show()?.code().is_some_and(|code| code > 1 && code != 141)
    {
        bail!(Failure::error("git diff failed").hint("for the plain diff", ["diff", id.as_str()]));
    }
    Ok(())
}
