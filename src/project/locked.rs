//! A ticket that this process alone may move.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::view::{Action, TicketView};
use crate::error::Failure;
use crate::exec::{self, Runner, Unaccounted};
use crate::guard::audit::{Finding, Scope};
use crate::lifecycle::{Event, Target};
use crate::process::interrupt::{self, StopFile};
use crate::store::{Lock, LockAttempt, Store};
use crate::ticket::TicketId;

pub fn lock_name(id: &TicketId) -> String {
    format!("ticket-{id}")
}

fn stop_file(store: &Store, id: &TicketId) -> Result<PathBuf> {
    Ok(store.folder("stop")?.join(id.as_str()))
}

/// Asks whoever holds the ticket to end its agent or check, and to let go of it.
pub fn request_stop(store: &Store, id: &TicketId) -> Result<()> {
    Ok(std::fs::write(stop_file(store, id)?, "")?)
}

pub struct LockedTicket<'a> {
    view: TicketView<'a>,
    /// In bytes: a prompt that a model has found too long during this command.
    pub refused_prompt_length: Option<usize>,
    stop: StopFile,
    _lock: Lock,
}

pub enum TicketLock<'a> {
    Acquired(Box<LockedTicket<'a>>),
    /// The id of the process that has it.
    HeldBy(String),
}

impl<'a> std::ops::Deref for LockedTicket<'a> {
    type Target = TicketView<'a>;

    fn deref(&self) -> &TicketView<'a> {
        &self.view
    }
}

impl<'a> LockedTicket<'a> {
    pub fn try_lock(view: TicketView<'a>) -> Result<TicketLock<'a>> {
        interrupt::catch()?;
        let lock = match view.project.store.try_lock(&lock_name(&view.id))? {
            LockAttempt::Acquired(lock) => lock,
            LockAttempt::HeldBy(pid) => return Ok(TicketLock::HeldBy(pid)),
        };
        let stop = StopFile::watch(stop_file(&view.project.store, &view.id)?);
        let mut ticket = Self { view, refused_prompt_length: None, stop, _lock: lock };
        ticket.refresh()?;
        ticket.end_stale_watch()?;
        Ok(TicketLock::Acquired(Box::new(ticket)))
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.project.store.append(&self.id, &event)?;
        self.refresh()
    }

    /// Records the event that `change` returns together with its other writes: both or neither.
    pub fn record_with(&mut self, change: impl FnOnce(&TicketView) -> Result<Event>) -> Result<()> {
        let store = &self.project.store;
        store.atomically(|| store.append(&self.id, &change(self)?))?;
        self.refresh()
    }

    /// Records it if a person has asked to stop this ticket, and returns the failure that says so.
    pub fn notice_stop(&mut self) -> Result<Option<Failure>> {
        if !self.stop.take_request() || interrupt::requested() {
            return Ok(None);
        }
        self.record(Event::Stopped)?;
        let failure = Failure::needs_person(format!("{} was stopped, and its work is kept", self.id));
        Ok(Some(failure.with(self.hint("to carry on", Action::Flow))))
    }

    /// Sets the target of a ticket that is about to be picked up.
    pub fn aim_at(&mut self, target: Target) {
        self.view.aim = Some(target);
    }

    pub fn is_aimed(&self) -> bool {
        self.view.aim.is_some()
    }

    /// Reads the journal again, where a person's `edit` may have pinned new criteria.
    pub fn refresh(&mut self) -> Result<()> {
        self.view.state = self.project.state(&self.id)?;
        Ok(())
    }

    /// Runs the ticket's code under the audit, and stops the ticket at any finding. `during` names what runs.
    pub fn watched<T>(
        &mut self,
        scope: Scope,
        during: &str,
        work: impl FnOnce(&mut Self, &Runner) -> Result<T>,
    ) -> Result<T> {
        let id = self.id.clone();
        let findings = match exec::watched(self.host(), &id, scope, |runner| work(self, runner)) {
            Ok(value) => return Ok(value),
            Err(error) => error.downcast::<Unaccounted>()?.0,
        };
        self.record(Event::Audited { findings: findings.iter().map(Finding::to_string).collect() })?;
        let message = format!("{id} is stopped: git tf cannot account for what changed during {during}");
        let failure = self.host().audit().report(Failure::refused(message), &findings)?;
        bail!(failure.then(self.hint("then carry on with", Action::Flow)))
    }

    /// Nothing is built on what the audit has found, until a person undoes or accepts it.
    pub fn refuse_standing_findings(&self) -> Result<()> {
        let audit = self.host().audit();
        let findings = audit.standing()?;
        if !findings.is_empty() {
            let message = format!("{} cannot go on while the audit has findings", self.id);
            bail!(audit.report(Failure::refused(message).general(), &findings)?);
        }
        Ok(())
    }

    /// Ends the watch of a run that was killed. The user has been at their checkout since, so that is left out.
    fn end_stale_watch(&self) -> Result<()> {
        for finding in self.host().end_watch(&self.id, Scope::Repository)? {
            if !finding.can_stand() {
                self.reporter.warn(format!("since {} was last run, {finding}", self.id));
            }
        }
        Ok(())
    }
}
