//! A lock on one ticket that all clones respect. bd has none, and of two writes at once it keeps one.
//!
//! Each label is a row of its own, so labels that are added at once all survive. A clone adds a label
//! of its own and then reads the ticket; it has the lock if it sees no other clone's. Of two that try
//! at once, at least one sees the other, since both write before they read.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Beads;
use crate::error::Failure;
use crate::process::interrupt;
use crate::repo;
use crate::ticket::TicketId;
use crate::tracker::record::{EDIT_LOCK_PREFIX, Record};

/// A label that has been seen for this long was left by a process that died, and is removed.
/// The waiter measures it, so the clones' clocks need not agree.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
/// A holder that has taken this long takes the lock again before it writes.
const RENEW_AFTER: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct EditLock<'a> {
    beads: &'a Beads,
    id: &'a TicketId,
    /// What all of this clone's labels start with.
    own_prefix: String,
    /// The label that this process has put on the ticket, and when.
    label: Option<(String, Instant)>,
}

impl<'a> EditLock<'a> {
    /// Waits for the lock, and returns it with the ticket as it is then. The caller must have its
    /// turn among this clone's writers.
    pub fn acquire(beads: &'a Beads, id: &'a TicketId) -> Result<(Self, Record)> {
        // A copy of a clone has the same name, in another folder.
        let clone = format!("{} {}", beads.clone_name()?, beads.store.dir().display());
        let own_prefix = format!("{EDIT_LOCK_PREFIX}{:.8}-", repo::digest(clone.as_bytes())?);
        let mut lock = Self { beads, id, own_prefix, label: None };
        let record = lock.wait()?;
        Ok((lock, record))
    }

    /// Call it before a write. It fails if the lock may have lapsed, and `stored` is out of date.
    pub fn renew(&mut self, stored: &Record) -> Result<()> {
        if self.label.as_ref().is_some_and(|(_, since)| since.elapsed() < RENEW_AFTER) {
            return Ok(());
        }
        self.withdraw()?;
        let now = self.wait()?;
        if *stored != (Record { edit_locks: stored.edit_locks.clone(), ..now }) {
            bail!(
                Failure::refused(format!(
                    "{} was changed elsewhere meanwhile, so this change was not made",
                    self.id
                ))
                .hint("to see it before you try again", ["show", self.id.as_str()])
            );
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<Record> {
        let start = Instant::now();
        let mut first_seen: HashMap<String, Instant> = HashMap::new();
        self.announce()?;
        while start.elapsed() < LONGEST_WAIT {
            let record = self.beads.fetch_one(self.id)?;
            let own = self.label.as_ref().map(|(label, _)| label.clone());
            let mut rivals = Vec::new();
            for label in record.edit_locks.iter().filter(|label| Some(*label) != own.as_ref()) {
                let seen_for = first_seen.entry(label.clone()).or_insert_with(Instant::now).elapsed();
                // This clone's writers take turns, so another label of its own is a dead one's.
                if label.starts_with(&self.own_prefix) || seen_for > ABANDONED_AFTER {
                    self.remove_label(label)?;
                }
                rivals.push(label);
            }
            match own.filter(|own| record.edit_locks.contains(own)) {
                Some(_) if rivals.is_empty() => return Ok(record),
                // The lowest label stays and the others make way, so that one of them gets through.
                Some(own) if rivals.iter().any(|rival| **rival < own) => self.withdraw()?,
                None if rivals.is_empty() => self.announce()?,
                _ => std::thread::sleep((start.elapsed() / 4).min(LONGEST_PAUSE)),
            }
            interrupt::check()?;
        }
        bail!(
            Failure::error(format!("cannot lock {} in beads, so it was not changed", self.id))
                .hint("to see whether another clone keeps changing it", ["show", self.id.as_str()])
        )
    }

    /// Each label is new, so that a waiter can tell a busy clone from a dead one.
    fn announce(&mut self) -> Result<()> {
        let label = format!("{}{:08x}", self.own_prefix, fastrand::u32(..));
        self.label = Some((label.clone(), Instant::now()));
        self.beads.bd("label add")?.operands([self.id.as_str(), &label]).run()
    }

    fn withdraw(&mut self) -> Result<()> {
        match self.label.take() {
            Some((label, _)) => self.remove_label(&label),
            None => Ok(()),
        }
    }

    fn remove_label(&self, label: &str) -> Result<()> {
        self.beads.bd("label remove")?.operands([self.id.as_str(), label]).run()
    }
}

impl Drop for EditLock<'_> {
    fn drop(&mut self) {
        // A label that stays is removed by the next writer.
        let _ = self.withdraw();
    }
}
