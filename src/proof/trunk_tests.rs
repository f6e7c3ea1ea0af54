//! The experiment with trunk's tests, and trunk's way of running them, against the new code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cache::Purpose;
use super::commands;
use super::embedded::{Embedded, Part};
use super::flakes::{self, Settled};
use super::layout::Kind;
use super::result::CommandResult;
use super::scripts::{self, CommitTree, Reached};
use super::session::{Opened, Session};
use super::trial::{TrunkTests, TrunkTestsOutcome};
use super::verifier::{Change, Verifier};
use crate::exec::Task;
use crate::repo::{Edit, FileChange, Overlay, Repo};

/// `passed` is the recipe's result on the merge, and `checks` are a person's.
pub fn run(
    verifier: Verifier,
    change: &Change,
    passed: &CommandResult,
    checks: &[Task],
) -> Result<TrunkTests> {
    let repo = verifier.host().repo;
    let recipe = &passed.task;
    let trunk = CommitTree::new(repo, change.from);
    let Reached { direct: mut scripts, indirect, doubtful } = scripts::reached_by(&recipe.command, &trunk)?;
    let mut checks_to_run = Vec::new();
    for check in checks.iter().filter(|check| !commands::only_reads_text(&check.command)) {
        let reached = scripts::reached_by(&check.command, &trunk)?;
        let own_scripts = &reached.direct | &reached.indirect;
        let has_changed_script = change.files.iter().any(|file| own_scripts.contains(&file.path));
        checks_to_run.push((check, has_changed_script));
        scripts.extend(own_scripts);
    }

    let mut found = TrunkTests::default();
    let (overlay, new_tests) = restored(repo, change, &scripts, &mut found)?;
    if !found.changed.is_empty() {
        let mut tasks = vec![recipe];
        let mut needing_new_tests = Vec::new();
        for (check, has_changed_script) in checks_to_run {
            if !new_tests.iter().any(|path| check.command.contains(&*path.to_string_lossy())) {
                tasks.push(check);
            } else if has_changed_script {
                needing_new_tests.push(check);
            }
        }
        found.outcome = run_on(verifier, change, overlay, &tasks)?;
        if matches!(found.outcome, TrunkTestsOutcome::Pass) && !needing_new_tests.is_empty() {
            let (mut overlay, _) = restored(repo, change, &scripts, &mut TrunkTests::default())?;
            for path in &new_tests {
                overlay.take(change.to, path)?;
            }
            found.outcome = run_on(verifier, change, overlay, &needing_new_tests)?;
        }
    } else if !new_tests.is_empty() && passed.signs.passed_tests {
        // A new test can hide old ones, as `it.only` or a leaked mock does. Any other failure here
        // only shows that the recipe needs the new files.
        let outcome = run_on(verifier, change, overlay, &[recipe])?;
        if matches!(&outcome, TrunkTestsOutcome::Fail(run) if run.signs.failed_tests && !run.signs.failed_to_build)
        {
            found.outcome = outcome;
            found.changed = change.files.clone();
            found.changed.retain(|file| new_tests.contains(&file.path.as_path()));
        }
    }
    // What the recipe reaches further on may be the product, which the checks need as it is now. So only
    // the recipe is run with trunk's versions of that: first of the scripts, then of the doubtful files too.
    for further in [indirect, doubtful] {
        let is_unrestored = |file: &FileChange| {
            further.contains(&file.path) && !found.changed.iter().any(|done| done.path == file.path)
        };
        let needs_run =
            matches!(found.outcome, TrunkTestsOutcome::Pass) && change.files.iter().any(is_unrestored);
        scripts.extend(further);
        if needs_run {
            found = TrunkTests::default();
            let (overlay, _) = restored(repo, change, &scripts, &mut found)?;
            found.outcome = run_on(verifier, change, overlay, &[recipe])?;
        }
    }
    Ok(found)
}

/// Which tests and settings the change touches. Nothing is run.
pub fn touched(repo: &Repo, change: &Change, recipe: &Task) -> Result<TrunkTests> {
    let scripts = scripts::reached_by(&recipe.command, &CommitTree::new(repo, change.from))?.direct;
    let mut found = TrunkTests::default();
    restored(repo, change, &scripts, &mut found)?;
    Ok(found)
}

/// Runs `tasks` up to the first failure. One after the first that finds no test to run has not failed.
fn run_on(
    verifier: Verifier,
    change: &Change,
    overlay: Overlay,
    tasks: &[&Task],
) -> Result<TrunkTestsOutcome> {
    let tree = overlay.tree()?;
    let cache = verifier.cache(&tree, Purpose::TrunkTests);
    let key = tasks.iter().map(|task| task.command.as_str()).collect::<Vec<_>>().join("\n");
    match cache.get(&key)? {
        Some(TrunkTestsOutcome::Fail(_)) if verifier.policy.retries_failures() => {}
        Some(known) => return Ok(known),
        None => {}
    }
    let Opened::Ready(mut session) = Session::open_variant(verifier, &tree, change.to)? else {
        return Ok(TrunkTestsOutcome::NotSetUp);
    };
    let mut outcome = TrunkTestsOutcome::Pass;
    for (index, task) in tasks.iter().enumerate() {
        let task = task.labelled("with trunk's tests");
        let Settled { result, flaked } = flakes::settle(&mut session, &task, None)?;
        if let Some(failure) = flaked {
            flakes::record(verifier, &failure, change)?;
        }
        let is_check_of_a_new_test = index > 0 && result.signs.ran_no_tests;
        if !result.passed() && !is_check_of_a_new_test {
            outcome = TrunkTestsOutcome::Fail(Box::new(result));
            break;
        }
    }
    if matches!(outcome, TrunkTestsOutcome::Pass) {
        verifier.host().reporter.done("Trunk's own tests pass too");
    }
    if !matches!(&outcome, TrunkTestsOutcome::Fail(failure) if !failure.ran.has_finished()) {
        cache.set(&key, &outcome)?;
    }
    Ok(outcome)
}

/// The new code with trunk's tests, and the new test files that were left out of it.
fn restored<'c>(
    repo: &'c Repo,
    change: &'c Change,
    scripts: &BTreeSet<PathBuf>,
    found: &mut TrunkTests,
) -> Result<(Overlay<'c>, Vec<&'c Path>)> {
    let mut overlay = Overlay::on(repo, change.to)?;
    let mut new_tests = Vec::new();
    for file @ FileChange { path, edit } in &change.files {
        let is_new = *edit == Edit::Added;
        match change.layout.kind(path) {
            Kind::LintSettings => found.lint_settings.push(path.clone()),
            // A new conftest.py can skip the tests around it.
            Kind::Test if is_new && !path.ends_with("conftest.py") => {
                overlay.take(change.from, path)?;
                new_tests.push(path.as_path());
            }
            kind if kind != Kind::Other || !is_new && scripts.contains(path) => {
                overlay.take(change.from, path)?;
                found.changed.push(file.clone());
            }
            _ => {
                let Some(embedded) = Embedded::of(path).filter(|_| !is_new) else { continue };
                let (old, new) = (repo.read_text(change.from, path)?, repo.read_text(change.to, path)?);
                found
                    .lint_settings
                    .extend(embedded.graft(Part::LintSettings, &new, &old).map(|_| path.clone()));
                let had_any = embedded != Embedded::Rust || embedded.has_tests(&old);
                if let Some(grafted) = embedded.graft(Part::Yardstick, &new, &old).filter(|_| had_any) {
                    overlay.write(path, &grafted)?;
                    found.changed.push(file.clone());
                }
            }
        }
    }
    Ok((overlay, new_tests))
}
