//! A person's say on finished or failed work.

use anyhow::{Result, bail};

use super::event::{Event, Green};
use super::fault::{Fault, FaultKind};
use super::land::MOST_REPEATS;
use super::machine::Step;
use super::run::Run;
use super::{Options, Project};
use crate::error::{Failure, Hint};
use crate::repo::{Merged, Oid};
use crate::text;
use crate::ticket::{Author, State, Ticket, TicketId};

/// Accepts tickets that are in Testing: all of them, or none.
pub fn accept(project: &Project, ids: &[TicketId]) -> Result<Vec<Ticket>> {
    project.actor.must_be_person("accept a ticket")?;
    project.store.atomically(|| {
        // All are judged before any is moved: a write to beads cannot be rolled back.
        let mut tickets = project.tracker.get_many(ids)?;
        if let Some(Ticket { id, state, .. }) = tickets.iter().find(|ticket| !ticket.state.has_landed()) {
            let refusal =
                Failure::refused(format!("{id} is {state}; only a ticket in testing can be accepted"));
            bail!(match project.progress(id)?.claim {
                Some(_) => refusal.hint("to verify and land it", ["finish", id.as_str()]),
                None => refusal.hint("to close it with no work", ["move", id.as_str(), "done"]),
            });
        }
        let mut accepted = Vec::new();
        for ticket in tickets.iter_mut().filter(|ticket| ticket.state == State::Testing) {
            *ticket = project.tracker.move_to(&ticket.id, State::Done)?;
            super::epics::settle_above(project, ticket)?;
            accepted.push(ticket.id.clone());
        }
        accepted.iter().try_for_each(|id| project.store.append(id, &Event::Accepted))?;
        Ok(tickets)
    })
}

/// Sends work back with a reason that the next agent reads. Returns the revert, if one landed.
pub fn reject(project: &Project, id: &TicketId, reason: &str, revert: bool) -> Result<Option<Oid>> {
    project.actor.must_be_person("reject a ticket")?;
    if reason.trim().is_empty() {
        bail!(
            Failure::usage("give a reason: the next agent works from it")
                .hint("for example", ["reject", id.as_str(), "The menu still overlaps"])
        );
    }
    let mut run = Run::begin(project, id, Options::default())?;
    run.tidy_up_after_landing()?;
    let note = |run: &Run| run.project.tracker.add_note(id, Author::Person, &format!("Rejected: {reason}"));
    if run.progress.claim.is_some() && !run.next().is_preparation() && !revert {
        let fault = Fault::new(FaultKind::Rejected, "a person rejected the work", "Change it accordingly.");
        let (fault, tree) = (fault.showing(vec![reason.into()]), run.repo.tree_of(&run.tip()?)?);
        run.record_with(|run| note(run).map(|()| Event::SentBack { fault, tree }))?;
        return Ok(None);
    }
    if revert && run.progress.claim.is_some() && run.progress.landed.is_some() {
        bail!(
            Failure::refused(format!("{id} is picked up again, on top of its landing"))
                .with(run.hint("to archive that work first", "abandon"))
        );
    }
    let state = run.ticket()?.state;
    let is_reopened = state == State::Backlog && run.progress.landed.is_some();
    if !(state.has_landed() || revert && is_reopened) {
        bail!(
            Failure::refused(format!("{id} is {state}, and has no landed work to reject"))
                .hint("to leave a note", ["note", id.as_str(), reason])
        );
    }
    let revert = if revert { run.revert(reason)? } else { None };
    run.record_with(|run| {
        note(run)?;
        super::epics::settle_above(project, &project.tracker.move_to(id, State::Backlog)?)?;
        Ok(Event::Rejected { reason: reason.into(), revert: revert.clone() })
    })?;
    Ok(revert)
}

/// Archives a ticket's work, removes its branch and worktree, and returns it to the backlog.
pub fn abandon(project: &Project, id: &TicketId) -> Result<Ticket> {
    project.actor.must_be_person("abandon a ticket")?;
    let mut run = Run::begin(project, id, Options::default())?;
    if run.next().is_after_landing() {
        run.tidy_up_after_landing()?;
    } else if run.progress.claim.is_some() {
        run.abandon(State::Backlog)?;
    } else {
        bail!(
            Failure::refused(format!("{id} is not picked up, so there is no work to abandon"))
                .hint("to drop the ticket itself", ["move", id.as_str(), "dropped"])
        );
    }
    run.ticket()
}

impl Run<'_> {
    /// Completes a landing that was cut short, without deploying it.
    pub fn tidy_up_after_landing(&mut self) -> Result<()> {
        self.take_while(|step| step == Step::Close)?;
        if self.next().is_after_landing() { self.take(Step::Release) } else { Ok(()) }
    }

    pub fn abandon(&mut self, state: State) -> Result<()> {
        self.observe_branch()?;
        self.give_spec_back()?;
        self.give_up_pull();
        let (archive, kept) = self.dismantle()?;
        self.let_go(Event::Abandoned { archive, kept }, |run| {
            let ticket = run.project.tracker.move_to(&run.id, state)?;
            run.drop_escalations(&ticket, "was abandoned")
        })
    }

    /// Lands the reverse of the last landing, if the recipe passes with it.
    fn revert(&self, reason: &str) -> Result<Option<Oid>> {
        let (id, name) = (self.id.as_str(), &self.settings.trunk);
        let plain = || Hint::tf("to reopen it and have the agent undo it", ["reject", id, reason]);
        let Some(Green { candidate, .. }) = &self.progress.landed else {
            bail!(
                Failure::refused(format!("git tf landed nothing for {id}, so it has nothing to revert"))
                    .with(plain())
            );
        };
        let title = self.ticket()?.title;
        let message = format!(
            "Revert {id}: {title}\n\n{}\n\nThis reverts the merge {}.\n",
            reason.trim(),
            candidate.merge
        );
        let _lock = self.project.store.lock_landing(self.reporter)?;
        for _ in 0..=MOST_REPEATS {
            let trunk = self.trunk_tip()?;
            let tree = match self.repo.apply(&candidate.merge, &candidate.trunk, &trunk)? {
                Merged::Tree(tree) if tree == self.repo.tree_of(&trunk)? => return Ok(None),
                Merged::Tree(tree) => tree,
                Merged::Conflict(files) => {
                    bail!(
                        Failure::refused(format!("reverting {id} conflicts with later work on {name}"))
                            .details(files)
                            .with(plain())
                    )
                }
            };
            let commit = self.repo.commit(&tree, &[&trunk], &text::printable(&message))?;
            if let Some(failure) = self.verifier().recipe_failure(&commit, "the recipe")? {
                bail!(
                    Failure::refused(format!("with {id} reverted, {}", failure.summary()))
                        .details(failure.evidence())
                        .with(plain())
                );
            }
            if self.advance_trunk(
                &trunk,
                &commit,
                "revert",
                Hint::tf("then run", ["reject", id, reason, "--revert"]),
            )? {
                return Ok(Some(commit));
            }
        }
        bail!(
            Failure::limit(format!("{name} kept moving"))
                .hint("when it is quieter", ["reject", id, reason, "--revert"])
        )
    }
}
