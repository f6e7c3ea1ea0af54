use std::path::PathBuf;

use anyhow::{Result, bail};

use super::args::Format;
use crate::commands::tickets;
use crate::error::{Failure, Hint};
use crate::project::Project;
use crate::{issue, text, ui};

/// Bring in tickets from beads, a KANBAN.md, Backlog.md, spec-kit, Ticker or the forge
///
/// All of them are imported, or none. A ticket that is here already is left as it is, so importing
/// twice changes nothing. What could not be carried over is listed.
#[derive(clap::Args)]
pub struct Args {
    /// A JSONL file, a KANBAN.md, a tasks.md, or a .beads, backlog or .tick folder
    #[arg(required_unless_present = "issues")]
    path: Option<PathBuf>,
    /// Take the forge's open issues, or those with this label; a stranger's go to the inbox
    #[arg(long, value_name = "LABEL", num_args = 0..=1, conflicts_with = "path")]
    issues: Option<Option<String>>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let Some(path) = &args.path else { return import_issues(&args, project) };
    let outcome = tickets::import(project, path)?;
    if args.format.json {
        ui::answer_json(&outcome)?;
    } else {
        ui::answer(ui::import::summary(&outcome))?;
        ui::import::narrate(&outcome);
    }
    if outcome.has_only_remarks() {
        let failure = Failure::error(format!("no ticket was found in {}", path.display()));
        bail!(failure.hint("when that is put right", ["import", &path.to_string_lossy()]));
    }
    Ok(())
}

fn import_issues(args: &Args, project: &Project) -> Result<()> {
    let outcome = issue::import(project, args.issues.as_ref().and_then(Option::as_deref))?;
    if args.format.json {
        return ui::answer_json(&outcome);
    }
    ui::answer(format!(
        "Imported {}; {} here already",
        text::count(outcome.imported, "ticket"),
        outcome.already_here
    ))?;
    if let Some(first) = outcome.inbox.first() {
        ui::say(format!("In the inbox, for you to read before any agent does: {}", outcome.inbox.len()));
        ui::hint(&Hint::tf("to read one", ["show", first.as_str()]));
        ui::hint(&Hint::tf("to let agents take it", ["move", first.as_str(), "backlog"]));
    }
    Ok(())
}
