//! Watching how much memory a child and its descendants hold.
//!
//! An address-space limit would not do: node, Go and the JVM reserve far more than they use.

use std::time::{Duration, Instant};

use rustix::process::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Input, Stream, Tail, Watcher};

/// Each poll lists all processes. With no limit to enforce, a rough peak will do.
const POLL: Duration = Duration::from_millis(250);
const POLL_WITHOUT_LIMIT: Duration = Duration::from_secs(3);

/// Keeps the end of a child's output, and stops the child when its session holds more than `limit` bytes.
pub struct MemoryWatcher {
    pub tail: Tail,
    /// The most resident bytes seen at once.
    pub peak: u64,
    limit: u64,
    session: Option<sysinfo::Pid>,
    last_poll: Instant,
}

impl MemoryWatcher {
    pub fn new(tail: Tail, limit: u64) -> Self {
        Self { tail, peak: 0, limit, session: None, last_poll: Instant::now() }
    }
}

impl Watcher for MemoryWatcher {
    fn started(&mut self, _: Input, leader: Pid) {
        self.session = Some(sysinfo::Pid::from_u32(leader.as_raw_pid().unsigned_abs()));
    }

    fn output(&mut self, stream: Stream, chunk: &[u8]) -> anyhow::Result<()> {
        self.tail.output(stream, chunk)
    }

    fn tick(&mut self, _: Duration) {
        let poll = if self.limit == u64::MAX { POLL_WITHOUT_LIMIT } else { POLL };
        if self.last_poll.elapsed() > poll
            && let Ok(mut system) = System::new()
        {
            let facts = ProcessRefreshKind::nothing().without_tasks().with_memory();
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
            let members = system.processes().values().filter(|process| process.session_id() == self.session);
            self.peak = self.peak.max(members.map(sysinfo::Process::memory).sum());
            self.last_poll = Instant::now();
        }
    }

    fn last_words(&self) -> Vec<String> {
        self.tail.last_words()
    }

    fn wants_to_stop(&self) -> bool {
        self.peak > self.limit
    }
}
