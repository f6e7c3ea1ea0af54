//! Starting a ticket's code under the audit.

use std::cell::Cell;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail};

use super::host::Host;
use super::slot;
use super::task::{Execution, ResourceLimits, Role, Task};
use crate::agent::{self, Agent, Answer, Call, Meter, Reply};
use crate::error::Failure;
use crate::guard::audit::{Finding, Scope};
use crate::guard::hooks;
use crate::ledger::{Exit, Ran};
use crate::process::{self, Ending, Limits, MemoryWatcher, Tail, Watcher, interrupt};
use crate::repo::Git;
use crate::text;
use crate::ticket::TicketId;

/// How many bytes from the end of a command's output are read.
const OUTPUT_READ: usize = 8 << 20;

/// The error of [`watched`] when the audit finds changes that no person made.
#[derive(Debug)]
pub struct Unaccounted(pub Vec<Finding>);

impl fmt::Display for Unaccounted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the audit found changes that git tf cannot account for")
    }
}

impl std::error::Error for Unaccounted {}

/// Starts the code of one ticket while the audit watches.
pub struct Runner<'a> {
    pub host: Host<'a>,
    pub ticket: &'a TicketId,
    scope: Cell<Scope>,
}

/// Gives `work` a runner, and audits what changed meanwhile. Findings outrank the result of `work`.
pub fn watched<T>(
    host: Host,
    ticket: &TicketId,
    scope: Scope,
    work: impl FnOnce(&Runner) -> Result<T>,
) -> Result<T> {
    let runner = Runner { host, ticket, scope: Cell::new(scope) };
    // An agent's own `git tf verify` runs inside the watch on that agent's call.
    if host.is_agents() {
        return work(&runner);
    }
    host.repair_hooks()?;
    host.audit().watch(ticket, scope)?;
    let result = work(&runner);
    let findings = host.end_watch(ticket, runner.scope.get())?;
    if !findings.is_empty() {
        host.repair_hooks()?;
        bail!(Unaccounted(findings));
    }
    result
}

impl Runner<'_> {
    /// Runs one of the project's commands in `dir`, with `variables` added to its environment.
    pub fn run(
        &self,
        task: &Task,
        dir: &Path,
        limits: ResourceLimits,
        variables: &[(&str, OsString)],
    ) -> Result<Execution> {
        execute(self.host, task, dir, limits, |mut command, limits, watcher| {
            // Under CI, runners do not watch, do not write snapshots and do not reuse a running server.
            if matches!(task.role, Role::Recipe | Role::Check) && std::env::var_os("CI").is_none() {
                command.env("CI", "true");
            }
            command.envs(variables.iter().cloned());
            self.start(command, dir, task.role.into(), limits, watcher)
        })
    }

    /// Runs an agent until it has given an `A`, or cannot.
    pub fn call_agent<A: Answer>(
        &self,
        agent: &dyn Agent,
        call: &Call,
        meter: &mut dyn Meter,
    ) -> Result<Reply> {
        agent::call::<A>(agent, call, self.host.reporter, meter, |command, limits, watcher| {
            self.start(command, call.site.dir, call.role, limits, watcher)
        })
    }

    /// Runs a git command whose hooks may be the ticket's code. Returns its last words if it fails.
    pub fn run_git(&self, git: Git, dir: &Path) -> Result<Option<Vec<String>>> {
        let time = self.host.settings.timeout;
        let mut tail = Tail::keeping(16 << 10);
        let ending = self.start(git.into_command(), dir, "implement", Limits::Task { time }, &mut tail)?;
        interrupt::check()?;
        if ending == Ending::Exited(0) {
            return Ok(None);
        }
        let mut complaint = text::last_lines(&tail.text(), 40);
        if !matches!(ending, Ending::Exited(_)) {
            complaint.push(format!("[ended after {}]", text::duration(time)));
        }
        Ok(Some(complaint))
    }

    /// Leaves the user's checkout out of the audit, for code that is known not to have gone there.
    pub fn clear_users_checkout(&self) {
        self.scope.set(Scope::Repository);
    }

    /// The one function that starts a ticket's code.
    fn start(
        &self,
        mut command: Command,
        dir: &Path,
        role: &str,
        limits: Limits,
        watcher: &mut dyn Watcher,
    ) -> Result<Ending> {
        let Host { repo, settings, .. } = self.host;
        let user_checkout = repo.user_checkout(&settings.trunk)?;
        repo.site(dir, user_checkout.as_deref()).enter_as_agent(&mut command, self.ticket, role);
        slot::assign(self.host.store, dir, &mut command)?;
        process::supervise(command, limits, watcher)
    }
}

/// Runs the user's own command, such as `deploy`, on work that has landed. It has the user's rights.
pub fn run_as_user(host: Host, task: &Task, dir: &Path) -> Result<Execution> {
    let user_checkout = host.repo.user_checkout(&host.settings.trunk)?;
    execute(host, task, dir, ResourceLimits::of(host.settings), |mut command, limits, watcher| {
        host.repo.site(dir, user_checkout.as_deref()).enter(&mut command);
        slot::assign(host.store, dir, &mut command)?;
        process::supervise(command, limits, watcher)
    })
}

fn execute(
    host: Host,
    task: &Task,
    dir: &Path,
    limits: ResourceLimits,
    start: impl FnOnce(Command, Limits, &mut dyn Watcher) -> Result<Ending>,
) -> Result<Execution> {
    let mut watcher = MemoryWatcher::new(Tail::keeping(OUTPUT_READ), limits.bytes);
    let started = Instant::now();
    let busy = format!("Running {}: {}", task.label, text::one_line(&task.command));
    let ending = host.reporter.while_busy(&busy, || {
        let run = || start(process::shell(&task.command), Limits::Task { time: limits.time }, &mut watcher);
        if task.role == Role::Setup { hooks::with_private_hooks(host.repo, dir, run) } else { run() }
    })?;
    let exit = match ending {
        Ending::Interrupted => bail!(Failure::interrupted()),
        Ending::Exited(code) => Exit::Code(code),
        Ending::StoppedByWatcher => Exit::OutOfMemory,
        Ending::OutOfTime(_) | Ending::Silent(_) | Ending::Lingered => Exit::TimedOut,
    };
    let seconds = started.elapsed().as_millis() as f64 / 1000.0;
    let ran = Ran { command: task.command.clone(), exit, seconds, ran_no_tests: false, tests: None };
    let output = watcher.tail.text();
    // A full disk says nothing about the code, so it must not be remembered against it.
    if !ran.passed() && output.contains("No space left on device") && is_disk_full(dir) {
        bail!(Failure::error(format!("the disk is full, so {} could not run", task.label)).general());
    }
    Ok(Execution { task: task.clone(), ran, output, peak_bytes: watcher.peak })
}

/// Whether `dir` or the temp folder is nearly full. A failed build may have deleted what it wrote.
fn is_disk_full(dir: &Path) -> bool {
    const NEARLY_NOTHING: u64 = 256 << 20;
    [dir, &std::env::temp_dir()]
        .into_iter()
        .filter_map(|dir| rustix::fs::statvfs(dir).ok())
        .any(|disk| disk.f_bavail * disk.f_frsize < NEARLY_NOTHING)
}
