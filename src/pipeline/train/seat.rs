//! The line, as the threads of a queue share it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;

use super::line::{Base, Line, Stage};
use crate::process::interrupt::{self, Cancellation};
use crate::repo::{Oid, Repo, Settings};
use crate::ticket::TicketId;

/// How often one who waits looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(100);

pub struct Train {
    trunk: String,
    shared: Mutex<Shared>,
    has_changed: Condvar,
    /// Tickets may land without anyone being asked.
    is_open: AtomicBool,
}

struct Shared {
    line: Line,
    /// Ends the commands of each ticket's present verification.
    cancellations: HashMap<TicketId, Cancellation>,
    is_stopped: bool,
}

impl Train {
    /// `jobs` is how many agents the queue runs at once.
    pub fn new(repo: &Repo, settings: &Settings, jobs: usize) -> Result<Self> {
        let line = Line::new(settings.trunk_tip(repo)?, settings.check_jobs.unwrap_or(jobs));
        Ok(Self {
            trunk: settings.trunk.clone(),
            shared: Mutex::new(Shared { line, cancellations: HashMap::new(), is_stopped: false }),
            has_changed: Condvar::new(),
            is_open: AtomicBool::new(false),
        })
    }

    pub fn open(&self) {
        self.is_open.store(true, Ordering::Relaxed);
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// Cancels every verification in the line, and starts no other.
    pub fn stop(&self) {
        let mut shared = self.lock();
        shared.is_stopped = true;
        self.announce(&shared);
    }

    pub fn is_running(&self) -> bool {
        !self.lock().is_stopped
    }

    /// The tickets in the line, the next to land first. It notices if trunk has moved.
    pub fn places(&self, repo: &Repo) -> Result<Vec<TicketId>> {
        if self.lock().line.places().is_empty() {
            return Ok(Vec::new());
        }
        self.change(repo, |line| line.places())
    }

    /// A panic leaves the line whole, since each change of it is one call.
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Trunk is read under the lock, so that no older tip can follow a newer one.
    fn change<T>(&self, repo: &Repo, change: impl FnOnce(&mut Line) -> T) -> Result<T> {
        let mut shared = self.lock();
        let tip = repo.tip(&self.trunk)?.ok_or_else(|| Settings::missing_trunk(&self.trunk))?;
        shared.line.trunk_is(tip);
        let value = change(&mut shared.line);
        self.announce(&shared);
        Ok(value)
    }

    fn announce(&self, shared: &Shared) {
        for (ticket, cancellation) in &shared.cancellations {
            if shared.is_stopped || shared.line.stage(ticket) == Some(&Stage::Waiting) {
                cancellation.request();
            }
        }
        self.has_changed.notify_all();
    }

    /// Waits until `ready` gives a value. None if the train is stopped first.
    fn wait<T>(&self, mut ready: impl FnMut(&mut Shared) -> Option<T>) -> Result<Option<T>> {
        let mut shared = self.lock();
        while !shared.is_stopped {
            if let Some(value) = ready(&mut shared) {
                return Ok(Some(value));
            }
            interrupt::check()?;
            shared = self.has_changed.wait_timeout(shared, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(None)
    }
}

/// One ticket's place in the line, which it leaves when this is dropped.
pub struct Seat<'a> {
    train: &'a Train,
    repo: &'a Repo,
    ticket: TicketId,
}

impl<'a> Seat<'a> {
    pub fn take(train: &'a Train, repo: &'a Repo, ticket: &TicketId) -> Result<Self> {
        train.change(repo, |line| line.join(ticket))?;
        Ok(Self { train, repo, ticket: ticket.clone() })
    }

    pub fn go_to_the_end(&self) -> Result<()> {
        self.train.change(self.repo, |line| line.join(&self.ticket))
    }

    /// The base to verify on, and what is requested if that base is lost. None if the train has stopped.
    pub fn wait_for_base(&self) -> Result<Option<(Base, Cancellation)>> {
        self.train.change(self.repo, |_| ())?;
        self.train.wait(|shared| {
            let base = shared.line.start(&self.ticket)?;
            let cancellation = Cancellation::default();
            shared.cancellations.insert(self.ticket.clone(), cancellation.clone());
            Some((base, cancellation))
        })
    }

    pub fn merged(&self, merge: &Oid) -> Result<()> {
        self.train.change(self.repo, |line| line.merged(&self.ticket, merge.clone()))
    }

    /// Waits for the ticket's turn to land. False if it has to be verified again.
    pub fn pass(&self) -> Result<bool> {
        self.train.change(self.repo, |line| line.passed(&self.ticket))?;
        let turn = self.train.wait(|Shared { line, .. }| match line.stage(&self.ticket) {
            Some(Stage::Green { .. }) => line.may_land(&self.ticket).then_some(true),
            _ => Some(false),
        })?;
        Ok(turn == Some(true))
    }

    /// Lets those behind go on without the ticket, and waits for those ahead. True if the failure counts.
    pub fn fail(&self) -> Result<bool> {
        self.train.change(self.repo, |line| line.failed(&self.ticket))?;
        let counts = self.train.wait(|Shared { line, .. }| match line.stage(&self.ticket) {
            Some(Stage::Red { .. }) => None,
            stage => Some(stage == Some(&Stage::AtFault)),
        })?;
        Ok(counts == Some(true))
    }

    pub fn is_at_fault(&self) -> bool {
        self.train.lock().line.stage(&self.ticket) == Some(&Stage::AtFault)
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut shared = self.train.lock();
        // The ticket may just have landed. If trunk cannot be read, the next to ask will say so.
        if let Ok(Some(tip)) = self.repo.tip(&self.train.trunk) {
            shared.line.trunk_is(tip);
        }
        shared.cancellations.remove(&self.ticket);
        shared.line.leave(&self.ticket);
        self.train.announce(&shared);
    }
}
