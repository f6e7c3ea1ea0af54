//! Making sure that this tree is what gets tested, where no check went from failing to passing.

use std::path::PathBuf;

use anyhow::Result;

use super::embedded::Embedded;
use super::layout::Kind;
use super::memory::Purpose;
use super::session::Session;
use super::task::Bounds;
use super::{Change, Finished, Verifier};
use crate::repo::{Edit, FileChange, Overlay};

/// No language parses it.
const NONSENSE: &str = ")]} garbled by git tf\n";

impl Verifier<'_> {
    /// Whether all of the `passed` commands still pass with the source among `files` garbled.
    pub(super) fn is_blind(
        &self,
        change: &Change,
        files: &[FileChange],
        passed: &[&Finished],
    ) -> Result<bool> {
        let mut overlay = Overlay::on(self.repo, change.to)?;
        self.source_among(change, files)?.iter().try_for_each(|path| overlay.write(path, NONSENSE))?;
        let tree = overlay.tree()?;
        let tasks: Vec<_> =
            passed.iter().map(|finished| finished.task.called("with the change garbled")).collect();
        let bounds = Bounds::for_broken_code(passed.iter().copied(), self.settings);
        let failure = Session::new(self, change.to, &tree, Purpose::Garbled)
            .within(bounds)
            .first_failure(&tasks, |_| true)?;
        if failure.is_some() {
            self.reporter.done("With the change garbled it fails, so this tree is what gets tested");
        }
        Ok(failure.is_none())
    }

    /// A garbled test or manifest fails whichever code is tested, so those come last.
    fn source_among(&self, change: &Change, files: &[FileChange]) -> Result<Vec<PathBuf>> {
        let is_source = |path: &PathBuf| {
            let is_lock_file =
                path.to_string_lossy().contains("lock.") || path.extension().is_some_and(|end| end == "lock");
            change.layout.kind(path) == Kind::Other
                && !is_lock_file
                && !matches!(Embedded::of(path), Some(Embedded::Manifest(_)))
        };
        let (mut present, mut removed) = (Vec::new(), Vec::new());
        for FileChange { path, edit } in files {
            match edit {
                Edit::Removed => removed.push(path.extension()),
                _ if self.repo.has_file(change.to, path)? => present.push(path.clone()),
                _ => {}
            }
        }
        if present.is_empty() {
            // Nothing is left of a pure removal, so its kind of file stands in.
            present = self.repo.files(change.to)?;
            present.retain(|path| removed.contains(&path.extension()));
        }
        let is_prose = |path: &PathBuf| path.extension().is_some_and(|end| end == "md" || end == "rst");
        if present.iter().any(|path| is_source(path) && !is_prose(path)) {
            present.retain(is_source);
        }
        Ok(present)
    }
}
