use std::path::Path;

use anyhow::Result;

use super::args::{AgentArgs, DecisionArgs};
use crate::commands::options;
use crate::commands::spec::{self, Writer};
use crate::error::Hint;
use crate::project::Project;
use crate::{text, ui};

/// Write or edit a ticket's spec, and print its path
///
/// A new spec is made from docs/specs/SPEC-TEMPLATE.md, and opens in git's editor. Pickup adds its
/// criteria to the ticket, and moves it onto the ticket's branch.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// Have the agent read the code and draft it
    #[arg(long)]
    auto: bool,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    decisions: DecisionArgs,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = project.ticket(args.id.as_deref())?;
    let id = ticket.id.as_str();
    let edit =
        |file: &Path| if ui::editor::is_at_hand() { ui::editor::edit(&project.repo, file) } else { Ok(()) };
    let writer = if args.auto { Writer::Agent } else { Writer::Person(&edit) };
    let mut options = options::for_command(project, args.agent.into())?;
    options.decisions = args.decisions.into();
    let (file, spec) = spec::spec(project, &options, &ticket.id, writer)?;
    ui::answer_path(&file)?;
    let criteria = match spec.criteria.len() {
        1 => "1 criterion".into(),
        count => format!("{count} criteria"),
    };
    ui::say(format!("It has {criteria} and {}", text::count(spec.open_decisions().len(), "open decision")));
    ui::hint(&match spec.criteria.is_empty() && ticket.criteria.is_empty() {
        true => Hint::tf("fill it in, or have the agent do so with", ["spec", id, "--auto"]),
        false => Hint::tf("to hand it to the agent", ["flow", id]),
    });
    Ok(())
}
