//! Finding a child's descendants after they left its process group or outlived `git tf`.
//!
//! Every supervised child carries a mark in its environment, which its descendants inherit. It also leads a session,
//! which finds those whose environment is cleared, or hidden as macOS hides that of its own shells.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind};

/// Space-separated marks, one for each `git tf` above this process.
const MARKS: &str = "GIT_TF_MARKS";
/// The hidden subcommand that calls [`end_marked`].
pub const WATCHDOG_COMMAND: &str = "end-marked";

const POLL: Duration = Duration::from_millis(20);
const WAIT_AFTER_SIGTERM: Duration = Duration::from_secs(1);
const WAIT_AFTER_SIGKILL: Duration = Duration::from_secs(10);
const WAIT_FOR_GIT: Duration = Duration::from_secs(120);

/// Names one `git tf` process for all time, which a pid does not.
#[derive(Clone, Debug)]
pub struct RunId(String);

impl RunId {
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<RunId> =
            LazyLock::new(|| RunId(format!("{}-{:08x}", std::process::id(), fastrand::u32(..))));
        &CURRENT
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.contains('-').then(|| Self(text.trim().to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn pid(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// Marks a git child by its arguments, which git's own daemons do not inherit.
    pub fn git_setting(&self) -> String {
        format!("ticket-flow-run.id={}", self.0)
    }

    /// Clears up after a dead run: ends its agents and checks, and lets its git commands finish.
    pub fn settle(&self) -> Result<()> {
        let mark = format!("{}/", self.0);
        end_marked(&mark, None)?;
        // Only its watchdogs know its children's sessions.
        let is_watchdog = |process: &Process| {
            let names_it = |pair: &[OsString]| {
                pair[0] == WATCHDOG_COMMAND && pair[1].to_string_lossy().starts_with(&mark)
            };
            process.cmd().windows(2).any(names_it)
        };
        let setting = OsString::from(self.git_setting());
        repeat_while_any(
            |process| is_watchdog(process) || process.cmd().contains(&setting),
            WAIT_FOR_GIT,
            |_, _| {},
        )
    }
}

/// Marks one child, and ends it with its descendants if this process dies before the guard drops.
pub(super) struct Watchdog {
    mark: String,
    session: Option<u32>,
    child: Child,
}

impl Watchdog {
    pub fn watch(command: &mut Command) -> Result<Self> {
        static CHILDREN: AtomicU32 = AtomicU32::new(0);
        let mark = format!("{}/{}/", RunId::current().0, CHILDREN.fetch_add(1, Ordering::Relaxed));
        command.env(MARKS, format!("{} {mark}", std::env::var(MARKS).unwrap_or_default()));
        // The first `read` gets the session, if there is one. The second returns when this process is gone.
        let mut watchdog = super::shell(r#"read -r session; read -r _; exec "$0" "$@" $session"#);
        watchdog.arg(std::env::current_exe()?).args([WATCHDOG_COMMAND, &mark]);
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { child: super::detach(&mut watchdog).spawn()?, mark, session: None })
    }

    /// Takes in the session that the child, now started, is the `leader` of.
    pub fn watch_session(&mut self, leader: u32) {
        self.session = Some(leader);
        // An error means that something has killed the watchdog, which is no reason to stop the child.
        let _ = self.child.stdin.as_mut().map(|stdin| writeln!(stdin, "{leader}"));
    }

    /// Ends the child and its descendants now.
    pub fn end_all(&self) -> Result<()> {
        end_marked(&self.mark, self.session)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Ends every process that carries a mark starting with `mark`, or is in `session`.
pub fn end_marked(mark: &str, session: Option<u32>) -> Result<()> {
    let needle = format!(" {mark}");
    let is_marked = |process: &Process| {
        let mut variables = process.environ().iter().filter_map(|variable| variable.to_str());
        variables.any(|variable| variable.starts_with(MARKS) && variable.contains(&needle))
            || session.is_some_and(|session| process.session_id().is_some_and(|own| own.as_u32() == session))
    };
    repeat_while_any(is_marked, WAIT_AFTER_SIGKILL, |process, waited| {
        // A signal in the instant after git has made a lock file leaves that file. With its hooks and its
        // input gone, git soon ends by itself.
        let grace = if process.name() == "git" { WAIT_AFTER_SIGTERM } else { Duration::ZERO };
        let Some(waited) = waited.checked_sub(grace) else { return };
        process.kill_with(if waited < WAIT_AFTER_SIGTERM { Signal::Term } else { Signal::Kill });
    })
}

fn repeat_while_any(
    wanted: impl Fn(&Process) -> bool,
    timeout: Duration,
    act: impl Fn(&Process, Duration),
) -> Result<()> {
    let facts = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_environ(UpdateKind::Always);
    let start = Instant::now();
    while start.elapsed() < timeout {
        let mut system = System::new().map_err(|error| anyhow!("cannot list processes: {error}"))?;
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
        let living = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
        let found: Vec<_> = living.filter(|process| wanted(process)).collect();
        if found.is_empty() {
            break;
        }
        found.into_iter().for_each(|process| act(process, start.elapsed()));
        std::thread::sleep(POLL);
    }
    Ok(())
}
