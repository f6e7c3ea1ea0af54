//! The experiment with the checks of Done tickets: none may pass on trunk and fail on the merge.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::cache::Purpose;
use super::flakes::{self, Settled};
use super::result::CommandResult;
use super::session::{Opened, Session};
use super::trial::BrokenCheck;
use super::verifier::{Change, Verifier};
use crate::exec::{Role, Task};
use crate::ledger::EarlierCheck;
use crate::text;

/// No check starts after this long, or after as long as the recipe took if that is more.
const LEAST_TIME: Duration = Duration::from_secs(60);

/// `checks` are the most important first, and `passes` are the merge's results so far, the recipe's first.
pub fn run(
    verifier: Verifier,
    change: &Change,
    checks: &[EarlierCheck],
    passes: &[CommandResult],
) -> Result<Vec<BrokenCheck>> {
    let host = verifier.host();
    let failing = failing_on_merge(verifier, change, checks, passes)?;
    if failing.is_empty() {
        return Ok(Vec::new());
    }
    let mut on_trunk = Session::open_trunk(verifier, change.from)?;
    on_trunk.run(&Task::recipe(host.settings)?.labelled("on trunk"))?;
    let mut broken = Vec::new();
    for failed in failing {
        if on_trunk.run_alone(&failed.result.task.labelled("on trunk"))?.problem().is_none() {
            broken.push(failed);
        }
    }
    Ok(broken)
}

fn failing_on_merge(
    verifier: Verifier,
    change: &Change,
    checks: &[EarlierCheck],
    passes: &[CommandResult],
) -> Result<Vec<BrokenCheck>> {
    let host = verifier.host();
    let tree = host.repo.tree_of(change.to)?;
    let cache = verifier.cache(&tree, Purpose::EarlierChecks);
    let mut to_run = Vec::new();
    for check in checks {
        let is_own = passes.iter().any(|pass| pass.task.command == check.command);
        if !is_own && cache.get::<CommandResult>(&check.command)?.is_none() {
            to_run.push(check);
        }
    }
    if to_run.is_empty() {
        return Ok(Vec::new());
    }
    let Opened::Ready(mut session) = Session::open_variant(verifier, &tree, change.to)? else {
        return Ok(Vec::new());
    };
    let time_limit = Duration::from_secs_f64(passes[0].ran.seconds).max(LEAST_TIME);
    let started = Instant::now();
    let mut unrun_recipe = Some(&passes[0].task);
    let mut failing = Vec::new();
    for (index, check) in to_run.iter().enumerate() {
        if started.elapsed() > time_limit {
            let left = text::count(to_run.len() - index, "older check");
            host.reporter.warn(format!(
                "no time was left for {left} of Done tickets; `git tf sweep --all` runs them all"
            ));
            break;
        }
        let label = format!("the check of {}'s {}", check.ticket, check.criterion);
        let task = Task { role: Role::Check, label, command: check.command.clone() };
        let mut result = session.run(&task)?;
        // It may only lack what the recipe builds.
        if !result.passed()
            && let Some(recipe) = unrun_recipe.take()
        {
            session.run(recipe)?;
            result = session.run(&task)?;
        }
        let Settled { result, flaked } = flakes::settle(&mut session, &task, Some(result))?;
        if let Some(failure) = flaked {
            flakes::record(verifier, &failure, change)?;
        }
        if result.problem().is_none() {
            cache.remember(&result)?;
        } else {
            failing.push(BrokenCheck { check: (*check).clone(), result });
        }
    }
    Ok(failing)
}
