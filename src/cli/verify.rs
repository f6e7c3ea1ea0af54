use std::path::PathBuf;

use anyhow::{Result, bail};

use super::args::{Format, read_verdict};
use crate::commands::{options, verify};
use crate::error::{Failure, Hint};
use crate::pipeline::verification::Verified;
use crate::project::Project;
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
    let answer = args.verdict.as_deref().map(|file| read_verdict(file, &id)).transpose()?;
    let mut options = options::plain(project)?;
    options.verifying.rerun = args.rerun;
    options.invocation.verdict_file = args.verdict.and_then(|file| file.canonicalize().ok());
    let verified = verify::verify(project, options, &id, answer)?;
    if args.format.json {
        ui::answer_json(&verified)?;
    }
    match verified {
        Verified::Green(_) | Verified::Unreviewed(_) if args.format.json => {}
        Verified::Green(merge) | Verified::Unreviewed(merge) => {
            let evidence = &merge.evidence;
            let described = ui::evidence::describe(evidence, evidence.earns() == State::Testing)?;
            ui::answer(format!("{id} would land as {} ({})\n{described}", evidence.earns(), evidence.size))?;
            if project.actor.is_person() {
                let by_pull = project.state(&id)?.issue.map(|issue| issue.hint("to go on", &[]));
                ui::hint(&by_pull.unwrap_or_else(|| Hint::tf("to land it", ["finish", id.as_str()])));
            }
        }
        Verified::Red(why) | Verified::TrunkRed(why) => bail!(
            Failure::limit(format!("{id} would not land: {}", why.summary))
                .details(why.for_people())
                .hint("put it right, commit, and run", ["verify", id.as_str()])
        ),
    }
    Ok(())
}
