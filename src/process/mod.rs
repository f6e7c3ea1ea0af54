//! The one place that starts a child, and owns its environment, time limit and signals.

pub mod agent_config;
mod awake;
mod editable;
mod environment;
pub mod interrupt;
mod memory;
mod orphans;
pub mod sandbox;
mod supervise;
mod tail;
mod wait;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use awake::Awake;
pub use environment::{Actor, KEPT_BY_GEMINI, Site};
pub use memory::MemoryWatcher;
pub use orphans::{RunId, WATCHDOG_COMMAND, end_marked};
pub use supervise::{Ending, Input, Limits, Stream, Watcher, supervise};
pub use tail::Tail;
pub use wait::{status_at_terminal_within, status_within};

/// Variables by which git points a child at one repository, whatever its directory.
const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

pub fn command(program: impl AsRef<OsStr>) -> Command {
    #[expect(clippy::disallowed_methods, reason = "this is the one place")]
    let mut command = Command::new(program);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

pub fn shell(script: impl AsRef<OsStr>) -> Command {
    let mut command = command("sh");
    command.arg("-c").arg(script);
    command
}

/// The value that a variable will have in `command`.
pub fn variable_of(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|(changed, _)| *changed == name) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => std::env::var_os(name),
    }
}

/// Gives the child a session of its own: Ctrl-C does not reach it, and it cannot wait for the terminal.
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: setsid is async-signal-safe, and the closure neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}
