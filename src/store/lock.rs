//! Locks between `git tf` processes. The kernel releases one when its holder dies, so none can stick.

use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Store;
use crate::process::{RunId, interrupt};
use crate::report::Reporter;

const POLL: Duration = Duration::from_millis(10);
/// A shorter wait is not worth a line.
const QUIET_WAIT: Duration = Duration::from_secs(1);

/// The file names the holder, and is emptied on release.
pub struct Lock {
    file: File,
    /// The last holder died without releasing it.
    pub was_abandoned: bool,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.file.set_len(0);
        // Closing is not enough while another thread's child holds a copy, between fork and exec.
        let _ = self.file.unlock();
    }
}

pub enum LockAttempt {
    Acquired(Lock),
    /// By the process with this id.
    HeldBy(String),
}

impl LockAttempt {
    pub fn acquired(self) -> Option<Lock> {
        match self {
            Self::Acquired(lock) => Some(lock),
            Self::HeldBy(_) => None,
        }
    }
}

impl Store {
    /// Whatever a dead holder left running is ended first.
    pub fn try_lock(&self, name: &str) -> Result<LockAttempt> {
        let path = self.folder("locks")?.join(name);
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        let attempt = file.try_lock();
        let holder = RunId::parse(&std::fs::read_to_string(&path)?);
        match attempt {
            Err(TryLockError::WouldBlock) => {
                Ok(LockAttempt::HeldBy(holder.map_or("unknown".into(), |run| run.pid().to_owned())))
            }
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
            Ok(()) => {
                if let Some(dead) = &holder {
                    dead.settle()?;
                }
                file.set_len(0)?;
                file.write_all_at(RunId::current().as_str().as_bytes(), 0)?;
                Ok(LockAttempt::Acquired(Lock { file, was_abandoned: holder.is_some() }))
            }
        }
    }

    /// The pid of a live holder. Unlike `try_lock`, this ends nothing that a dead one left.
    pub fn holder(&self, name: &str) -> Option<String> {
        live_holder(&self.dir.join("locks").join(name))
    }

    /// The pid of a process that holds any lock.
    pub fn any_holder(&self) -> Option<String> {
        any_holder(&self.dir)
    }

    /// Held while trunk is moved, and never during an agent call.
    pub fn lock_landing(&self, reporter: &dyn Reporter) -> Result<Lock> {
        self.lock("landing", "another landing", reporter)
    }

    /// Git's own commands trip over a worktree or a branch that is half added or half removed.
    pub fn lock_worktrees(&self, reporter: &dyn Reporter) -> Result<Lock> {
        self.lock("worktrees", "another worktree, fetch or rebase", reporter)
    }

    /// So that an older trunk is never deployed over a newer one.
    pub fn lock_deploy(&self, reporter: &dyn Reporter) -> Result<Lock> {
        self.lock("deploy", "another deploy", reporter)
    }

    /// One of `places` for a verification.
    pub fn lock_check_job(&self, places: usize, reporter: &dyn Reporter) -> Result<Lock> {
        let names: Vec<_> = (1..=places).map(|number| format!("check-{number}")).collect();
        self.lock_any(&names, "another verification", reporter)
    }

    /// So that one process tests trunk, and the others use its result.
    pub fn lock_trunk_check(&self, reporter: &dyn Reporter) -> Result<Lock> {
        self.lock("trunk-check", "trunk to be tested", reporter)
    }

    fn lock(&self, name: &str, waiting_for: &str, reporter: &dyn Reporter) -> Result<Lock> {
        self.lock_any(&[name.into()], waiting_for, reporter)
    }

    fn lock_any(&self, names: &[String], waiting_for: &str, reporter: &dyn Reporter) -> Result<Lock> {
        let start = Instant::now();
        while start.elapsed() < QUIET_WAIT {
            if let Some(lock) = self.lock_or_pause(names)? {
                return Ok(lock);
            }
        }
        reporter.while_busy(&format!("Waiting for {waiting_for}"), || {
            loop {
                if let Some(lock) = self.lock_or_pause(names)? {
                    return Ok(lock);
                }
            }
        })
    }

    fn lock_or_pause(&self, names: &[String]) -> Result<Option<Lock>> {
        for name in names {
            if let Some(lock) = self.try_lock(name)?.acquired() {
                return Ok(Some(lock));
            }
        }
        interrupt::check()?;
        std::thread::sleep(POLL);
        Ok(None)
    }
}

/// The pid of a process that holds any lock in the store's folder.
pub(super) fn any_holder(store_dir: &Path) -> Option<String> {
    store_dir.join("locks").read_dir().ok()?.flatten().find_map(|entry| live_holder(&entry.path()))
}

fn live_holder(lock_file: &Path) -> Option<String> {
    let holder = RunId::parse(&std::fs::read_to_string(lock_file).ok()?)?;
    let file = File::open(lock_file).ok()?;
    file.try_lock_shared().is_err().then(|| holder.pid().to_owned())
}
