//! What turns the draft into a ready pull request, and what happens to work that fails.

use anyhow::{Context, Result, bail};

use super::Reached;
use super::course::{MOST_REENTRIES, Milestone, Ready};
use crate::agent::{Stage, Verdict};
use crate::error::Failure;
use crate::flow::Event;
use crate::flow::fault::{Fault, FaultKind};
use crate::flow::machine::Step;
use crate::flow::run::Run;
use crate::flow::verify::Reviewer;
use crate::repo::Oid;
use crate::text;

pub const SKIP: &str = "ISSUE_WORKFLOW_SKIP_CI_GATE";

/// Only a person can start a flow, so this is a person's word.
pub fn is_skipped() -> bool {
    std::env::var_os(SKIP).is_some_and(|value| value == "1")
}

pub enum Tried {
    Passed,
    Failed(Fault),
    Skipped,
}

impl Run<'_> {
    /// Verifies the branch as any ticket's is verified.
    pub(super) fn try_commands(&mut self, reviewer: Reviewer) -> Result<Tried> {
        self.refuse_if_untidy("flow")?;
        // With no verdict it would pass for a person's own work, which needs no review.
        let verdict = self.course()?.verdict.clone().unwrap_or_else(Verdict::bare);
        let verdict = self.progress.verdict.is_none().then_some(verdict);
        if verdict.is_some() || self.next() != Step::Verify {
            self.record(Event::Submitted { verdict })?;
        }
        self.take_while(|step| step == Step::Collect)?;
        if is_skipped() {
            return Ok(Tried::Skipped);
        }
        self.verify(reviewer)?;
        if matches!(self.next(), Step::Verify | Step::Land) {
            return Ok(Tried::Passed);
        }
        let fault = self.progress.fault.clone().context("the work came back for no reason")?;
        if fault.kind == FaultKind::Red {
            self.pass(Milestone::Failed)?;
        }
        Ok(Tried::Failed(fault))
    }

    /// Sends work that has a fault to the debug stage, if it has a try left.
    pub(super) fn send_back(&mut self) -> Result<()> {
        self.move_to(Stage::Debug)?;
        if self.next() == Step::Escalate || self.course()?.reds > MOST_REENTRIES {
            bail!(self.give_up()?);
        }
        if let Some(Fault { summary, evidence, .. }) = &self.progress.fault {
            let evidence = text::indented(&text::last_lines(&evidence.join("\n"), 8).join("\n"), 4);
            self.reporter.done(format!("Handing back: {summary}\n{evidence}").trim_end());
        }
        Ok(())
    }

    /// Leaves the draft, with the work so far, to a person.
    pub(super) fn give_up(&mut self) -> Result<Failure> {
        let fault = self.progress.fault.clone().context("nothing has failed")?;
        let tries = self.progress.attempts.len().max(self.course()?.reds);
        self.pass(Milestone::GaveUp)?;
        if let Err(error) = self.push() {
            self.reporter.warn(format!("the draft lacks the latest commits: {error:#}"));
        }
        let (course, worktree) = (self.course()?, self.claim()?.workspace.worktree.display());
        let message =
            format!("issue {} is not ready after {tries} tries: {}", course.issue.number, fault.summary);
        let failure = Failure::refused(message)
            .details(fault.evidence)
            .with(
                course
                    .again(&format!("put it right in {worktree}, commit, and run"), &["--resume", "verify"]),
            )
            .with(course.again("or, to give the agent another go", &[]));
        Ok(match fault.kind {
            FaultKind::Red => {
                failure.with(course.again("if the machine was at fault and not the code", &["--rerun"]))
            }
            _ => failure,
        })
    }

    /// Whether it was made ready at `tip`, and GitHub still has it so.
    fn is_ready_at(&mut self, tip: &Oid) -> Result<bool> {
        let stands = |ready: &Ready| ready.tip == *tip && (ready.green.is_some() || is_skipped());
        Ok(self.course()?.ready.as_ref().is_some_and(stands)
            && self.remote_tip()?.as_ref() == Some(tip)
            && !self.pull()?.status()?.is_draft)
    }

    /// Makes the pull request ready if its final tree passes. If not, it picks the stage to go back to.
    pub(super) fn gate(&mut self) -> Result<Option<Reached>> {
        let tip = self.tip()?;
        if self.progress.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Rejected) {
            return self.send_back().map(|()| None);
        }
        if !self.is_ready_at(&tip)? {
            let trunk = self.upstream()?.fetch_trunk()?;
            if trunk != self.course()?.trunk || !self.holds(&trunk)? {
                return self.move_to(Stage::Integrate).map(|()| None);
            }
            self.reporter.done(if is_skipped() {
                format!("{SKIP} is set")
            } else {
                "Checking the final tree".into()
            });
            let green = match self.try_commands(Reviewer::MustWait)? {
                Tried::Failed(_) => {
                    self.open_draft()?;
                    return self.send_back().map(|()| None);
                }
                // The code has changed since its review.
                Tried::Passed if self.next() == Step::Verify => {
                    return self.move_to(Stage::Review).map(|()| None);
                }
                Tried::Passed => Some(self.progress.green.clone().context("nothing is verified")?),
                Tried::Skipped => None,
            };
            let tip = green.as_ref().map_or(tip, |green| green.candidate.tip.clone());
            // The recipe may have taken long.
            if self.upstream()?.fetch_trunk()? != trunk {
                return self.move_to(Stage::Integrate).map(|()| None);
            }
            self.mark_ready(Ready { tip, green })?;
        }
        let green = self.course()?.ready.clone().and_then(|ready| ready.green);
        let evidence = green.map(|green| Box::new(green.evidence));
        Ok(Some(Reached::Ready { ticket: self.id.clone(), pull: self.pull()?, evidence }))
    }
}
