//! Bringing the branch up to date with the remote's trunk.

use anyhow::Result;

use super::course::{Milestone, Target};
use crate::agent::{Paper, Stage};
use crate::flow::Event;
use crate::flow::fault::Fault;
use crate::flow::machine::Step;
use crate::flow::run::Run;
use crate::repo::{Checkout, Oid};

impl Run<'_> {
    /// None if the stage has to be taken again.
    pub(super) fn integrate(&mut self) -> Result<Option<Paper>> {
        let trunk = self.upstream()?.fetch_trunk()?;
        // An agent that left the worktree half way through has to finish first.
        if self.course()?.lent_at.is_none() {
            self.remote_tip()?;
            if self.holds(&trunk)? {
                let document =
                    format!("The branch is up to date with {} at {}.", self.trunk_name(), trunk.short());
                self.base_on(&trunk)?;
                return Ok(Some(Paper { next: Some(Target::Gate.name().into()), ..Paper::saying(document) }));
            } else if let Some(fault) = self.catch_up(&trunk)? {
                self.record(Event::Faulted { fault })?;
            } else {
                self.base_on(&trunk)?;
            }
        }
        if self.next() == Step::Escalate {
            return Ok(None);
        }
        let paper = self.work_on(Stage::Integrate)?;
        if !self.holds(&trunk)? {
            return Ok(None);
        }
        self.base_on(&trunk)?;
        Ok(paper)
    }

    /// Whether the branch has `trunk`, and nothing that a rewrite of trunk has dropped.
    pub(super) fn holds(&self, trunk: &Oid) -> Result<bool> {
        let (tip, base) = (self.tip()?, &self.course()?.trunk);
        let has_dropped = !self.repo.contains(trunk, base)? && self.repo.contains(&tip, base)?;
        Ok(!has_dropped && self.repo.contains(&tip, trunk)?)
    }

    fn base_on(&mut self, trunk: &Oid) -> Result<()> {
        if self.course()?.trunk == *trunk {
            Ok(())
        } else {
            self.pass(Milestone::Based { trunk: trunk.clone() })
        }
    }

    /// Rebases; or merges, where that would rewrite another person's commits or drop what a merge resolved.
    fn catch_up(&self, trunk: &Oid) -> Result<Option<Fault>> {
        let (course, name) = (self.course()?, self.trunk_name());
        let (tip, base) = (self.tip()?, std::slice::from_ref(&course.trunk));
        let has_merges =
            !self.repo.rev_list(std::slice::from_ref(&tip), base).arg("--merges").oids()?.is_empty();
        let subject = course.subject(&format!("merge {name}"));
        let rebase = ["rebase", "--no-autosquash", "--no-update-refs", "--no-fork-point"];
        let (verb, command) = if !self.repo.contains(trunk, &course.trunk)? {
            (
                "Rebased the branch onto",
                [&rebase[..], &["--onto", trunk.as_str(), course.trunk.as_str()]].concat(),
            )
        } else if course.published.is_shared || has_merges {
            ("Merged", vec!["merge", "--no-ff", "--no-verify", "--message", &subject, trunk.as_str()])
        } else {
            ("Rebased the branch onto", [&rebase[..], &[trunk.as_str()]].concat())
        };
        let checkout = Checkout::new(&self.claim()?.workspace.worktree);
        let output = checkout.git(&command).output()?;
        if let Some(operation) = checkout.operation()? {
            let files = checkout.git(["diff", "--name-only", "--diff-filter=U", "-z"]).paths()?;
            checkout.git([operation, "--abort"]).run()?;
            let files = files.iter().map(|file| file.display().to_string()).collect();
            return Ok(Some(Fault::conflict(files, name, &format!("git {}", shell_words::join(command)))));
        }
        output.successful()?;
        self.observe_branch()?;
        self.reporter.done(format!("{verb} {name}"));
        Ok(None)
    }
}
