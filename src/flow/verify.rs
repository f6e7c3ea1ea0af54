//! From the branch as it stands to green evidence or a fault.

use anyhow::{Result, bail};

use super::candidate::Purpose;
use super::event::{Event, Green};
use super::fault::{Fault, FaultKind};
use super::run::{Run, Work};
use super::{Options, Project};
use crate::error::Failure;
use crate::guard::audit::Scope;
use crate::ledger::Candidate;
use crate::proof::{Judgement, Recall, Verifier};
use crate::repo::{Change, Checkout};
use crate::ticket::TicketId;

#[derive(serde::Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Verified {
    Green(Box<Green>),
    Red(Fault),
    TrunkRed(Fault),
}

/// The answer that `finish` would give, with nothing changed. An agent's uncommitted files count,
/// since they will be committed for it.
pub fn verify(project: &Project, id: &TicketId, rerun: bool) -> Result<Verified> {
    crate::process::interrupt::catch()?;
    let work = Work::read(
        project,
        id,
        Options { rerun, is_submitted: project.actor.is_person(), ..Options::default() },
    )?;
    work.claim()?;
    work.settings.recipe()?;
    let tip = if project.actor.is_person() && work.progress.open_call.is_none() {
        work.refuse_if_untidy("verify")?;
        work.tip()?
    } else {
        work.snapshot()?
    };
    let candidate = work.candidate(work.trunk_tip()?, tip, Purpose::Preview)?;
    work.judge(candidate)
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
        }
    }

    fn judge(&self, candidate: Result<Candidate, Fault>) -> Result<Verified> {
        let candidate = match candidate {
            Ok(candidate) => candidate,
            Err(fault) => return Ok(Verified::Red(fault)),
        };
        let trunk = &self.settings.trunk;
        Ok(
            match self.verifier().judge(
                &candidate,
                &self.claim()?.criteria,
                self.progress.verdict.as_ref(),
            )? {
                Judgement::Green(evidence) => Verified::Green(Box::new(Green { candidate, evidence })),
                Judgement::Red(failure) => Verified::Red(Fault::red(&failure, trunk)),
                Judgement::TrunkRed(failure) => {
                    let summary = format!(
                        "{trunk} itself is red: {} there too",
                        failure.summary().replace(" on trunk", "")
                    );
                    let remedy =
                        "If this ticket is meant to repair that, it has not yet. If not, answer `blocked`.";
                    Verified::TrunkRed(
                        Fault::new(FaultKind::Red, summary, remedy).showing(failure.evidence()),
                    )
                }
            },
        )
    }

    /// A person's uncommitted work is neither left behind nor committed for them.
    fn refuse_if_untidy(&self, command: &str) -> Result<()> {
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
    pub fn verify(&mut self) -> Result<()> {
        self.refuse_if_untidy("finish")?;
        self.refuse_if_users_files_are_committed()?;
        let trunk = self.trunk_tip()?;
        let candidate = match self.leave_dropped_base(&trunk)? {
            Some(fault) => Err(fault),
            None => self.candidate(trunk, self.tip()?, Purpose::Landing)?,
        };
        self.begin_watch(Scope::Repository)?;
        let verified = self.judge(candidate);
        self.end_watch(Scope::Repository, "its verification")?;
        match verified? {
            Verified::Green(green) => self.record(Event::Verified(green)),
            Verified::Red(fault) => self.record(Event::Faulted { fault }),
            Verified::TrunkRed(fault) => {
                let failure = Failure::refused(format!(
                    "{}, so {} is not to blame and has not landed",
                    fault.summary, self.id
                ))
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
