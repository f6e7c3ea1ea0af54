//! Letting a command run alone, and telling whether one did. It holds across all `git tf` processes of a repository.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::host::Host;
use crate::process::interrupt;

const POLL: Duration = Duration::from_millis(20);

static TAKES_TURNS: AtomicBool = AtomicBool::new(false);

/// Makes every later command of this process run alone. Returns whether that is news.
pub fn take_turns_from_now_on() -> bool {
    !TAKES_TURNS.swap(true, Ordering::Relaxed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    /// Other commands may run meanwhile.
    Any,
    Alone,
}

/// The right to run one command. Each holder has a lock on one file, and adds a byte to it when it starts.
pub struct Turn {
    file: File,
    length_at_start: u64,
    had_company_at_start: bool,
}

impl Turn {
    pub fn wait_for(host: Host, company: Company) -> Result<Self> {
        let folder = host.store.folder("turns")?;
        let open = |name| File::options().append(true).create(true).open(folder.join(name));
        // Whoever waits to be alone holds this, so that no stream of newcomers keeps it waiting.
        let queue = open("queue")?;
        wait(host, || queue.try_lock())?;
        let mut file = open("running")?;
        let mut had_company_at_start = false;
        if company == Company::Alone || TAKES_TURNS.load(Ordering::Relaxed) {
            wait(host, || file.try_lock())?;
        } else {
            had_company_at_start = file.try_lock().is_err();
            wait(host, || file.try_lock_shared())?;
        }
        if !had_company_at_start {
            file.set_len(0)?;
        }
        file.write_all(b".")?;
        let length_at_start = file.metadata()?.len();
        queue.unlock()?;
        Ok(Self { file, length_at_start, had_company_at_start })
    }

    /// Whether another command has run at any time since this turn began.
    pub fn has_overlapped(&self) -> Result<bool> {
        Ok(self.had_company_at_start || self.file.metadata()?.len() != self.length_at_start)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child holds a copy, between fork and exec.
        let _ = self.file.unlock();
    }
}

fn wait(host: Host, try_lock: impl Fn() -> Result<(), TryLockError>) -> Result<()> {
    let has_lock_within = |polls: usize| -> Result<bool> {
        for _ in 0..polls {
            match try_lock() {
                Ok(()) => return Ok(true),
                Err(TryLockError::WouldBlock) => interrupt::check()?,
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            std::thread::sleep(POLL);
        }
        Ok(false)
    };
    // A short wait is not worth a line.
    if !has_lock_within(50)? {
        host.reporter.while_busy("Waiting for another verification", || has_lock_within(usize::MAX))?;
    }
    Ok(())
}
