use anyhow::{Result, bail};

use super::args::{AgentArgs, Format};
use crate::commands::options;
use crate::commands::sweep::{self, Finding, Rechecked};
use crate::error::Failure;
use crate::project::Project;
use crate::{text, ui};

/// Close the Testing tickets whose criteria can now be shown
///
/// Their checks run on trunk. Where the tests have changed since a ticket landed, the agent looks for
/// ones that show its open criteria, and the reviewer judges those.
#[derive(clap::Args)]
pub struct Args {
    /// Also run the checks of Done tickets, and exit with 1 if any has regressed
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let options = options::for_command(project, args.agent.into())?;
    let Rechecked { tickets: mut swept, recipe_failure } =
        if args.all { sweep::recheck(project, &options)? } else { Rechecked::default() };
    swept.extend(sweep::sweep(project, &options, None, u32::MAX)?);
    let lines: Vec<_> = swept.iter().flat_map(ui::sweep::lines).collect();
    let holding = swept.iter().filter(|swept| matches!(swept.result, Finding::Holds)).count();
    let regressed: Vec<_> =
        swept.iter().filter(|swept| matches!(swept.result, Finding::Regressed { .. })).collect();
    if args.format.json {
        ui::answer_json(&swept)?;
    } else if !lines.is_empty() {
        ui::answer(lines.join("\n"))?;
    }
    if args.all {
        ui::say(format!("The checks of {} still pass", text::count(holding, "Done ticket")));
    } else if swept.is_empty() {
        ui::say("No ticket is in testing");
    }
    if let Some(first) = regressed.first() {
        let failure = Failure::limit(format!("{} regressed", text::count(regressed.len(), "ticket")));
        bail!(failure.hint("to reopen one", ["reject", first.id.as_str(), "It has regressed"]));
    } else if let Some(recipe) = recipe_failure {
        let failure = Failure::limit(format!("on trunk, {}", recipe.summary())).details(recipe.evidence());
        bail!(failure.hint("when trunk is repaired", ["sweep", "--all"]));
    }
    Ok(())
}
