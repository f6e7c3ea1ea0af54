//! What is uncommitted in a ticket's worktree: whose it is, and committing the agent's.

use std::path::Path;

use anyhow::Result;

use super::event::{Event, Fingerprints};
use super::fault::{Fault, FaultKind};
use super::run::{Run, Work};
use crate::repo::{Change, Checkout, Presence, disposable};
use crate::text;

pub fn fingerprints(dir: &Path, changes: &[Change]) -> Result<Fingerprints> {
    changes.iter().map(|change| Ok((change.name(), Checkout::new(dir).fingerprint(&change.path)?))).collect()
}

impl Work<'_> {
    /// Edits and new files, leaving out what is ignored and the litter of tools.
    pub fn uncommitted_in(&self, dir: &Path) -> Result<Vec<Change>> {
        let mut changes = Checkout::new(dir).status()?;
        changes.retain(|change| match change.presence {
            Presence::Ignored => false,
            Presence::Untracked | Presence::NestedRepository => !disposable::is_litter(dir, &change.path),
            Presence::Tracked { .. } | Presence::Unmerged => true,
        });
        Ok(changes)
    }

    /// Whether the path came from the user's checkout as a local file, and must stay out of commits.
    pub fn is_copied(&self, path: &Path) -> bool {
        self.progress.copied.iter().any(|copied| path.starts_with(copied))
    }

    /// What was done in the ticket's worktree since it was set up, and is not committed.
    pub fn uncommitted(&self) -> Result<Vec<Change>> {
        let claim = self.claim()?;
        let checkout = Checkout::new(&claim.workspace.worktree);
        let mut changes = Vec::new();
        for change in self.uncommitted_in(checkout.dir)? {
            let name = change.name();
            let was = claim.predating.get(&name).or(self.progress.left_by_setup.get(&name));
            let is_as_it_was = was.is_some() && was == Some(&checkout.fingerprint(&change.path)?);
            let is_local_file =
                self.is_copied(&change.path) && self.repo.read(&claim.base, &change.path)?.is_none();
            let is_verdict = change.presence == Presence::Untracked
                && self.options.verdict_file == Some(checkout.dir.join(&change.path));
            if !is_as_it_was && !is_local_file && !is_verdict {
                changes.push(change);
            }
        }
        Ok(changes)
    }

    /// The files that were uncommitted before pickup, and still are.
    pub fn users_files(&self) -> Result<Vec<String>> {
        let claim = self.claim()?;
        if claim.predating.is_empty() {
            return Ok(Vec::new());
        }
        let uncommitted = self.uncommitted_in(&claim.workspace.worktree)?;
        Ok(uncommitted.iter().map(Change::name).filter(|name| claim.predating.contains_key(name)).collect())
    }

    /// What keeps the worktree's HEAD from being the branch's tip, as a clause.
    pub fn off_branch(&self) -> Result<Option<String>> {
        let workspace = &self.claim()?.workspace;
        let checkout = Checkout::new(&workspace.worktree);
        Ok(match (checkout.operation()?, checkout.branch()?) {
            (Some("rebase"), _) => Some("the worktree is in the middle of a rebase".into()),
            (_, Some(branch)) if branch == workspace.branch => None,
            (_, other) => Some(format!(
                "the worktree is on {}, not on {}",
                other.as_deref().unwrap_or("a detached HEAD"),
                workspace.branch
            )),
        })
    }
}

impl Run<'_> {
    pub fn collect(&mut self) -> Result<()> {
        let exists = Checkout::new(&self.claim()?.workspace.worktree).exists();
        let trouble = if exists { self.commit_leftovers()? } else { None };
        let tip = self.tip()?;
        self.project.ledger(&self.settings).observe_all()?;
        self.record(Event::Collected { tip, trouble })
    }

    fn commit_leftovers(&self) -> Result<Option<Fault>> {
        let claim = self.claim()?;
        let checkout = Checkout::new(&claim.workspace.worktree);
        let untidy = |summary: &str, remedy: &str, evidence| {
            Ok(Some(Fault::new(FaultKind::Untidy, summary, remedy).showing(evidence)))
        };
        if self.progress.open_call.as_ref().is_some_and(|call| call.was_ended) {
            checkout.break_locks()?;
        }
        if let Some(summary) = self.off_branch()? {
            return untidy(
                &summary,
                &format!(
                    "Finish what you began, and end with all your work on `{}`.",
                    claim.workspace.branch
                ),
                vec![],
            );
        }
        let mut changes = self.uncommitted()?;
        changes.retain(|change| !claim.predating.contains_key(&change.name()));
        let names = |wanted: &dyn Fn(&Change) -> bool| {
            changes.iter().filter(|change| wanted(change)).map(Change::name).collect::<Vec<_>>()
        };
        let unresolved = names(&|change| {
            change.presence == Presence::Unmerged && checkout.has_conflict_markers(&change.path)
        });
        if !unresolved.is_empty() {
            return untidy("conflicts are unresolved", "Resolve them and commit.", unresolved);
        }
        let nested = names(&|change| change.presence == Presence::NestedRepository);
        if !nested.is_empty() {
            return untidy(
                "the worktree holds another repository",
                "Remove it, or its `.git` if its files belong in this one.",
                nested,
            );
        }
        let is_concluding = checkout.operation()?.is_some();
        if changes.is_empty() && !is_concluding {
            return Ok(None);
        }
        checkout.stage(&changes).run()?;
        let staged =
            checkout.git(["diff-index", "--cached", "--name-only", "--no-renames", "-z", "HEAD"]).paths()?;
        let wanted: std::collections::HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let (own, others): (Vec<_>, Vec<_>) = staged.iter().partition(|path| wanted.contains(path));
        if !own.is_empty() || is_concluding {
            let message = format!(
                "{}\n\nWhat the agent of {} left uncommitted.",
                text::printable(&self.ticket()?.title),
                self.id
            );
            let mut commit = checkout.git([
                "commit",
                "--quiet",
                "--allow-empty",
                "--cleanup=whitespace",
                "--message",
                &message,
            ]);
            if !others.is_empty() && !is_concluding {
                commit = commit
                    .args(["--only", "--pathspec-from-file=-", "--pathspec-file-nul"])
                    .input_paths(&own)
                    .env("GIT_LITERAL_PATHSPECS", "1");
            }
            // The user's commit hooks run, and may run the agent's code.
            let user_checkout = self.user_checkout()?;
            let site = self.repo.site(checkout.dir, user_checkout.as_deref());
            let output =
                commit.with(|command| site.enter_as_agent(command, &self.id, "implement")).output()?;
            if !output.status.success() {
                return untidy(
                    "git refused to commit what was left uncommitted",
                    "Put that right, and commit your work.",
                    output.complaint(),
                );
            }
            self.reporter.done(format!("Committed {} that the agent left", text::count(own.len(), "file")));
        }
        // A submodule's own edits are the one thing that a commit here cannot hold.
        let submodules = checkout.submodule_dirs()?;
        if changes.iter().any(|change| submodules.contains(&checkout.dir.join(&change.path))) {
            let left: Vec<_> = self
                .uncommitted()?
                .iter()
                .map(Change::name)
                .filter(|name| !claim.predating.contains_key(name))
                .collect();
            if !left.is_empty() {
                return untidy(
                    "a submodule has uncommitted edits",
                    "Undo them, or answer `blocked` if the ticket needs them.",
                    left,
                );
            }
        }
        Ok(None)
    }
}
