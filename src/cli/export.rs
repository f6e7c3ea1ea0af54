use anyhow::Result;

use crate::project::Project;
use crate::repo::Redactor;
use crate::{text, tracker, ui};

/// Print all tickets and knowledge as beads JSONL
///
/// Both `git tf import` and `bd import` read it. Values from your local files, such as .env, are
/// redacted.
#[derive(clap::Args)]
pub struct Args {
    /// Changes nothing: each line is JSON anyway
    #[arg(long)]
    json: bool,
}

pub fn run(_: Args, project: &Project) -> Result<()> {
    let redactor = Redactor::for_repo(&project.repo)?;
    let mut redacted = 0;
    tracker::export(project.tracker.as_ref(), |mut record| {
        redacted += redactor.json(&mut record);
        ui::answer_json(&record)
    })?;
    if redacted > 0 {
        ui::warn(&format!("values from your local files are redacted in {}", text::count(redacted, "field")));
    }
    Ok(())
}
