//! Waiting for a short command that must not be left half done, and whose daemons may stay.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;

/// The timeout once the user has pressed Ctrl-C.
const GRACE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(100);

/// Runs `command` and returns its status. None if it was killed, at the timeout or after Ctrl-C.
pub fn status_within(timeout: Duration, command: &mut Command) -> io::Result<Option<ExitStatus>> {
    let mut child = super::detach(command).spawn()?;
    let group = Pid::from_child(&child);
    let (sender, exit) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()).is_ok());
    let start = Instant::now();
    while start.elapsed() < if interrupt::requested() { GRACE } else { timeout } {
        if let Ok(status) = exit.recv_timeout(TICK) {
            return status.map(Some);
        }
    }
    let _ = kill_process_group(group, Signal::KILL);
    Ok(None)
}
