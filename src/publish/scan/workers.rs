//! Spreading jobs over all cores, while the calling thread reports progress.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use anyhow::{Result, anyhow};

use crate::report::{Report, Reporter};

const TICK: Duration = Duration::from_millis(100);

pub fn count() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

pub struct Stage<'a> {
    pub reporter: &'a dyn Reporter,
    pub label: &'a str,
    /// What the jobs will count up to.
    pub total: usize,
}

impl Stage<'_> {
    /// Each thread has one worker; these are handed back. The first error stops all.
    pub fn run<W: Send, J: Sync>(
        &self,
        jobs: &[J],
        new_worker: impl Fn() -> W,
        work: impl Fn(&mut W, &J, &AtomicUsize) -> Result<()> + Sync,
    ) -> Result<Vec<W>> {
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let drain = |mut worker: W| {
            while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)) {
                work(&mut worker, job, &done).inspect_err(|_| next.store(jobs.len(), Relaxed))?;
            }
            Ok(worker)
        };
        match jobs.len() {
            0 => return Ok(Vec::new()),
            1 => return Ok(vec![drain(new_worker())?]),
            _ => {}
        }
        std::thread::scope(|scope| {
            let (alive, all_ended) = mpsc::channel::<()>();
            let start = |_| {
                let (worker, alive, drain) = (new_worker(), alive.clone(), &drain);
                scope.spawn(move || {
                    let _alive = alive;
                    drain(worker)
                })
            };
            let threads: Vec<_> = (0..count().min(jobs.len())).map(start).collect();
            drop(alive);
            while all_ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.reporter.report(Report::Progress {
                    label: self.label,
                    done: done.load(Relaxed),
                    total: self.total,
                });
            }
            threads
                .into_iter()
                .map(|thread| thread.join().map_err(|_| anyhow!("a thread of the scan crashed"))?)
                .collect()
        })
    }
}
