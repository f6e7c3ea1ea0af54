//! The first experiment: the recipe and the checks on the tree that would land.

use anyhow::Result;

use super::cache::{CachePolicy, Purpose};
use super::flakes::{self, Settled};
use super::missing_setup;
use super::result::CommandResult;
use super::session::{Opened, Session};
use super::trial::Tested;
use super::verifier::{Change, Verifier};
use crate::exec::{Reuse, Role, Task};
use crate::ledger::{Candidate, Flake};
use crate::repo::Oid;
use crate::text;

/// The commands to run on a merge, in this order.
pub struct Commands<'a> {
    pub recipe: Task,
    pub persons_checks: Vec<Task>,
    /// These run last, so that they cannot prepare the ground for a person's.
    pub agents_checks: Vec<Task>,
    /// A failure of the recipe is the ticket's even if trunk shares it.
    pub must_turn_trunk_green: bool,
    /// Called when a command has failed, before it is run again. An error ends the verification.
    pub on_failure: Option<&'a dyn Fn() -> Result<()>>,
}

impl Commands<'_> {
    fn all(&self) -> Vec<Task> {
        [std::slice::from_ref(&self.recipe), &self.persons_checks, &self.agents_checks].concat()
    }
}

/// Commands that ran on one tree.
pub struct Results {
    /// The recipe's comes first.
    pub results: Vec<CommandResult>,
    pub flakes: Vec<Flake>,
}

pub enum After {
    /// The recipe's result comes first.
    AllPass(Vec<CommandResult>),
    Stopped(Tested),
}

/// `code` stands for the merge's files, apart from any that git tf writes. Failures are remembered for it.
pub fn run(
    verifier: Verifier,
    candidate: &Candidate,
    code: &Oid,
    change: &Change,
    commands: &Commands,
) -> Result<After> {
    let host = verifier.host();
    let tasks = commands.all();
    let failures = verifier.cache(code, Purpose::After);
    let passes = verifier.cache(&candidate.tree, Purpose::After);

    let mut has_failed = false;
    for task in &tasks {
        let Some(mut failure) = failures.failure(task)? else { continue };
        if !verifier.policy.retries_failures() {
            failure.task = task.labelled("(remembered from an earlier run on this tree)");
            return Ok(After::Stopped(Tested::Failed(failure)));
        }
        has_failed = true;
    }
    if !has_failed
        && verifier.policy != CachePolicy::Rerun
        && let Some(results) = passes.passes(&tasks)?
    {
        host.reporter.done("The recipe and checks have already passed on this very tree");
        return Ok(After::AllPass(results));
    }

    let mut session = match Session::open(verifier, &candidate.merge, &candidate.trunk)? {
        Opened::Ready(session) => session,
        Opened::SetupFails(setup) => return Ok(After::Stopped(Tested::BreaksSetup(setup))),
    };
    let mut results: Vec<CommandResult> = Vec::new();
    for task in &tasks {
        if results.iter().any(|result| result.task.command == task.command) {
            continue;
        }
        let earlier = failures.failure(task)?;
        let had_failed = earlier.is_some();
        let first = match earlier {
            Some(failure) => failure,
            None => session.run(task)?,
        };
        if let Some(on_failure) = commands.on_failure.filter(|_| !first.passed()) {
            verifier.idle_during(on_failure)?;
        }
        let Settled { mut result, flaked } = flakes::settle(&mut session, task, Some(first))?;
        if let Some(failure) = flaked {
            flakes::record(verifier, &failure, change)?;
        } else if result.passed() && result.is_quick() && commands.agents_checks.contains(task) {
            result = run_again(&mut session, result)?;
        }
        if !result.passed() {
            if task.role == Role::Recipe
                && !commands.must_turn_trunk_green
                && let Some(on_trunk) = failure_on_trunk(verifier, &result, &candidate.trunk)?
            {
                // It may be the machine's, so it is not remembered.
                return Ok(After::Stopped(Tested::TrunkFails(on_trunk)));
            }
            missing_setup::refuse_if_a_new_dependency_is_not_installed(host, change, &result)?;
            failures.remember(&result)?;
            return Ok(After::Stopped(Tested::Failed(result)));
        }
        host.reporter.done(text::capitalized(&result.summary()));
        passes.remember(&result)?;
        if had_failed {
            failures.remember(&result)?;
        }
        results.push(result);
    }
    Ok(After::AllPass(results))
}

/// Runs the checks without the recipe. None unless all pass, which may only mean that one needs what the recipe builds.
pub fn run_checks_alone(
    verifier: Verifier,
    candidate: &Candidate,
    code: &Oid,
    change: &Change,
    commands: &Commands,
) -> Result<Option<Vec<CommandResult>>> {
    let tasks = commands.all();
    for task in &tasks {
        if verifier.cache(code, Purpose::After).failure(task)?.is_some() {
            return Ok(None);
        }
    }
    let mut results: Vec<CommandResult> = Vec::new();
    let checks = &tasks[1..];
    if checks.is_empty() {
        return Ok(Some(results));
    }
    let Opened::Ready(mut session) = Session::try_open(verifier, &candidate.merge, Reuse::IfUntouched, &[])?
    else {
        return Ok(None);
    };
    for task in checks {
        if results.iter().any(|result| result.task.command == task.command) {
            continue;
        }
        let result = session.run(task)?;
        if !result.passed() {
            // The full verification must not take a flake for a check that has never failed.
            if result.ran.has_finished() && session.run(task)?.passed() {
                flakes::record(verifier, &result, change)?;
            }
            return Ok(None);
        }
        verifier.host().reporter.done(text::capitalized(&result.summary()));
        results.push(result);
    }
    Ok(Some(results))
}

/// An agent's check must pass twice in a row. Returns the first result if it does.
fn run_again(session: &mut Session, first: CommandResult) -> Result<CommandResult> {
    let task = first.task.labelled("on its second run");
    let mut again = session.run(&task)?;
    if !again.passed() && again.has_overlapped {
        again = session.run_alone(&task)?;
    }
    Ok(if again.passed() { first } else { again })
}

/// How the command of `failure` fails on trunk alone, if it does.
fn failure_on_trunk(
    verifier: Verifier,
    failure: &CommandResult,
    trunk: &Oid,
) -> Result<Option<CommandResult>> {
    let summary = text::capitalized(&failure.summary());
    verifier.host().reporter.done(format!("{summary} on the merge; trying trunk alone"));
    let mut session = Session::open_trunk(verifier, trunk)?;
    let Settled { result, flaked } = flakes::settle(&mut session, &failure.task.labelled("on trunk"), None)?;
    if let Some(flaked) = &flaked {
        flakes::record_on_trunk(verifier, flaked, trunk)?;
    }
    Ok(Some(result).filter(|result| !result.passed()))
}

/// Runs the recipe and then each of `checks` on a commit that has landed, pass or fail.
pub fn run_on_trunk(verifier: Verifier, trunk: &Oid, checks: &[Task]) -> Result<Results> {
    let host = verifier.host();
    let tree = host.repo.tree_of(trunk)?;
    let cache = verifier.cache(&tree, Purpose::Sweep);
    let tasks = [&[Task::recipe(host.settings)?], checks].concat();
    let mut results: Vec<CommandResult> = Vec::new();
    if let Some(passes) = cache.passes(&tasks)? {
        host.reporter.done(format!("The recipe and checks have already passed on {}", trunk.short()));
        results = passes;
    } else {
        let mut session = Session::open_trunk(verifier, trunk)?;
        for task in &tasks {
            if let Some(same) = results.iter().find(|result| result.task.command == task.command) {
                results.push(same.clone().for_task(task));
                continue;
            }
            // An earlier failure may have been an outage, so it only counts as the first run.
            let Settled { result, flaked } = flakes::settle(&mut session, task, cache.failure(task)?)?;
            if let Some(failure) = flaked {
                flakes::record_on_trunk(verifier, &failure, trunk)?;
            }
            cache.remember(&result)?;
            results.push(result);
        }
    }
    let mut flakes = verifier.cache(&tree, Purpose::Flakes).flakes()?;
    flakes.retain(|flake| tasks.iter().any(|task| task.command == flake.command));
    Ok(Results { results, flakes })
}
