//! Waiting for a short command that must not be left half done, and whose daemons may stay.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;
use super::orphans::Watchdog;

/// The timeout once the user has pressed Ctrl-C.
const GRACE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(100);

/// Runs `command` and returns its status. None if it was killed, at the timeout or after Ctrl-C.
pub fn status_within(timeout: Duration, command: &mut Command) -> io::Result<Option<ExitStatus>> {
    let child = super::detach(command).spawn()?;
    let group = Pid::from_child(&child);
    let status = wait(child, timeout)?;
    if status.is_none() {
        let _ = kill_process_group(group, Signal::KILL);
    }
    Ok(status)
}

/// The same for a command that may ask at the terminal, and so has no process group of its own.
pub fn status_at_terminal_within(timeout: Duration, command: &mut Command) -> Result<Option<ExitStatus>> {
    let watchdog = Watchdog::watch(command)?;
    let status = wait(command.spawn()?, timeout)?;
    if status.is_none() {
        watchdog.end_all()?;
    }
    Ok(status)
}

fn wait(mut child: Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let (sender, exit) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()).is_ok());
    let start = Instant::now();
    while start.elapsed() < if interrupt::requested() { GRACE } else { timeout } {
        if let Ok(status) = exit.recv_timeout(TICK) {
            return status.map(Some);
        }
    }
    Ok(None)
}
