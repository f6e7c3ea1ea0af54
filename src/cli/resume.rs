use std::process::ExitCode;

use anyhow::Result;

use super::args::AgentArgs;
use super::flow::{Watching, watch};
use crate::commands::checkpoints;
use crate::commands::options::{self, AgentOptions};
use crate::error::Hint;
use crate::project::Project;
use crate::runs::Run;
use crate::ui;

/// Carry on a run, with its options and what it has spent
///
/// Nothing is rolled back: a checkpoint names the run, which goes on from where it is now.
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint, or a run's number [default: the last run that was cut short]
    checkpoint: Option<String>,
    #[command(flatten)]
    pub watching: Watching,
    #[command(flatten)]
    agent: AgentArgs,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode> {
    let Some(record) = checkpoints::run_to_resume(project, args.checkpoint.as_deref())? else {
        ui::say("No run was cut short, so there is nothing to resume");
        ui::hint(&Hint::tf("to see where things stand", ["status"]));
        return Ok(ExitCode::SUCCESS);
    };
    let AgentOptions { tuning, limits } = args.agent.into();
    let run = Run::resume(project, record, limits, tuning)?;
    let mut options = options::for_run(&run);
    options.invocation.may_publish |= args.watching.yes;
    watch(project, &run, &options, None, &args.watching)
}
