//! The experiment on the code without the change: trunk, plus only the ticket's test code.

use anyhow::Result;

use super::before_tree::{BeforeTrees, before_trees};
use super::cache::Purpose;
use super::commands;
use super::result::{CommandResult, limits_for_broken_code};
use super::session::{Opened, Session};
use super::trial::{BeforeRun, TriedCriterion};
use super::verifier::{Change, Verifier};
use crate::exec::Task;
use crate::ledger::{Before, Exit};
use crate::text;

const LABEL: &str = "without the change";
const SETUP_LINES_SHOWN: usize = 10;

/// Fills in `before` for each criterion that has a check. `passes` are the merge's. `recipe` is None if the checks
/// have passed without it.
pub fn run(
    verifier: Verifier,
    change: &Change,
    recipe: Option<&Task>,
    passes: &[CommandResult],
    criteria: &mut [TriedCriterion],
) -> Result<()> {
    let host = verifier.host();
    let checks = criteria.iter().filter_map(|tried| tried.after.as_ref());
    let scripts: Vec<_> = checks.flat_map(|check| commands::scripts_run_by(&check.task.command)).collect();
    let trees = before_trees(host.repo, change, &scripts)?;
    let changes_only_tests = trees.with_tests == host.repo.tree_of(change.to)?;
    let cache = verifier.cache(&trees.with_tests, Purpose::BeforeChange);

    let mut to_run = Vec::new();
    for tried in criteria {
        let Some(after) = tried.after.clone() else { continue };
        let key =
            format!("{} {}", if tried.has_persons_check() { "person" } else { "agent" }, after.task.command);
        if changes_only_tests {
            tried.before =
                Some(BeforeRun { outcome: Before::Passed, result: Some(after), needs_recipe: false });
        } else if let Some(known) = cache.get(&key)? {
            tried.before = Some(known);
        } else {
            to_run.push((tried, after.task.labelled(LABEL), key));
        }
    }
    if to_run.is_empty() {
        return Ok(());
    }

    let Some((mut session, setup)) = open(verifier, &trees, change)? else {
        for (tried, ..) in to_run {
            tried.before = Some(BeforeRun { outcome: Before::NotSetUp, result: None, needs_recipe: false });
        }
        return Ok(());
    };
    session.limits = limits_for_broken_code(passes, host.settings);
    let mut unrun_recipe = recipe.map(|recipe| recipe.labelled(LABEL));
    for (tried, task, key) in to_run {
        let first = session.run(&task)?;
        let mut before = if tried.has_persons_check() {
            read(first)
        } else {
            confirm_failure(&mut session, first, &mut unrun_recipe)?
        };
        if setup == Setup::WithoutTests && before.outcome != Before::FailedToBuild {
            before.outcome = Before::NotSetUp;
        }
        before.needs_recipe = before.outcome == Before::Passed && recipe.is_some() && unrun_recipe.is_none();
        host.reporter.done(format!("{} {}", text::capitalized(&task.label), before.outcome));
        if before.outcome != Before::NotSetUp {
            cache.set(&key, &before)?;
        }
        tried.before = Some(before);
    }
    Ok(())
}

/// The tree that the setup command has run on.
#[derive(PartialEq)]
enum Setup {
    WithTests,
    /// What it built lacks the new tests, so a check shows something only if it fails to build them itself.
    WithoutTests,
}

/// A setup command that also compiles fails on tests of code that is not there yet. It then runs without them.
fn open<'a>(
    verifier: Verifier<'a>,
    trees: &BeforeTrees,
    change: &Change,
) -> Result<Option<(Session<'a>, Setup)>> {
    let failure = match Session::open_variant(verifier, &trees.with_tests, change.to)? {
        Opened::Ready(session) => return Ok(Some((*session, Setup::WithTests))),
        Opened::SetupFails(failure) => failure,
    };
    let said = text::last_lines(&failure.output, SETUP_LINES_SHOWN).join("\n    ");
    verifier.host().reporter.done(format!("The setup command fails {LABEL}:\n    {said}"));
    let session =
        Session::open_with_setup_from(verifier, &trees.with_tests, &trees.without_tests, change.to)?;
    Ok(session.map(|session| (session, Setup::WithoutTests)))
}

/// Runs an agent's check again if it failed. It must fail twice, and not merely for want of what the recipe builds.
fn confirm_failure(
    session: &mut Session,
    first: CommandResult,
    unrun_recipe: &mut Option<Task>,
) -> Result<BeforeRun> {
    if outcome_of(&first) != Before::Failed || !first.is_quick() {
        return Ok(read(first));
    }
    let recipe =
        unrun_recipe.take_if(|recipe| !first.signs.failed_tests && recipe.command != first.task.command);
    if let Some(recipe) = &recipe {
        session.run(recipe)?;
    }
    let second = session.run(&first.task)?;
    if outcome_of(&second) == Before::Passed && recipe.is_none() {
        return Ok(BeforeRun { outcome: Before::Unsteady, ..read(first) });
    }
    Ok(read(second))
}

fn read(result: CommandResult) -> BeforeRun {
    BeforeRun { outcome: outcome_of(&result), result: Some(result), needs_recipe: false }
}

fn outcome_of(result: &CommandResult) -> Before {
    match result.ran.exit {
        _ if result.signs.is_not_set_up => Before::NotSetUp,
        Exit::TimedOut | Exit::OutOfMemory => Before::HitLimit,
        Exit::Code(1..) if result.signs.failed_to_build => Before::FailedToBuild,
        _ if result.signs.ran_no_tests => Before::Absent,
        Exit::Code(0) => Before::Passed,
        Exit::Code(_) => Before::Failed,
    }
}
