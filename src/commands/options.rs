//! The pipeline's options for a command.

use std::sync::Arc;

use anyhow::Result;

use crate::agent::Tuning;
use crate::compat::TicketFlow;
use crate::pipeline::{Agents, Options, Verifying};
use crate::project::{Invocation, Project};
use crate::repo::Settings;
use crate::runs::{Budget, Limits, Route, Run};
use crate::specs::Decisions;
use crate::workspace::Placement;

/// The flags that say which model agents use, and what they may spend.
#[derive(Clone, Default)]
pub struct AgentOptions {
    pub tuning: Tuning,
    pub limits: Limits,
}

/// For a command that takes no flags about agents.
pub fn plain(project: &Project) -> Result<Options> {
    for_command(project, AgentOptions::default())
}

/// For a command outside any run. Its limits hold for all the tickets that it works on.
pub fn for_command(project: &Project, AgentOptions { tuning, limits }: AgentOptions) -> Result<Options> {
    let settings = project.settings()?;
    let budget = Arc::new(Budget::for_one_command(limits, &settings));
    Ok(with_defaults(settings, tuning, budget))
}

/// For the tickets of a run, by its plan.
pub fn for_run(run: &Run) -> Options {
    let mut options = with_defaults(run.settings.clone(), run.plan.tuning.clone(), Arc::clone(&run.budget));
    options.invocation.hold = run.plan.hold;
    options.invocation.base = run.plan.base.clone();
    options.invocation.wants_pull_request = run.plan.pr;
    options.invocation.may_publish = run.plan.may_publish;
    options.verifying.repair = run.plan.repair;
    options.placement.elsewhere = !matches!(run.route, Route::Ticket(_));
    if run.plan.use_recommendations {
        options.decisions = Decisions::Recommended;
    }
    options
}

fn with_defaults(settings: Settings, tuning: Tuning, budget: Arc<Budget>) -> Options {
    Options {
        settings,
        invocation: Invocation::default(),
        placement: Placement::default(),
        decisions: Decisions::default(),
        verifying: Verifying::default(),
        agents: Agents { tuning, budget, extension: &TicketFlow, trunk_refusal: Arc::default() },
    }
}
