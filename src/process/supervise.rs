//! Running a child that may hang, flood its output or leave processes behind.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;
use super::orphans::Watchdog;

const TICK: Duration = Duration::from_millis(100);
/// How long a child that has answered may stay silent without exiting.
const LINGER: Duration = Duration::from_secs(10);
/// The same, while it still writes to stderr, which may be work or a mere heartbeat.
const LINGER_ON_STDERR: Duration = Duration::from_secs(60);
/// The signals that stop a child, and how long each is given. SIGINT comes first because it lets an agent report its cost.
const STOP_SIGNALS: [(Signal, Duration); 3] = [
    (Signal::INT, Duration::from_secs(2)),
    (Signal::TERM, Duration::from_secs(1)),
    (Signal::KILL, Duration::from_secs(10)),
];
/// How long to read on after the exit, while a daemon holds the pipes open.
const DRAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy)]
pub enum Limits {
    /// A build or test. Daemons that it starts, such as a compiler cache, may outlive a normal exit.
    Task { time: Duration },
    /// An agent. Nothing that it starts outlives it.
    Agent { time: Duration, silence: Duration },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The exit code, or 128 plus the signal, as a shell gives it.
    Exited(i32),
    OutOfTime(Duration),
    Silent(Duration),
    /// It answered and did not exit.
    Lingered,
    /// Its watcher asked for the end.
    StoppedByWatcher,
    Interrupted,
}

/// The child's stdin. Dropping it closes the stream.
pub struct Input(Sender<Vec<u8>>);

impl Input {
    pub fn send(&self, bytes: impl Into<Vec<u8>>) {
        // A child is free not to read its input.
        let _ = self.0.send(bytes.into());
    }
}

/// Receives a supervised child's output, and can have the child stopped.
pub trait Watcher {
    /// The child leads the session `_leader`.
    fn started(&mut self, _input: Input, _leader: Pid) {}

    fn output(&mut self, stream: Stream, chunk: &[u8]) -> Result<()>;

    /// Called several times a second, with how long stdout has been quiet.
    fn tick(&mut self, _quiet_for: Duration) {}

    fn wants_to_stop(&self) -> bool {
        false
    }

    /// The end of what the child has printed.
    fn last_words(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether the child has given all that is wanted of it, so that it need not exit by itself.
    fn has_answered(&self) -> bool {
        false
    }
}

enum Message {
    Output(Stream, Vec<u8>),
    Closed,
    Exited(std::io::Result<ExitStatus>),
}

/// Runs `command` to its end or to a limit. When this returns, its process group is gone.
pub fn supervise(mut command: Command, limits: Limits, watcher: &mut dyn Watcher) -> Result<Ending> {
    let mut watchdog = Watchdog::watch(&mut command)?;
    let mut child = Running::start(command, watcher)?;
    watchdog.watch_session(child.group.as_raw_pid().unsigned_abs());
    let ending = child.wait(limits);
    let exited_by_itself = matches!(ending, Ok(Ending::Exited(_)));
    let stopped = child.stop();
    let ends_all = !exited_by_itself || matches!(limits, Limits::Agent { .. });
    let ended = if ends_all { watchdog.end_all() } else { Ok(()) };
    // Last, since it gives git no chance to remove its locks. An error means that the group is empty.
    let _ = kill_process_group(child.group, Signal::KILL);
    ended.and(stopped)?;
    child.receive_until(DRAIN, |child| child.open_streams == 0)?;
    ending
}

struct Running<'a> {
    group: Pid,
    messages: Receiver<Message>,
    watcher: &'a mut dyn Watcher,
    open_streams: u8,
    exit_code: Option<i32>,
    last_output: Instant,
    last_stdout: Instant,
}

impl<'a> Running<'a> {
    fn start(mut command: Command, watcher: &'a mut dyn Watcher) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = super::detach(&mut command)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let group = Pid::from_child(&child);
        // Bounded, so that a flood of output slows the child rather than filling memory.
        let (sender, messages) = mpsc::sync_channel(16);
        forward(child.stdout.take().context("stdout is piped")?, Stream::Stdout, sender.clone());
        forward(child.stderr.take().context("stderr is piped")?, Stream::Stderr, sender.clone());
        let mut stdin = child.stdin.take().context("stdin is piped")?;
        let (input, queued) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || queued.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        thread::spawn(move || sender.send(Message::Exited(child.wait())).is_ok());
        watcher.started(Input(input), group);
        let now = Instant::now();
        Ok(Self {
            group,
            messages,
            watcher,
            open_streams: 2,
            exit_code: None,
            last_output: now,
            last_stdout: now,
        })
    }

    fn wait(&mut self, limits: Limits) -> Result<Ending> {
        let start = Instant::now();
        let (time, silence) = match limits {
            Limits::Task { time } => (time, Duration::MAX),
            Limits::Agent { time, silence } => (time, silence),
        };
        loop {
            self.receive_until(TICK, |child| child.exit_code.is_some())?;
            self.watcher.tick(self.last_stdout.elapsed());
            if let Some(code) = self.exit_code {
                return Ok(Ending::Exited(code));
            } else if interrupt::requested() {
                return Ok(Ending::Interrupted);
            } else if (self.last_output.elapsed() > LINGER || self.last_stdout.elapsed() > LINGER_ON_STDERR)
                && self.watcher.has_answered()
            {
                return Ok(Ending::Lingered);
            } else if self.watcher.wants_to_stop() {
                return Ok(Ending::StoppedByWatcher);
            } else if start.elapsed() > time {
                return Ok(Ending::OutOfTime(time));
            } else if self.last_output.elapsed() > silence {
                return Ok(Ending::Silent(silence));
            }
        }
    }

    fn stop(&mut self) -> Result<()> {
        let mut result = Ok(());
        for (signal, timeout) in STOP_SIGNALS {
            if self.exit_code.is_none() {
                let _ = kill_process_group(self.group, signal);
                result = result.and(self.receive_until(timeout, |child| child.exit_code.is_some()));
            }
        }
        result
    }

    fn receive_until(&mut self, timeout: Duration, done: fn(&Self) -> bool) -> Result<()> {
        let deadline = Instant::now() + timeout;
        while !done(self) {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
            match self.messages.recv_timeout(left) {
                Ok(Message::Output(stream, chunk)) => {
                    self.last_output = Instant::now();
                    if stream == Stream::Stdout {
                        self.last_stdout = self.last_output;
                    }
                    self.watcher.output(stream, &chunk)?;
                }
                Ok(Message::Closed) => self.open_streams -= 1,
                Ok(Message::Exited(status)) => {
                    let status = status?;
                    self.exit_code = status.code().or(status.signal().map(|signal| 128 + signal));
                }
                Err(_) => break,
            }
        }
        Ok(())
    }
}

fn forward(mut pipe: impl Read + Send + 'static, stream: Stream, sender: SyncSender<Message>) {
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send(Message::Output(stream, buffer[..length].to_vec())).is_err() {
                return;
            }
        }
        let _ = sender.send(Message::Closed);
    });
}
