//! From the branch as it stands to green evidence or a fault.

use std::path::Path;

use anyhow::{Result, bail};

use super::candidate::Purpose;
use super::event::{Event, Green, ReviewRecord};
use super::fault::{Fault, FaultKind};
use super::run::{Run, Work};
use super::{Options, Project};
use crate::agent::Verdict;
use crate::error::Failure;
use crate::guard::audit::Scope;
use crate::ledger::Candidate;
use crate::proof::{Judgement, Opinion, Recall, Submission, Trial, Verifier};
use crate::repo::{Change, Checkout};
use crate::ticket::TicketId;

#[derive(serde::Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Verified {
    Green(Box<Green>),
    Red(Fault),
    TrunkRed(Fault),
}

/// Whether a review that is missing can be had now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reviewer {
    MayBeCalled,
    /// No agent call ever holds the landing lock.
    MustWait,
}

/// How far the commands alone get.
enum Tested {
    Decided(Verified),
    Passed { candidate: Candidate, trial: Box<Trial>, subject: String },
}

/// The answer that `finish` would give, with nothing landed. An agent's uncommitted files count,
/// since they will be committed for it.
pub fn verify(project: &Project, id: &TicketId, options: Options) -> Result<Verified> {
    crate::process::interrupt::catch()?;
    let is_person = project.actor.is_person();
    let verdict = options.verdict.or_else(|| (!is_person).then(Verdict::bare));
    let options = Options { is_submitted: verdict.is_none(), verdict, ..options };
    let work = Work::read(project, id, options.clone())?;
    work.claim()?;
    work.settings.recipe()?;
    let tip = if options.is_submitted && work.progress.open_call.is_none() {
        work.refuse_if_untidy("verify")?;
        work.tip()?
    } else {
        work.snapshot()?
    };
    let tested = work.test(work.candidate(work.trunk_tip()?, tip, Purpose::Preview)?)?;
    match &tested {
        Tested::Passed { candidate, trial, subject } if is_person && work.lacks_review(subject) => {
            let mut run = Run::begin(project, id, options)?;
            run.review(subject.clone(), candidate, &candidate.merge, trial)?;
            Ok(run.conclude(tested))
        }
        _ => Ok(work.conclude(tested)),
    }
}

impl Work<'_> {
    pub fn verifier(&self) -> Verifier<'_> {
        let recall = match (self.project.actor.is_person(), self.options.rerun) {
            (false, _) => Recall::ReadOnly,
            (true, true) => Recall::Rerun,
            (true, false) => Recall::Normal,
        };
        Verifier {
            repo: self.repo,
            store: &self.project.store,
            settings: &self.settings,
            reporter: self.reporter,
            ticket: &self.id,
            recall,
            deadline: &*self.budget,
        }
    }

    /// None for a person's own work, which no agent reviews.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.options.verdict.as_ref().or(self.progress.verdict.as_ref())
    }

    fn test(&self, candidate: Result<Candidate, Fault>) -> Result<Tested> {
        let red = |fault| Ok(Tested::Decided(Verified::Red(fault)));
        let candidate = match candidate {
            Ok(candidate) => candidate,
            Err(fault) => return red(fault),
        };
        let (claim, trunk) = (self.claim()?, self.trunk_name());
        let mut files = self.repo.changes(&candidate.trunk, &candidate.merge)?;
        files.retain(|file| claim.spec.as_ref().is_none_or(|spec| file.path != Path::new(&spec.path)));
        files.retain(|file| !self.is_document(&file.path));
        if files.is_empty() {
            return red(Fault::no_changes(&format!("{trunk} but its spec")));
        } else if let Some(fault) = self.spec_edit_in(&candidate)? {
            return red(fault);
        }
        let surfaces = &self.pinned_spec()?.surfaces;
        let submission = Submission {
            candidate: &candidate,
            code: &self.code_of(&candidate.tree)?.parse()?,
            files,
            criteria: &claim.criteria,
            surfaces,
            verdict: self.verdict(),
        };
        match self.verifier().judge(submission)? {
            Judgement::Green(trial) => {
                Ok(Tested::Passed { subject: self.subject(&candidate.tip, &trial)?, candidate, trial })
            }
            Judgement::Red(failure) => red(Fault::red(&failure, trunk)),
            Judgement::Undeclared { edits, failure } => red(Fault::undeclared(&edits, &failure)),
            Judgement::Untested(surfaces) => red(Fault::untested(surfaces)),
            Judgement::TrunkRed(failure) => {
                let summary = format!(
                    "{trunk} itself is red: {} there too",
                    failure.summary().replace(" on trunk", "")
                );
                let remedy =
                    "If this ticket is meant to repair that, it has not yet. If not, answer `blocked`.";
                Ok(Tested::Decided(Verified::TrunkRed(
                    Fault::new(FaultKind::Red, summary, remedy).showing(failure.evidence()),
                )))
            }
        }
    }

    fn lacks_review(&self, subject: &str) -> bool {
        self.verdict().is_some() && self.review_of(subject).is_none()
    }

    /// The error is what the reviewer objects to.
    pub fn opinion_on(&self, subject: &str) -> Result<Opinion<'_>, Vec<String>> {
        match self.review_of(subject) {
            None => Ok(Opinion::Pending),
            Some(ReviewRecord { answer: Err(why), .. }) => {
                Ok(Opinion::None { why: format!("the reviewer {why}") })
            }
            Some(ReviewRecord { answer: Ok(review), by, .. }) => {
                review.objections().map_or(Ok(Opinion::Approves { by, review }), Err)
            }
        }
    }

    fn conclude(&self, tested: Tested) -> Verified {
        let (candidate, trial, subject) = match tested {
            Tested::Decided(verified) => return verified,
            Tested::Passed { candidate, trial, subject } => (candidate, trial, subject),
        };
        let own_work = Opinion::None { why: "a person put the work forward".into() };
        match self.verdict().map_or(Ok(own_work), |_| self.opinion_on(&subject)) {
            Ok(opinion) => Verified::Green(Box::new(Green { candidate, evidence: trial.conclude(&opinion) })),
            Err(objections) => Verified::Red(Fault::objected(objections)),
        }
    }

    /// A person's uncommitted work is neither left behind nor committed for them.
    pub fn refuse_if_untidy(&self, command: &str) -> Result<()> {
        let workspace = &self.claim()?.workspace;
        let checkout = Checkout::new(&workspace.worktree);
        if !checkout.exists() {
            return Ok(());
        }
        let unfinished =
            checkout.operation()?.map(|operation| format!("the worktree is in the middle of a {operation}"));
        let failure = match (self.off_branch()?.or(unfinished), self.uncommitted()?) {
            (Some(clause), _) => Failure::needs_person(format!("{clause}: {}", checkout.dir.display()))
                .with(self.hint(&format!("when all the work is committed on {}", workspace.branch), command)),
            (None, files) if files.is_empty() => return Ok(()),
            (None, files) => Failure::needs_person(format!(
                "{} has uncommitted changes in {}",
                self.id,
                checkout.dir.display()
            ))
            .details(files.iter().map(Change::name))
            .with(self.hint("commit or remove them, then run", command)),
        };
        Err(failure.into())
    }

    pub fn with_rerun_hint(&self, failure: Failure) -> Failure {
        match &self.progress.fault {
            Some(fault) if fault.kind == FaultKind::Red => failure.hint(
                "if the machine was at fault and not the code",
                ["finish", self.id.as_str(), "--rerun"],
            ),
            _ => failure,
        }
    }
}

impl Run<'_> {
    pub fn verify(&mut self, reviewer: Reviewer) -> Result<()> {
        self.refuse_if_untidy("finish")?;
        self.refuse_if_users_files_are_committed()?;
        let trunk = self.trunk_tip()?;
        let candidate = match self.leave_dropped_base(&trunk)? {
            Some(fault) => Err(fault),
            None => self.candidate(trunk, self.tip()?, Purpose::Landing)?,
        };
        self.begin_watch(Scope::Repository)?;
        let tested = self.test(candidate);
        self.end_watch(Scope::Repository, "its verification")?;
        let tested = tested?;
        if let Tested::Passed { candidate, trial, subject } = &tested
            && self.lacks_review(subject)
        {
            if reviewer == Reviewer::MustWait {
                return self.record(Event::Submitted { verdict: None });
            }
            self.review(subject.clone(), candidate, &candidate.merge, trial)?;
        }
        match self.conclude(tested) {
            Verified::Green(green) => self.record(Event::Verified(green)),
            Verified::Red(fault) => self.record(Event::Faulted { fault }),
            Verified::TrunkRed(fault) => {
                let failure = Failure::refused(format!(
                    "{}, so {} is not to blame and has not landed",
                    fault.summary, self.id
                ))
                .general()
                .details(fault.evidence.clone())
                .with(
                    self.hint("if this ticket is meant to repair it, give the agent another go", "implement"),
                )
                .with(self.hint("otherwise repair trunk or the recipe, then run", "flow"));
                self.record(Event::TrunkRed { fault })?;
                bail!(failure)
            }
        }
    }

    fn refuse_if_users_files_are_committed(&self) -> Result<()> {
        let Some(before) = self.progress.tip_before_agents.clone() else { return Ok(()) };
        if self.progress.users_files.is_empty() || self.options.is_submitted {
            return Ok(());
        }
        let written = self.repo.paths_written(&self.tip()?, &[before, self.trunk_tip()?])?;
        let mut swept: Vec<_> = written.iter().map(|path| path.display().to_string()).collect();
        swept.retain(|name| self.progress.users_files.contains(name));
        if !swept.is_empty() {
            bail!(
                Failure::needs_person(format!(
                    "the agent of {} committed edits that you made before pickup",
                    self.id
                ))
                .details(swept)
                .with(self.hint("to look", "diff"))
                .with(self.hint("take them out of the branch, or let them land, with", "finish"))
            );
        }
        Ok(())
    }
}
