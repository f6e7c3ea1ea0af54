use anyhow::{Result, bail};
use similar::TextDiff;

use super::args::Format;
use crate::commands::board::Board;
use crate::error::Failure;
use crate::project::Project;
use crate::tracker::import::kanban::FILE;
use crate::ui;

/// Write KANBAN.md, a snapshot of the open tickets
///
/// The lines between its intake markers are kept. Nothing reads the snapshot back.
#[derive(clap::Args)]
pub struct Args {
    /// Print it, and write nothing
    #[arg(long, conflicts_with = "check")]
    stdout: bool,
    /// Write nothing, and exit 1 if the file is out of date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let board = Board::of(project)?;
    let was_current = board.is_current();
    if !(args.stdout || args.check || was_current) {
        board.write(project)?;
    }
    if args.format.json {
        ui::answer_json(
            &serde_json::json!({"path": board.path, "was_current": was_current, "markdown": board.fresh}),
        )?;
    } else if args.stdout {
        ui::answer(&board.fresh)?;
    } else if was_current {
        ui::say(format!("{FILE} is up to date"));
    } else if !args.check {
        ui::say(format!("Wrote {FILE}"));
    }
    if args.check && !was_current {
        let drift = |saved: &String| {
            let diff = TextDiff::from_lines(saved, &board.fresh).unified_diff().context_radius(0).to_string();
            Failure::limit(format!("{FILE} is out of date"))
                .details(diff.lines().filter(|line| !line.starts_with('@')))
        };
        let failure =
            board.saved.as_ref().map_or_else(|| Failure::limit(format!("there is no {FILE}")), drift);
        bail!(failure.hint("to write it", ["board"]));
    }
    Ok(())
}
