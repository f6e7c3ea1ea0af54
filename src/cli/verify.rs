use anyhow::{Result, bail};

use super::args::Format;
use crate::error::{Failure, Hint};
use crate::flow::{self, Project, Verified};
use crate::ticket::State;
use crate::ui;

/// Run the recipe and the checks on a ticket merged with trunk, and land nothing
///
/// Exits with 1 if the ticket would not land.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// Run them even if this tree has a result; after an earlier failure, a pass earns only Testing
    #[arg(long)]
    rerun: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let verified = flow::verify(project, &id, args.rerun)?;
    if args.format.json {
        ui::answer_json(&verified)?;
    }
    match verified {
        Verified::Green(_) if args.format.json => {}
        Verified::Green(green) => {
            let evidence = &green.evidence;
            let described = ui::evidence::describe(evidence, evidence.earns() == State::Testing)?;
            ui::answer(format!("{id} would land as {} ({})\n{described}", evidence.earns(), evidence.size))?;
            if project.actor.is_person() {
                ui::hint(&Hint::tf("to land it", ["finish", id.as_str()]));
            }
        }
        Verified::Red(fault) | Verified::TrunkRed(fault) => bail!(
            Failure::limit(format!("{id} would not land: {}", fault.summary))
                .details(fault.for_people())
                .hint("put it right, commit, and run", ["verify", id.as_str()])
        ),
    }
    Ok(())
}
