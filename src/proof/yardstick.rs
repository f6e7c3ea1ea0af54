//! Running trunk's tests, and trunk's way of running them, against the new code.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::embedded::{Embedded, Part};
use super::layout::Kind;
use super::memory::Purpose;
use super::session::Session;
use super::{Change, Finished, Task, Verifier, commands};
use crate::repo::{Edit, FileChange, Overlay};

/// What a ticket did to the means by which it is judged.
#[derive(Default)]
pub struct Yardstick {
    /// Existing tests, and files that steer the run.
    pub changed: Vec<FileChange>,
    pub lint_settings: Vec<PathBuf>,
    /// How trunk's versions fail with the new code.
    pub failure: Option<Finished>,
}

impl Yardstick {
    /// How trunk's versions fail, if no test among them does. That is for the reviewer to judge.
    pub fn excuse(&self) -> Option<&'static str> {
        let signs = self.failure.as_ref()?.signs;
        match (signs.failed_tests, signs.failed_to_build) {
            (true, _) => None,
            (false, true) => Some("no longer build"),
            (false, false) => signs.coverage_too_low.then_some("no longer reach the required coverage"),
        }
    }

    pub fn is_broken(&self) -> bool {
        self.failure.is_some() && self.excuse().is_none()
    }

    /// Such as "removed tests/rain.rs".
    pub fn edits(&self) -> Vec<String> {
        self.changed.iter().map(|FileChange { path, edit }| format!("{edit} {}", path.display())).collect()
    }
}

impl Verifier<'_> {
    /// `checks` are a person's.
    pub(super) fn run_yardstick(
        &self,
        change: &Change,
        passed: &Finished,
        checks: &[Task],
    ) -> Result<Yardstick> {
        let recipe = &passed.task;
        let mut scripts = commands::scripts_run_by(&recipe.command);
        let indirect = self.scripts_behind(change, &scripts)?;
        let checks: Vec<_> =
            checks.iter().filter(|check| !commands::only_reads_text(&check.command)).collect();
        scripts.extend(checks.iter().flat_map(|check| commands::scripts_run_by(&check.command)));

        let mut yardstick = Yardstick::default();
        let (overlay, new_tests) = self.restored(change, &scripts, &mut yardstick)?;
        if !yardstick.changed.is_empty() {
            let names_new_test =
                |check: &&Task| new_tests.iter().any(|path| check.command.contains(&*path.to_string_lossy()));
            let tasks: Vec<_> = [recipe]
                .into_iter()
                .chain(checks.into_iter().filter(|check| !names_new_test(check)))
                .collect();
            yardstick.failure = self.failure_on(change, overlay, &tasks)?;
        } else if !new_tests.is_empty() && passed.signs.passed_tests {
            // A new test can hide old ones, as `it.only` or a leaked mock does. Any other failure here
            // only shows that the recipe needs the new files.
            yardstick.failure = self
                .failure_on(change, overlay, &[recipe])?
                .filter(|failure| failure.signs.failed_tests && !failure.signs.failed_to_build);
            if yardstick.failure.is_some() {
                yardstick.changed = change
                    .files
                    .iter()
                    .filter(|file| new_tests.contains(&file.path.as_path()))
                    .cloned()
                    .collect();
            }
        }
        // A script that the recipe's script runs may be the product, which the checks need as it is now.
        let is_unrestored = |file: &FileChange| {
            indirect.contains(&file.path) && !yardstick.changed.iter().any(|done| done.path == file.path)
        };
        if yardstick.failure.is_none() && change.files.iter().any(is_unrestored) {
            yardstick = Yardstick::default();
            let (overlay, _) = self.restored(change, &[scripts, indirect].concat(), &mut yardstick)?;
            yardstick.failure = self.failure_on(change, overlay, &[recipe])?;
        }
        Ok(yardstick)
    }

    fn failure_on(&self, change: &Change, overlay: Overlay, tasks: &[&Task]) -> Result<Option<Finished>> {
        let tasks: Vec<_> = tasks.iter().map(|task| task.called("with trunk's tests")).collect();
        // A check of a test that the ticket adds has nothing to run here.
        let counts = |failure: &Finished| failure.task == tasks[0] || !failure.signs.ran_no_tests;
        let failure = Session::new(self, change.to, &overlay.tree()?, Purpose::Yardstick)
            .first_failure(&tasks, counts)?;
        if failure.is_none() {
            self.reporter.done("Trunk's own tests pass too");
        }
        Ok(failure)
    }

    /// The new code with trunk's yardstick, and the new test files that were left out of it.
    fn restored<'c>(
        &'c self,
        change: &'c Change,
        scripts: &[PathBuf],
        found: &mut Yardstick,
    ) -> Result<(Overlay<'c>, Vec<&'c Path>)> {
        let mut overlay = Overlay::on(self.repo, change.to)?;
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
                    let (old, new) =
                        (self.repo.read_text(change.from, path)?, self.repo.read_text(change.to, path)?);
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

    /// The shell scripts that trunk's `scripts`, Makefile or package.json run, at any depth.
    fn scripts_behind(&self, change: &Change, scripts: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut found: Vec<PathBuf> = Vec::new();
        let mut unread = scripts.to_vec();
        while let Some(script) = unread.pop() {
            let file = match script.to_str() {
                Some("make") => "Makefile".into(),
                Some("just") => "justfile".into(),
                Some("npm" | "pnpm" | "yarn") => "package.json".into(),
                _ => script,
            };
            if !file.components().all(|part| matches!(part, std::path::Component::Normal(_))) {
                continue;
            }
            let lines = self
                .repo
                .read_text(change.from, file)?
                .replace("\": \"", "\n")
                .replace("\",", "\n")
                .replace("\t@", "\n");
            for script in commands::scripts_run_by(&lines) {
                if script.extension().is_some_and(|end| end == "sh") && !found.contains(&script) {
                    found.push(script.clone());
                    unread.push(script);
                }
            }
        }
        Ok(found)
    }
}
