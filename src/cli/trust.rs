use anyhow::{Result, bail};

use crate::commands::tickets;
use crate::error::Failure;
use crate::project::Project;
use crate::ticket::Ticket;
use crate::{text, ui};

/// Read the checks that came from an import or a shared tracker, and allow them to run here
///
/// A check is a shell command that runs with your rights. Until you allow it, its criterion counts
/// as one in words. If someone changes it later, it needs your yes again.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// Every ticket that has not landed
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Allow them without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    project.actor.must_be_person("trust a check")?;
    let mut tickets =
        if args.all { project.tracker.all()? } else { vec![project.ticket(args.id.as_deref())?] };
    tickets.retain(|ticket| !ticket.untrusted_checks.is_empty() && (!args.all || ticket.state.blocks()));
    let [first, ..] = &tickets[..] else {
        ui::say("No check is waiting for your yes");
        return Ok(());
    };
    let describe =
        |ticket: &Ticket| format!("{}  {}\n{}", ticket.id, ticket.title, ui::trust::checks(ticket));
    ui::answer(tickets.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    let checks = text::count(tickets.iter().map(|ticket| ticket.untrusted_checks.len()).sum(), "check");
    if !args.yes && !ui::trust::asks_and_agrees(&format!("Allow {checks} to run on this machine?"))? {
        let which = if args.all { "--all" } else { first.id.as_str() };
        bail!(
            Failure::needs_person("no check was allowed")
                .hint("to allow what is shown above", ["trust", which, "--yes"])
        );
    }
    tickets.iter().try_for_each(|ticket| tickets::trust(project, ticket))?;
    ui::say(format!("Allowed {checks}"));
    Ok(())
}
