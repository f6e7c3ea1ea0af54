//! The user's yes to publishing the branch, and what it does not cover.

use std::slice::from_ref;

use anyhow::{Result, bail};

use super::course::Milestone;
use crate::agent::Stage;
use crate::error::{Failure, Hint};
use crate::flow::run::Run;
use crate::repo::{Oid, branch_ref};

impl Run<'_> {
    /// A yes is for one URL, and can be revoked.
    fn is_agreed(&self) -> Result<bool> {
        Ok(self.course()?.published.is_agreed && self.upstream()?.has_consent(&self.id)?)
    }

    pub(super) fn agree_to_publish(&mut self) -> Result<()> {
        if self.is_agreed()? {
            return Ok(());
        }
        self.upstream()?.record_consent(&self.id)?;
        self.pass(Milestone::Agreed)
    }

    pub(super) fn ask_to_publish(&mut self) -> Result<()> {
        if self.is_agreed()? {
            return Ok(());
        }
        let course = self.course()?;
        let what = format!("{} to {}", self.claim()?.workspace.branch, self.upstream()?.name);
        let options = ["No".into(), "Yes, now and as the work goes on, with the stages' documents".into()];
        if self.reporter.choose(&format!("Push {what}?"), &options, 0)? != Some(1) {
            bail!(
                Failure::needs_person(format!("the pull request needs your consent to push {what}"))
                    .details([format!("That publishes its commits, now and later, and {}/", course.folder())])
                    .with(course.again("to agree", &["--yes"]))
            );
        }
        self.agree_to_publish()
    }

    /// The user agreed to publish this work, and neither their local files nor their other branches.
    pub(super) fn refuse_what_is_not_the_work(&self, tip: &Oid) -> Result<()> {
        if let Some(fault) = self.local_files_in(tip, &self.course()?.trunk)? {
            bail!(
                Failure::refused(format!("{}, so it is not pushed", fault.summary))
                    .details(fault.for_people())
                    .with(self.hint("then carry on with", "flow"))
            );
        }
        let Some(branch) = self.unpushed_branch_in(tip)? else { return Ok(()) };
        let purpose = "take them out of the branch, or publish them with";
        let push = match branch == self.settings.trunk {
            true => Hint::tf(purpose, ["push"]),
            false => Hint::git(purpose, ["push", self.upstream()?.remote(), &branch]),
        };
        bail!(
            Failure::needs_person(format!(
                "the branch holds commits of your {branch} that you have not pushed"
            ))
            .with(push)
            .with(self.hint("then carry on with", "flow"))
        )
    }

    /// A local branch from which `tip` has taken commits that the remote lacks.
    fn unpushed_branch_in(&self, tip: &Oid) -> Result<Option<String>> {
        let (course, own) = (self.course()?, branch_ref(&self.claim()?.workspace.branch));
        let new = self.repo.rev_list(from_ref(tip), from_ref(&course.trunk)).oids()?;
        self.observe_branch()?;
        let mut taken = Vec::new();
        for (name, other) in self.repo.refs(&["refs/heads"])?.into_iter().filter(|(name, _)| *name != own) {
            for shared in self.repo.merge_bases(tip, &[other])? {
                if new.contains(&shared) && !self.is_own_commit(&shared)? {
                    taken.push((name.clone(), shared));
                }
            }
        }
        if taken.is_empty() {
            return Ok(None);
        }
        let unpushed = self.repo.rev_list(from_ref(tip), &self.upstream()?.fetch_tips()?).oids()?;
        let first = taken.iter().find(|(_, shared)| unpushed.contains(shared));
        Ok(first.and_then(|(name, _)| name.strip_prefix("refs/heads/")).map(str::to_owned))
    }

    /// Tells a copy of the ticket's branch from a branch that it was merged with. The ledger also credits the
    /// ticket with commits that it was rebased onto, but those lack its first document.
    fn is_own_commit(&self, commit: &Oid) -> Result<bool> {
        Ok(self.project.ledger(&self.settings).owner(commit)?.as_ref() == Some(&self.id)
            && self.repo.has_file(commit, self.course()?.document(Stage::Setup).as_ref())?)
    }
}
