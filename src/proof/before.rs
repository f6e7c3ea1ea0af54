//! Running the checks on the code without the change: trunk, plus only the ticket's test code.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::embedded::{Embedded, Part, rust};
use super::layout::Kind;
use super::memory::Purpose;
use super::session::Session;
use super::task::Bounds;
use super::{Change, Finished, Task, Tried, Verifier, commands};
use crate::ledger::{Before, Exit};
use crate::repo::{Edit, FileChange, Oid, Overlay};
use crate::text;

impl Verifier<'_> {
    /// Fills in `before` for each criterion that has a check. Returns whether the change has test code.
    pub(super) fn run_before(
        &self,
        change: &Change,
        recipe: &Finished,
        criteria: &mut [Tried],
    ) -> Result<bool> {
        let afters = || criteria.iter().filter_map(|tried| tried.after.as_ref());
        let scripts: Vec<_> =
            afters().flat_map(|after| commands::scripts_run_by(&after.task.command)).collect();
        let bounds = Bounds::for_broken_code(afters().chain([recipe]), self.settings);
        let tree = self.before_tree(change, &scripts)?;
        let is_only_tests = tree == self.repo.tree_of(change.to)?;
        let mut session = Session::new(self, change.from, &tree, Purpose::Before).within(bounds);
        let mut build = Some(recipe.task.called("without the change"));
        for tried in criteria {
            let Some(after) = &tried.after else { continue };
            let is_agents = tried.criterion.check.is_none();
            let key = format!("{} {}", if is_agents { "agent" } else { "person" }, after.task.command);
            let seen = match session.memory.recall(&key)? {
                _ if is_only_tests => (Before::Passed, after.clone()),
                Some(seen) => seen,
                None => {
                    let task = after.task.called("without the change");
                    let first = session.run(&task)?;
                    let seen = if is_agents {
                        confirm(&mut session, &task, first, &mut build)?
                    } else {
                        (reading(&first), first)
                    };
                    self.reporter.done(format!("{} {}", text::capitalized(&task.label), seen.0));
                    if seen.0 != Before::NotSetUp {
                        session.memory.keep(&key, &seen)?;
                    }
                    seen
                }
            };
            tried.before = Some(seen);
        }
        Ok(tree != self.repo.tree_of(change.from)?)
    }

    /// `scripts` are what the checks run. A new one is test code wherever it lies.
    fn before_tree(&self, change: &Change, scripts: &[PathBuf]) -> Result<Oid> {
        let mut overlay = Overlay::on(self.repo, change.from)?;
        let read = |commit, path: &Path| self.repo.read_text(commit, path);
        let mut partly = Vec::new();
        for FileChange { path, edit } in &change.files {
            if change.layout.kind(path) == Kind::Test || *edit == Edit::Added && scripts.contains(path) {
                overlay.take(change.to, path)?;
            } else if let Some(embedded) = Embedded::of(path).filter(|_| *edit != Edit::Removed) {
                let (old, new) = (read(change.from, path)?, read(change.to, path)?);
                let grafted = embedded.graft(Part::TestCode, &old, &new);
                partly.push((path, embedded, grafted, old, new));
            }
        }
        // The tests of a new Rust module run only if its parent declares it.
        let new_modules = partly.iter().filter(|(_, _, grafted, old, _)| grafted.is_some() && old.is_empty());
        let new_modules: Vec<_> = new_modules.filter_map(|(path, ..)| module_name(path)).collect();
        for (path, embedded, mut grafted, old, new) in partly {
            if embedded == Embedded::Rust && !new_modules.is_empty() {
                let known = rust::declared_modules(&old);
                for name in rust::declared_modules(&new)
                    .iter()
                    .filter(|name| new_modules.contains(name) && !known.contains(name))
                {
                    *grafted.get_or_insert_with(|| old.clone()) += &format!("\n#[cfg(test)]\nmod {name};\n");
                }
            }
            if let Some(grafted) = grafted {
                overlay.write(path, &grafted)?;
                embedded
                    .lock_files()
                    .try_for_each(|name| overlay.take(change.to, &path.with_file_name(name)))?;
            }
        }
        overlay.tree()
    }
}

fn module_name(file: &Path) -> Option<String> {
    let named = if file.ends_with("mod.rs") { file.parent()? } else { file };
    Some(named.file_stem()?.to_str()?.to_owned())
}

/// An agent's check must fail twice, and not merely for want of what the recipe builds.
fn confirm(
    session: &mut Session,
    task: &Task,
    first: Finished,
    build: &mut Option<Task>,
) -> Result<(Before, Finished)> {
    if reading(&first) != Before::Failed || !first.is_quick() {
        return Ok((reading(&first), first));
    }
    let recipe = build.take_if(|recipe| !first.signs.failed_tests && recipe.command != task.command);
    recipe.iter().try_for_each(|recipe| session.run(recipe).map(drop))?;
    let second = session.run(task)?;
    Ok(match reading(&second) {
        Before::Passed if recipe.is_none() => (Before::Unsteady, first),
        other => (other, second),
    })
}

fn reading(finished: &Finished) -> Before {
    match finished.ran.exit {
        _ if finished.task.is_setup() || finished.signs.is_not_set_up => Before::NotSetUp,
        Exit::TimedOut | Exit::OutOfMemory => Before::HitLimit,
        Exit::Code(1..) if finished.signs.failed_to_build => Before::FailedToBuild,
        _ if finished.signs.ran_no_tests => Before::Absent,
        Exit::Code(0) => Before::Passed,
        Exit::Code(_) => Before::Failed,
    }
}
