use anyhow::Result;

use crate::setup::detox::{DetoxOptions, detox};
use crate::ui;

/// Take back bd's rule against an agent's own memory files
///
/// `bd init` tells agents not to use MEMORY.md. This removes that rule from CLAUDE.md and AGENTS.md
/// and says that both kinds of memory are welcome. It also writes .beads/PRIME.md, which replaces
/// what `bd prime` prints. Nothing is committed.
#[derive(clap::Args)]
pub struct Args {
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove bd's whole block, and delete AGENTS.md if bd wrote all of it
    #[arg(long)]
    skip_agents: bool,
    /// Write no .beads/PRIME.md
    #[arg(long)]
    no_prime: bool,
}

pub fn run(Args { dry_run, skip_agents, no_prime }: Args) -> Result<()> {
    let changes = detox(&DetoxOptions { dry_run, skip_agents, no_prime })?;
    if changes.is_empty() {
        ui::say("There is nothing to change");
        return Ok(());
    }
    ui::answer(changes.join("\n"))?;
    ui::say(match dry_run {
        true => "Nothing was changed; run it without --dry-run to apply this",
        false => "Done; nothing is committed",
    });
    Ok(())
}
