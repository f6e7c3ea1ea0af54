//! Moving trunk to a verified merge, once, and what follows from that.

use anyhow::{Context, Result, bail};

use super::event::{Event, Green};
use super::machine::Step;
use super::run::Run;
use super::verify::Reviewer;
use crate::error::{Failure, Hint};
use crate::ledger::{Attestation, Candidate, landed_ref};
use crate::proof::{Bench, Task};
use crate::repo::{Advance, Key, Oid};
use crate::ticket::{Author, DoneBy, Standing, State, checklist};

/// How often a merge is built and verified again because trunk moved on.
pub const MOST_REPEATS: usize = 5;

impl Run<'_> {
    pub fn land(&mut self) -> Result<()> {
        let _lock = self.project.store.lock_landing(self.reporter)?;
        for repeat in 0..=MOST_REPEATS {
            self.refresh()?;
            self.refuse_standing_findings()?;
            let green = self.progress.green.clone().context("nothing is verified")?;
            if self.is_current(&green)? && self.move_trunk(green)? {
                return Ok(());
            } else if repeat < MOST_REPEATS {
                self.reporter.done(format!(
                    "{} or the ticket changed meanwhile; verifying again",
                    self.settings.trunk
                ));
                self.verify(Reviewer::MustWait)?;
                if self.next() != Step::Land {
                    return Ok(());
                }
            }
        }
        bail!(
            Failure::limit(format!(
                "{} moved during each of {} verifications",
                self.settings.trunk,
                MOST_REPEATS + 1
            ))
            .with(self.hint("when it is quieter", "finish"))
        )
    }

    fn is_current(&self, Green { candidate, evidence }: &Green) -> Result<bool> {
        let pinned = &self.claim()?.criteria;
        let are_judged = pinned.len() == evidence.criteria.len()
            && evidence.criteria.iter().zip(pinned).all(|(judged, criterion)| judged.is_about(criterion));
        Ok(are_judged && candidate.trunk == self.trunk_tip()? && candidate.tip == self.tip()?)
    }

    fn move_trunk(&mut self, Green { candidate, evidence }: Green) -> Result<bool> {
        self.record(Event::Landing { merge: candidate.merge.clone() })?;
        self.project.ledger(&self.settings).attest(&Attestation {
            format: Attestation::FORMAT,
            ticket: self.id.clone(),
            candidate: candidate.clone(),
            evidence,
            agent: self.progress.agent.clone(),
            dollars: self.progress.dollars(),
        })?;
        let again = self.hint("then run", "finish");
        let has_moved = self.advance_trunk(&candidate.trunk, &candidate.merge, "land", again)?;
        if has_moved {
            self.landed(candidate)?;
        }
        Ok(has_moved)
    }

    /// False if trunk is no longer at `from`. `again` is the command that carries on after a refusal.
    pub fn advance_trunk(&self, from: &Oid, to: &Oid, verb: &str, again: Hint) -> Result<bool> {
        let (id, trunk) = (&self.id, &self.settings.trunk);
        let (failure, first) = match self.repo.advance(trunk, from, to, &format!("git tf: {verb} {id}"))? {
            Advance::Done => return Ok(true),
            Advance::Moved => return Ok(false),
            Advance::InTheWay { checkout, files } => {
                let message = format!(
                    "cannot {verb} {id} yet: it would overwrite your uncommitted files in {}",
                    checkout.display()
                );
                (Failure::needs_person(message).details(files), "commit, stash or move them")
            }
            Advance::Busy { checkout, operation } => {
                let message = format!(
                    "cannot {verb} {id} yet: {trunk} is in the middle of a {operation} in {}",
                    checkout.display()
                );
                (Failure::needs_person(message), "finish or abort that")
            }
            Advance::Locked { complaint } => {
                let message = format!("cannot {verb} {id} yet: another git command holds a lock");
                (
                    Failure::needs_person(message).details([complaint]),
                    "let it end, or remove the lock if none is running",
                )
            }
        };
        bail!(failure.with(Hint { purpose: format!("{first}, {}", again.purpose), ..again }))
    }

    /// Catches up with a landing that moved trunk and was killed before it could say so.
    pub fn notice_landing(&mut self) -> Result<()> {
        let Some(Green { candidate, .. }) = self.progress.landing.clone() else { return Ok(()) };
        let trunk = self.trunk_tip()?;
        // A `pull --rebase` since then has dropped the merge, but it has kept the work.
        let was_rebased = || -> Result<bool> {
            let held = self.repo.former_tips(&self.settings.trunk, 0)?.contains(&candidate.merge);
            Ok(
                held && matches!(self.repo.merge(&trunk, &candidate.tip)?, crate::repo::Merged::Tree(tree) if tree == self.repo.tree_of(&trunk)?)
            )
        };
        if self.repo.contains(&trunk, &candidate.merge)? || was_rebased()? {
            self.landed(candidate)?;
        }
        Ok(())
    }

    fn landed(&mut self, Candidate { trunk, merge, .. }: Candidate) -> Result<()> {
        self.project.ledger(&self.settings).mark_landed(&trunk, &merge)?;
        self.repo.set_ref(&landed_ref(&self.id), &merge, "git tf: landed")?;
        self.record(Event::Landed { merge })
    }

    fn last_landing(&self) -> Result<&Green> {
        self.progress.landed.as_ref().context("nothing has landed")
    }

    pub fn close(&mut self) -> Result<()> {
        self.record_with(|run| {
            let evidence = &run.last_landing()?.evidence;
            let tracker = &run.project.tracker;
            let ticket = tracker.update(&run.id, &mut |ticket| {
                // A criterion that was added during the landing has no evidence.
                for criterion in &mut ticket.criteria {
                    let judged = evidence.criteria.iter().find(|judged| judged.is_about(criterion));
                    criterion.status = judged.map_or(Standing::Residual, |judged| judged.criterion.status);
                }
                let is_proven = evidence.earns() == State::Done
                    && ticket.criteria.iter().all(|criterion| criterion.status == Standing::Proven);
                (ticket.state, ticket.done_by) =
                    if is_proven { (State::Done, Some(DoneBy::Proven)) } else { (State::Testing, None) };
                if !is_proven {
                    ticket.description =
                        checklist::with(&ticket.description, &ticket.title, evidence.checklist().into_iter());
                }
                Ok(())
            })?;
            run.drop_escalations(&ticket, "has landed")?;
            super::epics::settle_above(run.project, &ticket)?;
            Ok(Event::Closed { state: ticket.state })
        })
    }

    /// Drops the open escalations of `ticket`, which `why` has made moot.
    pub fn drop_escalations(&self, ticket: &crate::ticket::Ticket, why: &str) -> Result<()> {
        let tracker = &self.project.tracker;
        for blocker in tracker.get_many(&ticket.needs)? {
            if blocker.is_escalation() && blocker.state == State::Inbox {
                tracker.add_note(
                    &blocker.id,
                    Author::GitTf,
                    &format!("Dropped, since {} {why}.", ticket.id),
                )?;
                tracker.move_to(&blocker.id, State::Dropped)?;
            }
        }
        Ok(())
    }

    /// Deploys from a clean checkout of trunk: the user's own may hold unverified edits.
    pub fn deploy(&mut self) -> Result<()> {
        if let Some(deploy) = Task::deploy(&self.settings) {
            let _lock = self.project.store.lock_deploy(self.reporter)?;
            let bench = Bench::holding(
                &self.trunk_tip()?,
                self.repo,
                &self.project.store,
                &self.settings,
                self.reporter,
            )?;
            for task in Task::setup(&self.settings).iter().chain([&deploy]) {
                let finished = task.run_as_user(&bench.site(), &self.settings, self.reporter)?;
                if !finished.ran.passed() {
                    bail!(
                        Failure::error(format!("{} has landed, but {}", self.id, finished.summary()))
                            .general()
                            .details(finished.evidence())
                            .with(Key::Deploy.hint("to change it", "COMMAND"))
                            .with(self.hint("to deploy again and tidy up", "finish"))
                    );
                }
            }
            self.reporter.done("Deployed");
        }
        self.record(Event::Deployed)
    }
}
