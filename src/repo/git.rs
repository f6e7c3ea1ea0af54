//! One git command.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{PipeReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Oid;
use crate::error::Failure;
use crate::process::sandbox::{self, Level, Policy};
use crate::process::{self, RunId, interrupt};
use crate::text;

static SKIPS_HOOK_FILES: AtomicBool = AtomicBool::new(false);

/// Makes the later git commands of this process run no hook file. It is for when the user's own checkout holds hooks,
/// or a hook manager's config, that sandboxed code may have written.
pub fn skip_hook_files_from_now_on() {
    SKIPS_HOOK_FILES.store(true, Ordering::Relaxed);
}

#[must_use]
pub struct Git {
    command: Command,
    dir: PathBuf,
    args: Vec<OsString>,
    input: Input,
    uses_terminal: bool,
    /// What it is confined to, in a fenced checkout.
    policy: Option<Policy>,
}

enum Input {
    None,
    File(Vec<u8>),
    Pipe(Vec<u8>),
    OtherGit(PipeReader),
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
    subcommand: String,
}

impl Git {
    pub fn new<I: IntoIterator<Item: AsRef<OsStr>>>(dir: &Path, args: I) -> Self {
        let mut command = process::command("git");
        command.arg("-C").arg(dir).arg("-c").arg(RunId::current().git_setting());
        // A replacement must not make one tree stand in for another.
        command.arg("--no-replace-objects");
        let dir = dir.to_owned();
        Self { command, dir, args: Vec::new(), input: Input::None, uses_terminal: false, policy: None }
            .args(args)
    }

    /// Runs it under `policy`, with no hook and no file monitor.
    pub(super) fn confined(self, policy: Policy) -> Self {
        Self { policy: Some(policy), ..self.without_hooks().config("core.fsmonitor", "false") }
    }

    /// Lets it write `path`, if it is confined.
    pub(super) fn may_write(mut self, path: &Path) -> Self {
        if let Some(policy) = &mut self.policy {
            policy.writable.push(path.to_owned());
        }
        self
    }

    /// Leaves it the user's credentials, if it is confined: a partial clone and Git LFS download on demand.
    pub fn may_download(mut self) -> Self {
        if let Some(policy) = &mut self.policy {
            policy.hidden.clear();
            policy.reaches_sockets = true;
        }
        self
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args<I: IntoIterator<Item: AsRef<OsStr>>>(mut self, args: I) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// A setting for this command only.
    pub fn config(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let mut setting = OsString::from(format!("{key}="));
        setting.push(value);
        self.command.arg("-c").arg(setting);
        self
    }

    /// For git tf's own bookkeeping, which is no business of any hook.
    pub fn without_hooks(self) -> Self {
        // A process works on one repository. The guard's own hooks may be declared later than this is read.
        static CONFIGURED: OnceLock<Vec<String>> = OnceLock::new();
        let configured = CONFIGURED.get_or_init(|| configured_hooks(&self.dir));
        let guards = ["reference-transaction", "pre-push"].map(guard_hook_name);
        self.without_hook_files().without_configured_hooks(configured).without_configured_hooks(&guards)
    }

    pub fn without_hook_files(self) -> Self {
        self.config("core.hooksPath", "/dev/null")
    }

    /// Turns off hooks that are declared in config, which run whatever `core.hooksPath` says.
    pub fn without_configured_hooks(mut self, names: &[String]) -> Self {
        for name in names {
            self = self.config(&format!("hook.{name}.enabled"), "false");
        }
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn with(mut self, adjust: impl FnOnce(&mut Command)) -> Self {
        adjust(&mut self.command);
        self
    }

    /// Sends `bytes` on stdin, from a temporary file. Git gets all of them even if `git tf` is killed.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Input::File(bytes.into());
        self
    }

    /// The same through a pipe, for a query of the guard's, which must work where no file can be made.
    pub fn piped_input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Input::Pipe(bytes.into());
        self
    }

    /// Sends `paths` on stdin, each ended by NUL.
    pub fn input_paths(self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let ended = paths.into_iter().map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat());
        self.input(ended.collect::<Vec<_>>().concat())
    }

    /// For a command that may ask for a passphrase. Any other runs detached, so that neither Ctrl-C
    /// nor the death of `git tf` leaves a checkout half written.
    pub fn at_terminal(mut self) -> Self {
        self.uses_terminal = true;
        self
    }

    /// Runs it; a failure is the caller's to judge.
    pub fn output(self) -> Result<Output> {
        self.output_to(Stdio::piped())
    }

    /// Runs both, with its output as the input of `reader`.
    pub fn pipe_into(self, reader: Self) -> Result<()> {
        let (outlet, inlet) = std::io::pipe()?;
        std::thread::scope(|scope| {
            let writing = scope.spawn(|| self.output_to(inlet.into())?.successful());
            let read = Self { input: Input::OtherGit(outlet), ..reader }.run();
            writing.join().ok().context("git's output was lost")?.and(read)
        })
    }

    fn output_to(mut self, stdout: Stdio) -> Result<Output> {
        self = self.ready()?;
        self.command.stdout(stdout).stderr(Stdio::piped());
        if !self.uses_terminal {
            process::detach(&mut self.command);
        }
        let mut child = self.command.spawn().context("cannot run git")?;
        let std::process::Output { status, stdout, stderr } = std::thread::scope(|scope| {
            if let (Some(mut stdin), Input::Pipe(input)) = (child.stdin.take(), &self.input) {
                // If git stops reading, its exit code says why.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        if self.uses_terminal && !status.success() {
            interrupt::check()?;
        }
        Ok(Output { status, stdout, stderr, subcommand: self.subcommand() })
    }

    /// The same for a command that may wait for ever. None if it was ended at the timeout.
    /// It takes no piped input.
    pub(super) fn output_within(mut self, timeout: Duration) -> Result<Option<Output>> {
        self = self.ready()?;
        // Files, since a daemon that it starts could hold a pipe open.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let status = if self.uses_terminal {
            process::status_at_terminal_within(timeout, &mut self.command)?
        } else {
            process::status_within(timeout, &mut self.command).context("cannot run git")?
        };
        if !status.is_some_and(|status| status.success()) {
            interrupt::check()?;
        }
        let Some(status) = status else { return Ok(None) };
        Ok(Some(Output {
            status,
            stdout: contents(stdout)?,
            stderr: contents(stderr)?,
            subcommand: self.subcommand(),
        }))
    }

    /// With its arguments, its confinement and its input.
    fn ready(mut self) -> Result<Self> {
        // A push is the user's own wish, and is not to miss its scan.
        if SKIPS_HOOK_FILES.load(Ordering::Relaxed) && self.subcommand() != "push" {
            self = self.without_hook_files();
        }
        self.command.args(&self.args);
        if let Some(policy) = &self.policy {
            self.command = sandbox::confine(self.command, Level::quickest(), policy)?;
        }
        let stdin = self.stdin()?;
        self.command.stdin(stdin);
        Ok(self)
    }

    fn stdin(&self) -> Result<Stdio> {
        Ok(match &self.input {
            Input::None => Stdio::null(),
            Input::Pipe(_) => Stdio::piped(),
            Input::OtherGit(pipe) => pipe.try_clone()?.into(),
            Input::File(bytes) => {
                let mut file = tempfile::tempfile()?;
                file.write_all(bytes)?;
                file.rewind()?;
                file.into()
            }
        })
    }

    fn subcommand(&self) -> String {
        self.args.first().map(|arg| arg.display().to_string()).unwrap_or_default()
    }

    /// The command, for a caller that starts and supervises it.
    pub fn into_command(mut self) -> Command {
        self.command.args(&self.args);
        self.command
    }

    /// Runs it on the user's terminal, pager and all.
    pub fn show(mut self) -> Result<ExitStatus> {
        self.command.args(&self.args).status().context("cannot run git")
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output()?.successful()?.stdout)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// For a query that exits 1 to say "none" or "no".
    pub fn optional(self) -> Result<Option<String>> {
        let output = self.output()?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&output.successful()?.stdout).trim_end_matches('\n').to_owned()))
    }

    pub fn oid(self) -> Result<Oid> {
        self.text()?.parse()
    }

    pub fn oids(self) -> Result<Vec<Oid>> {
        self.text()?.lines().map(str::parse).collect()
    }

    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.bytes()?).map(path).collect())
    }
}

impl Output {
    pub fn successful(self) -> Result<Self> {
        if !self.status.success() {
            bail!(Failure::error(format!("git {} failed", self.subcommand)).details(self.complaint()));
        }
        Ok(self)
    }

    /// The end of what git, or one of its hooks, said.
    pub fn complaint(&self) -> Vec<String> {
        text::last_lines(
            &text::from_output(if self.stderr.is_empty() { &self.stdout } else { &self.stderr }),
            40,
        )
    }
}

/// The name under which the guard declares its hook for `event` in git's config.
pub fn guard_hook_name(event: &str) -> String {
    format!("git-tf-{event}")
}

/// The names of the hooks that git's config declares for `dir`.
pub fn configured_hooks(dir: &Path) -> Vec<String> {
    let list = Git::new(dir, ["config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$"]);
    // It fails if there are none. A config that cannot be read fails the caller's own command.
    let keys = list.bytes().unwrap_or_default();
    let name =
        |key| Some(str::from_utf8(key).ok()?.strip_prefix("hook.")?.strip_suffix(".event")?.to_owned());
    fields(&keys).filter_map(name).collect()
}

fn contents(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The non-empty fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
