//! Waiting for a command, but not for ever: one that hangs is killed, and its test fails with what it printed.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Ran;

/// Far more than any command takes, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(300);

enum Message {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Exited(i32),
}

/// Waits until a spawned script has exited and its output has ended.
#[track_caller]
pub fn finish(child: Child) -> Ran {
    finish_within(DEADLINE, child)
}

#[track_caller]
fn finish_within(limit: Duration, mut child: Child) -> Ran {
    let (group, deadline) = (Pid::from_child(&child), Instant::now() + limit);
    let (sender, messages) = mpsc::channel();
    forward(child.stdout.take(), Message::Stdout, sender.clone());
    forward(child.stderr.take(), Message::Stderr, sender.clone());
    std::thread::spawn(move || {
        let status = child.wait().unwrap();
        let _ = sender.send(Message::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap())));
    });

    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (mut stdout, mut stderr, mut code) = (Vec::new(), Vec::new(), None);
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        match messages.recv_timeout(left) {
            Ok(Message::Stdout(bytes)) => stdout.extend(bytes),
            Ok(Message::Stderr(bytes)) => stderr.extend(bytes),
            Ok(Message::Exited(with)) => code = Some(with),
            Err(mpsc::RecvTimeoutError::Timeout) => break,
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Ran { code: code.unwrap(), stdout: text(&stdout), stderr: text(&stderr) };
            }
        }
    }
    let _ = rustix::process::kill_process_group(group, Signal::KILL);
    let state = if code.is_some() { "had left a process that holds its output" } else { "was still running" };
    panic!("after {limit:?} the command {state}. It printed:\n{}{}", text(&stderr), text(&stdout));
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    message: fn(Vec<u8>) -> Message,
    sender: Sender<Message>,
) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            if sender.send(message(buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    });
}

/// When a test fails, kills what is still running in the lab with this root, even in a session of its own.
/// Such a process is known by its `$LAB`.
pub struct KillOnFailure(pub PathBuf);

impl Drop for KillOnFailure {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let Ok(mut system) = System::new() else { return };
        let facts = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
        let mark = OsString::from(format!("LAB={}", self.0.display()));
        for process in system.processes().values().filter(|process| process.environ().contains(&mark)) {
            process.kill();
        }
    }
}

/// Whether a process lives that knows itself as `pid`. Each sandbox numbers its own, so there it must be of this `lab`.
pub fn is_alive(lab: &Path, pid: &str) -> bool {
    let mut system = System::new().unwrap();
    let facts = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
    let mark = OsString::from(format!("LAB={}", lab.display()));
    system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie).any(|process| {
        let is_any_labs =
            process.environ().iter().any(|variable| variable.as_encoded_bytes().starts_with(b"LAB="));
        let status =
            || std::fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap_or_default();
        let is_inner_pid =
            |line: &str| line.starts_with("NSpid:") && line.split_whitespace().last() == Some(pid);
        is_any_labs && process.pid().to_string() == pid
            || process.environ().contains(&mark) && status().lines().any(is_inner_pid)
    })
}

#[test]
fn a_command_that_hangs_is_killed_with_its_descendants_and_fails_with_its_output() {
    let (lab, observer) = (super::Lab::folder("hanging"), super::Lab::folder("observer"));
    // Job control gives the second `sleep` a process group of its own.
    let child = lab.spawn(
        "echo so far; echo $$ > ../shell; bash -c 'set -m; sleep 600 & echo $! > ../escaped'; touch ../started; sleep 600",
    );
    lab.wait_for_file("../started");
    observer.write("shell", lab.read("../shell"));
    observer.write("escaped", lab.read("../escaped"));

    let test = std::thread::spawn(move || {
        let _dropped_by_the_failure = lab;
        finish_within(Duration::from_secs(1), child)
    });
    let failure = test.join().unwrap_err().downcast::<String>().unwrap();
    assert!(failure.contains("was still running") && failure.contains("so far"), "{failure}");
    observer.wait_for_death("shell");
    observer.wait_for_death("escaped");
}
