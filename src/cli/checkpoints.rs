use anyhow::Result;

use super::args::{self, Format};
use crate::commands::checkpoints::{Checkpoint, checkpoints};
use crate::project::Project;
use crate::{text, ui};

/// List the steps of runs, newest first; resume takes any of them
#[derive(clap::Args)]
pub struct Args {
    /// Only the runs of this epic
    epic: Option<String>,
    /// How many to list
    #[arg(short = 'n', long, value_name = "N", default_value = "40")]
    max_count: usize,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let epic = args::ids(project, args.epic.as_slice())?.pop();
    let all =
        checkpoints(project, epic.as_ref(), args.max_count, |event| ui::journal::describe(event).is_some())?;
    if args.format.json {
        return ui::answer_json(&all);
    } else if all.is_empty() {
        ui::say("There are no checkpoints");
        return Ok(());
    }
    let line = |Checkpoint {
                    id, timestamp, ticket, iteration, total_cost, completed_tasks, event, ..
                }: &Checkpoint| {
        let (step, _) = ui::journal::describe(event).unwrap_or_default();
        let totals =
            format!("{iteration} calls, {}, {} landed", text::dollars(*total_cost), completed_tasks.len());
        format!("{id:7} {}  {totals}  {ticket}  {}", text::local_time(*timestamp), text::shorten(&step, 50))
    };
    ui::answer(all.iter().map(line).collect::<Vec<_>>().join("\n"))
}
