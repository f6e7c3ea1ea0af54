//! The first experiment: the recipe and the checks on the tree that would land.

use anyhow::Result;

use super::cache::{CachePolicy, Purpose};
use super::result::CommandResult;
use super::session::{Opened, Session};
use super::trial::Tested;
use super::verifier::Verifier;
use crate::exec::{Role, Task};
use crate::ledger::Candidate;
use crate::repo::Oid;
use crate::text;

/// The commands to run on a merge, in this order.
pub struct Commands {
    pub recipe: Task,
    pub persons_checks: Vec<Task>,
    /// These run last, so that they cannot prepare the ground for a person's.
    pub agents_checks: Vec<Task>,
}

impl Commands {
    fn all(&self) -> Vec<Task> {
        [std::slice::from_ref(&self.recipe), &self.persons_checks, &self.agents_checks].concat()
    }
}

pub enum After {
    /// The recipe's result comes first.
    AllPass {
        results: Vec<CommandResult>,
        doubts: Vec<String>,
    },
    Stopped(Tested),
}

/// `code` stands for the merge's files, apart from any that git tf writes. Failures are remembered for it.
pub fn run(verifier: Verifier, candidate: &Candidate, code: &Oid, commands: &Commands) -> Result<After> {
    let tasks = commands.all();
    let mut doubts = Vec::new();
    if let Some(failure) = verifier.cache(code, Purpose::After).failure(&tasks)? {
        if verifier.policy != CachePolicy::Rerun {
            return Ok(After::Stopped(Tested::Failed(failure)));
        }
        doubts.push(format!("{} failed earlier on this same tree", failure.task.label));
    }
    let cache = verifier.cache(&candidate.tree, Purpose::After);
    let reporter = verifier.host().reporter;
    if verifier.policy != CachePolicy::Rerun
        && let Some(results) = cache.passes(&tasks)?
    {
        reporter.done("The recipe and checks have already passed on this very tree");
        return Ok(After::AllPass { results, doubts });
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
        let mut result = session.run(task)?;
        if result.passed() && result.is_quick() && commands.agents_checks.contains(task) {
            let again = session.run(&task.labelled("on its second run"))?;
            if !again.passed() {
                result = again;
            }
        }
        if !result.passed() {
            drop(session);
            return Ok(After::Stopped(blame(verifier, result, &candidate.trunk, code)?));
        }
        reporter.done(text::capitalized(&result.summary()));
        cache.remember(&result)?;
        results.push(result);
    }
    Ok(After::AllPass { results, doubts })
}

/// Finds out whose a failure is. One that trunk shares may be the machine's, so it is not remembered.
fn blame(verifier: Verifier, failure: CommandResult, trunk: &Oid, code: &Oid) -> Result<Tested> {
    if failure.task.role == Role::Recipe {
        let summary = text::capitalized(&failure.summary());
        verifier.host().reporter.done(format!("{summary} on the merge; trying trunk alone"));
        let on_trunk = Session::open_trunk(verifier, trunk)?.run(&failure.task.labelled("on trunk"))?;
        if !on_trunk.passed() {
            return Ok(Tested::TrunkFails(on_trunk));
        }
    }
    verifier.cache(code, Purpose::After).remember(&failure)?;
    Ok(Tested::Failed(failure))
}

/// The results of the recipe and then of each of `checks` on a commit that has landed, pass or fail.
pub fn run_on_trunk(verifier: Verifier, trunk: &Oid, checks: &[Task]) -> Result<Vec<CommandResult>> {
    let host = verifier.host();
    let tree = host.repo.tree_of(trunk)?;
    let cache = verifier.cache(&tree, Purpose::Sweep);
    let tasks = [&[Task::recipe(host.settings)?], checks].concat();
    if let Some(passes) = cache.passes(&tasks)? {
        return Ok(passes);
    }
    let mut session = Session::open_trunk(verifier, trunk)?;
    let mut results: Vec<CommandResult> = Vec::new();
    for task in &tasks {
        let same_command = results.iter().find(|result| result.task.command == task.command).cloned();
        // Red is not retried into green here either.
        let result = match same_command.or(cache.failure(std::slice::from_ref(task))?) {
            Some(known) => known,
            None => session.run(task)?,
        };
        cache.remember(&result)?;
        results.push(result);
    }
    Ok(results)
}
