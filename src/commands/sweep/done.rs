//! `sweep --all`: finding the Done tickets whose checks no longer pass.

use std::collections::BTreeMap;

use anyhow::Result;

use super::finding::{Finding, Regression, Swept};
use crate::exec::Task;
use crate::guard::audit::Scope;
use crate::ledger::EarlierCheck;
use crate::pipeline::{self, Options};
use crate::project::Project;
use crate::proof::{self, CachePolicy, CommandResult};
use crate::ticket::{State, Ticket};

#[derive(Default)]
pub struct Rechecked {
    pub tickets: Vec<Swept>,
    /// How the recipe fails on trunk, if it does.
    pub recipe_failure: Option<CommandResult>,
}

/// A ticket with its checks, each after its criterion's id.
type WithChecks = (Ticket, Vec<(String, Task)>);

/// Runs the checks of all Done tickets, each on the branch that it landed on.
pub fn recheck(project: &Project, options: &Options) -> Result<Rechecked> {
    project.actor.must_be_person("sweep")?;
    let mut by_branch: BTreeMap<String, Vec<WithChecks>> = BTreeMap::new();
    let tickets = project.tracker.all()?;
    let retired = pipeline::earlier_checks::retired(project, &tickets)?;
    for ticket in tickets.into_iter().filter(|ticket| ticket.state == State::Done) {
        let checks = checks_of(project, &ticket, &retired)?;
        let branch = project.state(&ticket.id)?.target(&options.settings.trunk).branch;
        if !checks.is_empty() {
            by_branch.entry(branch).or_default().push((ticket, checks));
        }
    }
    let mut all = Rechecked::default();
    for done in by_branch.into_values() {
        let Rechecked { tickets, recipe_failure } = recheck_on_one_branch(project, options, done)?;
        all.tickets.extend(tickets);
        all.recipe_failure = all.recipe_failure.or(recipe_failure);
    }
    Ok(all)
}

/// In one checkout, and each command once.
fn recheck_on_one_branch(project: &Project, options: &Options, done: Vec<WithChecks>) -> Result<Rechecked> {
    let tasks: Vec<_> = done.iter().flat_map(|(_, checks)| checks).map(|(_, task)| task.clone()).collect();
    // The audit and the commands' environment need a ticket's name; any will do.
    let mut locked = pipeline::lock(project, options, &done[0].0.id)?;
    let trunk = locked.target_tip()?;
    let results = locked.watched(Scope::Repository, "the sweep", |_, runner| {
        proof::with_verifier(runner, CachePolicy::Normal, &*options.agents.budget, |verifier| {
            Ok(proof::run_on_trunk(verifier, &trunk, &tasks)?.results)
        })
    })?;

    let mut results = results.into_iter();
    let recipe_failure = results.next().filter(|recipe| !recipe.passed());
    let mut tickets = Vec::new();
    for (Ticket { id, title, .. }, checks) in done {
        let mut criteria = Vec::new();
        for ((id, task), result) in checks.into_iter().zip(results.by_ref()) {
            if let Some(why) = result.problem() {
                criteria.push(Regression { id, why, command: task.command });
            }
        }
        let result = if criteria.is_empty() { Finding::Holds } else { Finding::Regressed { criteria } };
        tickets.push(Swept { id, title, result });
    }
    Ok(Rechecked { tickets, recipe_failure })
}

/// Each criterion's id with the person's check, or else with the agent's check that ran at the landing.
/// Those that are `retired` are left out.
pub fn checks_of(
    project: &Project,
    ticket: &Ticket,
    retired: &[EarlierCheck],
) -> Result<Vec<(String, Task)>> {
    let judged = project.state(&ticket.id)?.landed.map(|landed| landed.evidence.criteria).unwrap_or_default();
    let mut checks = Vec::new();
    for criterion in &ticket.criteria {
        let ran = judged
            .iter()
            .find(|judged| judged.criterion.id == criterion.id)
            .and_then(|judged| judged.ran.clone());
        let agents = ran.filter(|ran| !ran.ran_no_tests).map(|ran| ran.command);
        let counts =
            |command: &String| !retired.iter().any(|old| old.ticket == ticket.id && old.command == *command);
        if let Some(command) = criterion.check.clone().or(agents).filter(counts) {
            checks.push((criterion.id.clone(), Task::check(criterion, command)));
        }
    }
    Ok(checks)
}
