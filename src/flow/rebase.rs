//! Leaving behind the commits that trunk has dropped since a branch took them.

use anyhow::{Result, bail};

use super::fault::Fault;
use super::run::{Run, Work};
use crate::error::{Failure, Hint};
use crate::repo::{Checkout, Merged, Oid};

impl Work<'_> {
    /// The commit at which `tip` left trunk, if trunk has since dropped it. Merging the branch as it
    /// is would bring the dropped commits back.
    pub fn dropped_base(&self, tip: &Oid, trunk: &Oid) -> Result<Option<Oid>> {
        let mut former = self.repo.former_tips(&self.settings.trunk, self.picked_up_at()?)?;
        former.push(self.claim()?.base.clone());
        former.retain(|commit| commit != trunk && commit != tip);
        while !former.is_empty() {
            let mut dropped = None;
            for base in self.repo.merge_bases(tip, &former)? {
                dropped = dropped.or((!self.repo.contains(trunk, &base)?).then_some(base));
            }
            let Some(base) = dropped else { break };
            if base != *tip && self.project.ledger(&self.settings).owner(&base)?.as_ref() != Some(&self.id) {
                return Ok(Some(base));
            }
            // The ticket's own work was on trunk for a while; its base lies further back.
            for commit in std::mem::take(&mut former) {
                former.extend((!self.repo.contains(&commit, &base)?).then_some(commit));
            }
        }
        Ok(None)
    }

    fn picked_up_at(&self) -> Result<i64> {
        let entries = self.project.store.journal(&self.id)?;
        let claimed = entries.iter().rfind(|entry| matches!(entry.event, super::Event::Claimed(_)));
        Ok(claimed.map_or(0, |entry| entry.at.as_second()))
    }
}

impl Run<'_> {
    pub fn leave_dropped_base(&self, trunk: &Oid) -> Result<Option<Fault>> {
        let tip = self.tip()?;
        let Some(base) = self.dropped_base(&tip, trunk)? else { return Ok(None) };
        let tree = match self.repo.apply(&base, &tip, trunk)? {
            Merged::Tree(tree) => tree,
            Merged::Conflict(files) => return Ok(Some(self.conflict(files, Some(&base)))),
        };
        let (workspace, name) = (&self.claim()?.workspace, self.trunk_name());
        let checkout = Checkout::new(&workspace.worktree);
        if !checkout.exists() {
            let rebase = ["rebase", "--onto", name, base.short(), &workspace.branch];
            bail!(
                Failure::needs_person(format!(
                    "{name} was rewritten, and {} has no worktree to rebase in",
                    self.id
                ))
                .with(Hint::git("to do it here", rebase))
            );
        }
        let flags =
            ["--quiet", "--autostash", "--no-autosquash", "--no-update-refs", "--no-fork-point", "--onto"];
        let output = checkout.git(["rebase"]).args(flags).args([trunk, &base]).output()?;
        let parent = if checkout.operation()?.is_some() {
            checkout.git(["rebase", "--abort"]).run()?;
            trunk.clone()
        } else {
            output.successful().and_then(|_| self.tip())?
        };
        // A rebase drops what merge commits changed, and can stumble over a commit on the way.
        if self.repo.tree_of(&parent)? != tree || parent == *trunk {
            let commit = self.repo.commit(
                &tree,
                &[&parent],
                &format!("Carry the work of {} over to {name}\n", self.id),
            )?;
            checkout.git(["reset", "--quiet", "--keep"]).arg(commit).run()?;
        }
        self.reporter.done(format!(
            "Rebased {} onto {name}, which no longer has the commit that it started from",
            workspace.branch
        ));
        Ok(None)
    }
}
