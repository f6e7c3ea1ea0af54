use anyhow::Result;

use crate::error::Hint;
use crate::setup::discover::{Conventions, FILE};
use crate::ui;

/// Write .claude/rules/project-conventions.md from what the repository shows
///
/// It names the stack, the commands to build, test and lint, how files are named, where tests are,
/// and what the project's documents forbid. Claude Code reads it in every session.
#[derive(clap::Args)]
pub struct Args {
    /// Print it, and write nothing
    #[arg(long)]
    stdout: bool,
    /// Replace the file if it exists
    #[arg(long, conflicts_with = "stdout")]
    force: bool,
}

pub fn run(args: Args) -> Result<()> {
    let conventions = Conventions::discover()?;
    if args.stdout {
        return ui::answer(&conventions.markdown);
    }
    conventions.write(args.force)?;
    ui::say(format!("Wrote {FILE}"));
    ui::hint(&Hint::git("read it, and commit it so that worktrees have it", ["add", FILE]));
    Ok(())
}
