//! Building the merge that would land, without touching any checkout.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Project;
use super::event::Green;
use super::fault::{Fault, FaultKind};
use super::run::Work;
use crate::error::Failure;
use crate::ledger::Candidate;
use crate::repo::{Checkout, Edit, Merged, Oid};
use crate::text;
use crate::ticket::TicketId;

/// How the merge is to be made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Landing,
    /// Only its tree matters, so it needs no signature and leaves the branch alone.
    Preview,
}

impl Work<'_> {
    pub fn candidate(&self, trunk: Oid, tip: Oid, purpose: Purpose) -> Result<Result<Candidate, Fault>> {
        let name = self.trunk_name();
        let ledger = self.project.ledger(&self.settings);
        let commits = ledger.unlanded(&self.id, &tip, &self.claim()?.base)?;
        ledger.record_all(None)?;
        if let Some(other) = ledger.other_owner(&self.id, &commits)? {
            bail!(
                Failure::refused(format!(
                    "the branch of {} holds unlanded commits of {other}, so it waits for that ticket",
                    self.id
                ))
                .hint("to land that first", ["flow", other.as_str()])
            );
        }
        let dropped = if purpose == Purpose::Preview { self.dropped_base(&tip, &trunk)? } else { None };
        let merged = match &dropped {
            Some(base) => self.repo.apply(base, &tip, &trunk)?,
            None => self.repo.merge(&trunk, &tip)?,
        };
        let tree = match merged {
            Merged::Tree(tree) => tree,
            Merged::Conflict(files) => return Ok(Err(self.conflict(files, dropped.as_ref()))),
        };
        if commits.is_empty() || tree == self.repo.tree_of(&trunk)? {
            return Ok(Err(Fault::no_changes(name)));
        }
        if let Some(rejected) = self.progress.rejected_tree.as_ref().filter(|_| !self.options.is_submitted)
            && self.code_of(rejected)? == self.code_of(&self.repo.tree_of(&tip)?)?
        {
            let remedy = "Read the reason in the notes, and change the work accordingly.";
            return Ok(Err(Fault::new(
                FaultKind::Rejected,
                "the work is still as it was when a person rejected it",
                remedy,
            )));
        }
        if let Some(fault) = self.local_files_in(&tip, &trunk)?.or(self.markers_in(&trunk, &tree)?) {
            return Ok(Err(fault));
        }
        let title = self.ticket()?.title;
        let message = format!("Merge {id}: {}\n\nTicket: {id}\n", text::printable(&title), id = self.id);
        let merge = match purpose {
            Purpose::Landing => self.repo.commit(&tree, &[&trunk, &tip], &message)?,
            Purpose::Preview => self.repo.private_commit(&tree, &[&trunk, &tip], &message)?,
        };
        Ok(Ok(Candidate { trunk, tip, merge, tree }))
    }

    pub fn conflict(&self, files: Vec<String>, dropped_base: Option<&Oid>) -> Fault {
        let trunk = self.trunk_name();
        let command = match dropped_base {
            Some(base) => shell_words::join(["git", "rebase", "--onto", trunk, base.short()]),
            None => shell_words::join(["git", "merge", trunk]),
        };
        Fault::conflict(files, trunk, &command)
    }

    /// A local file in any of the branch's commits would be in trunk's history for good.
    pub fn local_files_in(&self, tip: &Oid, trunk: &Oid) -> Result<Option<Fault>> {
        // A person who commits one by hand means to.
        let is_persons_work = self.options.is_submitted && self.progress.agent.is_none();
        if is_persons_work || self.progress.copied.is_empty() && self.progress.ignored.is_empty() {
            return Ok(None);
        }
        let mut names = Vec::new();
        for file in
            self.repo.paths_written(tip, std::slice::from_ref(trunk))?.into_iter().collect::<BTreeSet<_>>()
        {
            names.extend(self.is_local(&file, trunk)?.then(|| file.display().to_string()));
        }
        let remedy = format!(
            "Rewrite the branch so that no commit holds them: `git reset --soft $(git merge-base HEAD {})`, `git rm --cached` each, and commit.",
            self.trunk_name()
        );
        let fault =
            Fault::new(FaultKind::Untidy, "the branch commits local files, which may hold secrets", remedy);
        Ok((!names.is_empty()).then(|| fault.showing(names)))
    }

    /// Markers left in a file that was in conflict; no recipe reads every file.
    fn markers_in(&self, trunk: &Oid, tree: &Oid) -> Result<Option<Fault>> {
        let mut names = Vec::new();
        if !self.progress.conflicted.is_empty() {
            for change in self.repo.changes(trunk, tree)?.iter().filter(|change| change.edit != Edit::Removed)
            {
                let name = change.path.display().to_string();
                let has_markers = |commit| {
                    Ok::<_, anyhow::Error>(
                        self.repo
                            .read(commit, &change.path)?
                            .is_some_and(|bytes| crate::repo::has_conflict_markers(&bytes)),
                    )
                };
                if self.progress.conflicted.contains(&name) && has_markers(tree)? && !has_markers(trunk)? {
                    names.push(name);
                }
            }
        }
        let fault = Fault::new(
            FaultKind::Conflict,
            "conflict markers are committed",
            "Resolve those conflicts, and commit.",
        );
        Ok((!names.is_empty()).then(|| fault.showing(names)))
    }

    /// The branch's tip, with what is uncommitted in its worktree as one more commit.
    pub fn snapshot(&self) -> Result<Oid> {
        let (claim, tip) = (self.claim()?, self.tip()?);
        let checkout = Checkout::new(&claim.workspace.worktree);
        if !checkout.exists() || self.off_branch()?.is_some() {
            return Ok(tip);
        }
        let mut changes = self.uncommitted()?;
        changes.retain(|change| change.presence != crate::repo::Presence::NestedRepository);
        let merging = checkout
            .git(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"])
            .optional()?
            .map(|hex| hex.parse())
            .transpose()?;
        if changes.is_empty() && merging.is_none() {
            return Ok(tip);
        }
        let parents: Vec<_> = [&tip].into_iter().chain(&merging).collect();
        self.repo.private_commit(&checkout.tree_with(&tip, &changes)?, &parents, "Uncommitted work")
    }
}

/// The two commits between which a ticket's change lies: its work so far, or else its landing.
pub fn diff_range(project: &Project, id: &TicketId) -> Result<(Oid, Oid)> {
    let work = Work::read(project, id, super::Options::default())?;
    if let Some(Green { candidate, .. }) = &work.progress.landed
        && (work.progress.claim.is_none() || work.progress.next.is_after_landing())
    {
        return Ok((candidate.trunk.clone(), candidate.merge.clone()));
    }
    let (tip, trunk) = (work.snapshot()?, work.trunk_tip()?);
    let base = match work.dropped_base(&tip, &trunk)? {
        Some(base) => Some(base),
        None => project.repo.merge_bases(&tip, &[trunk])?.pop(),
    };
    Ok((base.unwrap_or(work.claim()?.base.clone()), tip))
}
