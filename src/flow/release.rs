//! Letting go of a ticket's branch and worktree.

use anyhow::Result;

use super::archive::Archive;
use super::event::Event;
use super::run::Run;
use crate::error::{Failure, Hint};
use crate::publish;
use crate::repo::Checkout;

impl Run<'_> {
    /// After a landing: removes them only if the branch holds nothing newer.
    pub fn release(&mut self) -> Result<()> {
        let workspace = &self.claim()?.workspace;
        let (archive, kept) = if workspace.adopted {
            self.reporter.done("The adopted worktree and its branch stay as they are");
            (Archive::default(), None)
        } else if self.has_unlanded_commits()? {
            let (branch, dir) = (&workspace.branch, workspace.worktree.display());
            let adopt = Hint::tf("to land them with a ticket, run there", ["pickup", "ID", "--here"]);
            (
                Archive::default(),
                Some(format!(
                    "{branch} has commits newer than the landing, so it stays, with {dir}; {adopt}"
                )),
            )
        } else {
            self.dismantle()?
        };
        self.let_go(Event::Released { archive, kept }, |_| Ok(()))
    }

    pub fn has_unlanded_commits(&self) -> Result<bool> {
        let claim = self.claim()?;
        let Some(tip) = self.repo.tip(&claim.workspace.branch)? else { return Ok(false) };
        Ok(!self.project.ledger(&self.settings).unlanded(&self.id, &tip, &claim.base)?.is_empty())
    }

    /// Records the end of the claim together with `change`, and tells the user what is left where.
    pub fn let_go(&mut self, event: Event, change: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        if let Event::Released { archive, kept } | Event::Abandoned { archive, kept } = &event {
            if !archive.is_empty() {
                self.reporter.done(format!("Archived {archive}"));
            }
            kept.iter().for_each(|why| self.reporter.warn(why));
        }
        self.project.ledger(&self.settings).let_go(&self.id)?;
        self.record_with(|run| {
            change(run)?;
            run.project.store.remove_workspace(&run.id)?;
            publish::revoke_consent(&run.project.store, &run.id)?;
            Ok(event)
        })
    }

    /// Archives, then removes the worktree and the branch. The string says why something stays.
    pub fn dismantle(&self) -> Result<(Archive, Option<String>)> {
        let workspace = &self.claim()?.workspace;
        let (dir, branch) = (&workspace.worktree, &workspace.branch);
        let tip = self.repo.tip(branch)?;
        let archive = self.archive()?;
        if workspace.adopted {
            return Ok((archive, None));
        }
        let mut kept = self.remove_worktree()?.map(|why| {
            let remove = shell_words::join(["git", "worktree", "remove", "--force", &dir.to_string_lossy()]);
            format!("the worktree stays, because {why}; to remove it and its branch: {remove} && git branch -D {branch}")
        });
        if let (None, Some(tip)) = (&kept, tip) {
            match self.repo.checkout_of(branch)? {
                Some(elsewhere) => {
                    kept =
                        Some(format!("{branch} stays, because it is checked out in {}", elsewhere.display()))
                }
                None => self.repo.delete_branch(branch, &tip)?,
            }
        }
        Ok((archive, kept))
    }

    /// Returns why it could not. A failure is never followed by a recursive delete.
    fn remove_worktree(&self) -> Result<Option<String>> {
        let dir = &self.claim()?.workspace.worktree;
        let checkout = Checkout::new(dir);
        if checkout.exists() {
            if checkout.branch()?.as_ref() == Some(&self.settings.trunk) {
                return Ok(Some(format!("{} is checked out in it", self.settings.trunk)));
            } else if let Some(submodule) = checkout.submodule_with_work()? {
                return Ok(Some(format!(
                    "the submodule {} has work that exists nowhere else",
                    submodule.display()
                )));
            }
        }
        let _lock = self.project.store.lock_worktrees(self.reporter)?;
        let worktrees = self.repo.worktrees()?;
        if !worktrees.iter().any(|worktree| worktree.dir == *dir) {
            return Ok(None);
        }
        let is_here = self.repo.here.as_ref() == Some(dir);
        if is_here {
            std::env::set_current_dir(&self.repo.common_dir)?;
        }
        if let Err(error) = self.repo.remove_worktree(dir) {
            return Ok(Some(format!("git could not remove it ({})", Failure::from(error).details.join(" "))));
        }
        if is_here {
            let home = self.user_checkout()?.unwrap_or_else(|| self.repo.home().to_owned());
            self.reporter.done(format!(
                "This worktree is removed; go back with: cd {}",
                shell_words::quote(&home.to_string_lossy())
            ));
        }
        Ok(None)
    }
}
