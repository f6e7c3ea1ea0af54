use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::args::{Format, read_verdict};
use crate::commands::{options, verify};
use crate::error::{Failure, Hint, Kind};
use crate::ledger::Ran;
use crate::pipeline::first_green;
use crate::pipeline::verification::Verified;
use crate::project::Project;
use crate::proof::{Cause, Health};
use crate::repo::Oid;
use crate::ticket::State;
use crate::ui;

/// Run the recipe and the checks on a ticket merged with trunk, and land nothing
///
/// Exits with 1 if the ticket would not land, or with --trunk if no agent could start.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// The answer that an agent would give ('-' for stdin), so that its checks are tried too
    #[arg(long, value_name = "FILE")]
    pub verdict: Option<PathBuf>,
    /// The file lies in a sandbox, which has sent its content.
    #[arg(skip)]
    pub is_verdict_on_stdin: bool,
    /// Run them even if this tree has a result; an earlier failure then counts as a flake
    #[arg(long)]
    rerun: bool,
    /// Run setup and the recipe on trunk instead, and say why a fresh clone differs from your checkout
    #[arg(long, conflicts_with_all = ["id", "verdict", "rerun"])]
    trunk: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    if args.trunk {
        return run_on_trunk(&args.format, project);
    }
    let id = project.ticket(args.id.as_deref())?.id;
    let source =
        args.verdict.as_deref().map(|file| if args.is_verdict_on_stdin { Path::new("-") } else { file });
    let answer = source.map(|file| read_verdict(file, &id)).transpose()?;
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

/// The answer of `verify --trunk --json`.
#[derive(serde::Serialize)]
struct TrunkAnswer<'a> {
    result: &'static str,
    commit: &'a Oid,
    /// The recipe, or the setup command if that failed.
    ran: &'a Ran,
    causes: &'a [Cause],
}

fn run_on_trunk(format: &Format, project: &Project) -> Result<()> {
    let options = options::plain(project)?;
    let report = verify::verify_trunk(project, &options)?;
    let trunk = &options.settings.trunk;
    let (result, ran) = match &report.health {
        Health::Green(recipe) => ("green", &recipe.ran),
        Health::NoTestsYet(recipe) => ("no-tests", &recipe.ran),
        Health::Red(recipe) => ("red", &recipe.ran),
        Health::SetupFails(setup) => ("setup-fails", &setup.ran),
        Health::TestsAnotherCopy(recipe, _) => ("another-copy", &recipe.ran),
    };
    if format.json {
        ui::answer_json(&TrunkAnswer { result, commit: &report.commit, ran, causes: &report.causes })?;
    }
    if let Some(failure) = first_green::refusal(&report, trunk) {
        bail!(Failure { kind: Kind::Limit, ..failure }.then(Hint::tf("to try again", ["verify", "--trunk"])));
    }
    for warning in first_green::warnings(&report) {
        project.reporter.warn(warning);
    }
    match report.health {
        _ if format.json => Ok(()),
        Health::NoTestsYet(_) => {
            ui::answer(format!("{trunk} has no tests yet, so agents start although the recipe {ran}"))
        }
        _ => ui::answer(format!("{trunk} is green in a fresh clone: the recipe {ran}")),
    }
}
