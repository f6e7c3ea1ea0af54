//! Starting a ticket's code in the sandbox and under the audit.

use std::cell::Cell;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail};

use super::blocked::Blocked;
use super::host::Host;
use super::sandbox::{self, Job, Kind, Walls};
use super::task::{Execution, ResourceLimits, Role, Task};
use super::{disk, slot};
use crate::agent::{self, Agent, Answer, Call, Meter, Outcome, Reply};
use crate::error::Failure;
use crate::guard::audit::{Finding, Scope};
use crate::guard::hooks;
use crate::ledger::{Exit, Ran};
use crate::process::sandbox::Level;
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
    // What the kernel rules out the audit need not suspect, so the user is free to work meanwhile.
    if sandbox::protects_repository(host, ticket)? {
        let result = work(&runner);
        // Landlock does not rule out `chmod`, which switches a hook off.
        if host.settings.sandbox.level() == Level::Landlock {
            host.repair_hooks()?;
        }
        return result;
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
    /// Runs one of the project's commands in `dir`.
    pub fn run(&self, task: &Task, dir: &Path, limits: ResourceLimits) -> Result<Execution> {
        self.run_with_reports(task, dir, limits, None, &[])
    }

    /// The same with `variables` that make its test runner write to the folder `reports`.
    pub fn run_with_reports(
        &self,
        task: &Task,
        dir: &Path,
        limits: ResourceLimits,
        reports: Option<&Path>,
        variables: &[(&str, OsString)],
    ) -> Result<Execution> {
        let job = Job { ticket: self.ticket, dir, kind: Kind::Task(task.role), reports };
        let mut walls = None;
        let mut execution = execute(self.host, task, dir, limits, |mut command, limits, watcher| {
            // Under CI, runners do not watch, do not write snapshots and do not reuse a running server.
            if matches!(task.role, Role::Recipe | Role::Check) && std::env::var_os("CI").is_none() {
                command.env("CI", "true");
            }
            command.envs(variables.iter().cloned());
            self.start(&job, command, limits, watcher, &mut walls)
        })?;
        if let Some(walls) = walls.filter(|_| !execution.ran.passed()) {
            execution.blocked = walls.hit(&execution.output);
        }
        Ok(execution)
    }

    /// Runs an agent until it has given an `A`, or cannot.
    pub fn call_agent<A: Answer>(
        &self,
        agent: &dyn Agent,
        call: &Call,
        meter: &mut dyn Meter,
    ) -> Result<Reply> {
        let kind = Kind::Agent { name: agent.name(), role: call.role };
        let job = Job { ticket: self.ticket, dir: call.site.dir, kind, reports: None };
        let mut walls = None;
        let mut reply =
            agent::call::<A>(agent, call, self.host.reporter, meter, |command, limits, watcher| {
                self.start(&job, command, limits, watcher, &mut walls)
            })?;
        if let Outcome::Crashed { said, .. } | Outcome::Unavailable { said, .. } = &mut reply.outcome {
            name_what_was_blocked(said, walls);
        }
        Ok(reply)
    }

    /// Runs a git command whose hooks may be the ticket's code. Returns its last words if it fails.
    pub fn run_git(&self, git: Git, dir: &Path) -> Result<Option<Vec<String>>> {
        let time = self.host.settings.timeout;
        let mut tail = Tail::keeping(16 << 10);
        let job = Job { ticket: self.ticket, dir, kind: Kind::Git, reports: None };
        let mut walls = None;
        let ending = self.start(&job, git.into_command(), Limits::Task { time }, &mut tail, &mut walls)?;
        interrupt::check()?;
        if ending == Ending::Exited(0) {
            return Ok(None);
        }
        let mut complaint = text::last_lines(&tail.text(), 40);
        if !matches!(ending, Ending::Exited(_)) {
            complaint.push(format!("[ended after {}]", text::duration(time)));
        }
        name_what_was_blocked(&mut complaint, walls);
        Ok(Some(complaint))
    }

    /// Leaves the user's checkout out of the audit, for code that is known not to have gone there.
    pub fn clear_users_checkout(&self) {
        self.scope.set(Scope::Repository);
    }

    /// The one function that starts a ticket's code. It sets `walls` if that runs in a sandbox.
    fn start(
        &self,
        job: &Job,
        mut command: Command,
        limits: Limits,
        watcher: &mut dyn Watcher,
        walls: &mut Option<Walls>,
    ) -> Result<Ending> {
        let Host { repo, settings, store, .. } = self.host;
        settings.sandbox.check_requirement()?;
        let user_checkout = repo.user_checkout(&settings.trunk)?;
        repo.site(job.dir, user_checkout.as_deref()).enter_as_agent(
            &mut command,
            self.ticket,
            job.kind.role(),
        );
        let ports = slot::assign(store, job.dir, &mut command)?;
        if settings.sandbox.level() != Level::None {
            let (ending, confined_to) = sandbox::run(self.host, job, ports, command, limits, watcher)?;
            *walls = Some(confined_to);
            return Ok(ending);
        }
        sandbox::forget(self.host, job.dir)?;
        let run = || process::supervise(command, limits, watcher);
        if job.kind == Kind::Task(Role::Setup) {
            hooks::with_private_hooks(repo, job.dir, run)
        } else {
            run()
        }
    }
}

fn name_what_was_blocked(last_words: &mut Vec<String>, walls: Option<Walls>) {
    if let Some(walls) = walls {
        let output = last_words.join("\n");
        let mut blocked = walls.hit(&output);
        if blocked.is_empty() && walls.is_home_named_in(&output) {
            blocked.push(Blocked::SomeFolder);
        }
        last_words.extend(blocked.iter().map(Blocked::line));
    }
}

/// Runs the user's own command, such as `deploy`, on work that has landed. It has the user's rights.
pub fn run_as_user(host: Host, task: &Task, dir: &Path) -> Result<Execution> {
    let user_checkout = host.repo.user_checkout(&host.settings.trunk)?;
    execute(host, task, dir, ResourceLimits::of(host.settings), |mut command, limits, watcher| {
        host.repo.site(dir, user_checkout.as_deref()).enter(&mut command);
        slot::assign(host.store, dir, &mut command)?;
        let run = || process::supervise(command, limits, watcher);
        if task.role == Role::Setup { hooks::with_private_hooks(host.repo, dir, run) } else { run() }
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
        start(process::shell(&task.command), Limits::Task { time: limits.time }, &mut watcher)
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
    if !ran.passed() && output.contains("No space left on device") && disk::is_full(dir) {
        bail!(Failure::error(format!("the disk is full, so {} could not run", task.label)).general());
    }
    Ok(Execution { task: task.clone(), ran, output, peak_bytes: watcher.peak, blocked: Vec::new() })
}
