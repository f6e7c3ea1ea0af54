//! The first process inside bubblewrap. It opens the ports that lead out, and then becomes the command.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::network;
use crate::process::{self, sandbox};

/// The hidden subcommand that calls [`enter`].
pub const ENTER_COMMAND: &str = "enter-sandbox";
/// Made in the temp folder, as the sign that bubblewrap has done its part.
const STARTED: &str = "started";

pub(super) fn wrap(command: &Command, temp: &Path, ports: &[u16]) -> Result<Command> {
    let mut entry = process::command(std::env::current_exe()?);
    entry.arg(ENTER_COMMAND).arg(temp);
    for port in ports {
        entry.arg(format!("--port={port}"));
    }
    Ok(sandbox::wrapped(entry, command))
}

/// SIGINT asks an agent to report its cost and stop. It would kill bubblewrap first, and the agent with it.
pub(super) fn shield_from_ctrl_c(bwrap: &mut Command) {
    set_sigint(bwrap, libc::SIG_IGN);
}

fn set_sigint(command: &mut Command, handling: libc::sighandler_t) {
    // SAFETY: `signal` is async-signal-safe, and is given no handler to call.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGINT, handling);
            Ok(())
        })
    };
}

pub(super) fn has_run(temp: &Path) -> bool {
    temp.join(STARTED).symlink_metadata().is_ok()
}

/// Returns only if `command` cannot be started.
pub fn enter(temp: &Path, ports: &[u16], command: &[OsString]) -> Result<()> {
    if !ports.is_empty() {
        network::open_ports(temp, ports)?;
    }
    std::fs::write(temp.join(STARTED), "")?;
    let (program, arguments) = command.split_first().context("there is no command")?;
    let mut command = process::command(program);
    set_sigint(command.args(arguments), libc::SIG_DFL);
    Err(command.exec()).with_context(|| format!("cannot start {} in the sandbox", program.display()))
}
