use std::path::PathBuf;

use anyhow::{Result, bail};

use super::args::{Format, read_verdict};
use crate::error::{Failure, Hint};
use crate::flow::{self, Options, Project, Verified};
use crate::ticket::State;
use crate::ui;

/// Run the recipe and the checks on a ticket merged with trunk, and land nothing
///
/// Exits with 1 if the ticket would not land.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// The answer that an agent would give ('-' for stdin), so that its checks are tried too
    #[arg(long, value_name = "FILE")]
    verdict: Option<PathBuf>,
    /// Run them even if this tree has a result; after an earlier failure, a pass earns only Testing
    #[arg(long)]
    rerun: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let options = Options {
        rerun: args.rerun,
        verdict: args.verdict.as_deref().map(|file| read_verdict(file, &id)).transpose()?,
        verdict_file: args.verdict.and_then(|file| file.canonicalize().ok()),
        ..Options::default()
    };
    let verified = flow::verify(project, &id, options)?;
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
                let by_pull =
                    project.progress(&id)?.course.and_then(|course| course.hint("to go on", "flow"));
                ui::hint(&by_pull.unwrap_or_else(|| Hint::tf("to land it", ["finish", id.as_str()])));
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
