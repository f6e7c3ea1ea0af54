//! Committing what an agent left uncommitted.

use anyhow::Result;

use super::event::Event;
use super::fault::{Fault, FaultKind};
use super::run::{Run, Work};
use crate::repo::{Change, Checkout, Presence};
use crate::text;

impl Work<'_> {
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
        self.observe_branch()?;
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
            self.repo.break_branch_lock(&claim.workspace.branch)?;
        }
        if let Some(summary) = self.off_branch()? {
            if let Some(saved) = self.save_commit(checkout.dir, None, &[])? {
                self.reporter.done(format!("Kept the commits that are off the branch at {saved}"));
            }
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
            let subject = match &self.progress.course {
                Some(course) => course.subject("commit the agent's work"),
                None => text::printable(&self.ticket()?.title).into(),
            };
            let message = format!("{subject}\n\nWhat the agent of {} left uncommitted.", self.id);
            let mut commit = checkout.git([
                "commit",
                "--quiet",
                "--allow-empty",
                "--cleanup=whitespace",
                "--message",
                &message,
            ]);
            if !others.is_empty() && !is_concluding {
                commit = commit.args(["--only", "--"]).args(&own).env("GIT_LITERAL_PATHSPECS", "1");
            }
            // The user's commit hooks run, and may run the agent's code.
            let user_checkout = self.user_checkout()?;
            let site = self.repo.site(checkout.dir, user_checkout.as_deref());
            let commit = commit.with(|command| site.enter_as_agent(command, &self.id, "implement"));
            if let Err(complaint) = commit.supervised(self.settings.timeout)? {
                return untidy(
                    "git refused to commit what was left uncommitted",
                    "Put that right, and commit your work.",
                    complaint,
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
