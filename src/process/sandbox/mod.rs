//! Having the kernel confine a child: which mechanism works here, and what it is told.

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::Hint;

/// What name lookups and logging connect to. These sockets stay open.
const SYSTEM_SOCKETS: [&str; 5] =
    ["/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/systemd/journal", "/var/lib/sss"];

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    #[default]
    None,
    #[strum(to_string = "Landlock")]
    Landlock,
    Bubblewrap,
}

impl Level {
    /// The strongest that works on this machine.
    pub fn strongest() -> Self {
        if bubblewrap::probe().is_ok() { Self::Bubblewrap } else { Self::without_bubblewrap() }
    }

    /// The one that starts soonest, for the many short git commands that only need their files fenced.
    pub fn quickest() -> Self {
        match Self::without_bubblewrap() {
            Self::None => Self::strongest(),
            landlock => landlock,
        }
    }

    fn without_bubblewrap() -> Self {
        #[cfg(target_os = "linux")]
        if landlock::is_available() {
            return Self::Landlock;
        }
        Self::None
    }

    /// Why this machine is below the best level, as a clause, and the command that reaches it.
    pub fn shortfall() -> Option<(String, Option<Hint>)> {
        if !cfg!(target_os = "linux") {
            return Some(("git tf has a sandbox on Linux only".into(), None));
        }
        let why = bubblewrap::probe().as_ref().err()?;
        Some((why.to_string(), Some(Hint::shell("for the full sandbox", why.cure()))))
    }
}

/// What a child may do with files. It may read all that is not hidden. Of two paths, the longer one counts.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Folders, files and sockets.
    pub writable: Vec<PathBuf>,
    /// Inside a hidden folder. With bubblewrap, inside a writable or a replaced one too.
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// With bubblewrap only.
    pub replaced: Vec<Replacement>,
    /// Whether it may connect to any Unix socket, and not only to those that are writable.
    pub reaches_sockets: bool,
    /// With bubblewrap only: it has a loopback of its own, and no other network.
    pub has_own_network: bool,
}

/// The child finds the folder `source` at the path `at`.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub source: PathBuf,
    pub at: PathBuf,
    pub is_writable: bool,
}

impl Policy {
    pub fn lets_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|writable| path.starts_with(writable))
    }

    pub fn hides(&self, path: &Path) -> bool {
        let depth_in = |folders: &[PathBuf]| {
            let above = folders.iter().filter(|folder| path.starts_with(folder));
            above.map(|folder| folder.components().count()).max()
        };
        depth_in(&self.hidden) > depth_in(&self.read_only).max(depth_in(&self.writable))
    }
}

/// `command`, made to run under `policy`. Its program, arguments, environment and folder must be set by now.
pub fn confine(command: Command, level: Level, policy: &Policy) -> Result<Command> {
    match level {
        Level::None => Ok(command),
        #[cfg(target_os = "linux")]
        Level::Landlock => landlock::confine(command, policy),
        #[cfg(not(target_os = "linux"))]
        Level::Landlock => anyhow::bail!("Landlock is part of Linux"),
        Level::Bubblewrap => bubblewrap::confine(&command, policy),
    }
}

/// `wrapper`, made to run `command` with that one's environment and folder.
pub fn wrapped(mut wrapper: Command, command: &Command) -> Command {
    wrapper.arg("--").arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapper.env(name, value),
            None => wrapper.env_remove(name),
        };
    }
    if let Some(dir) = command.get_current_dir() {
        wrapper.current_dir(dir);
    }
    wrapper
}

/// Whether this process may be inside a sandbox. Both levels set the flag that is asked for.
pub fn may_be_inside() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::thread::no_new_privs().unwrap_or(false);
    #[cfg(not(target_os = "linux"))]
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longer_of_two_paths_decides_what_is_hidden() {
        let policy = Policy {
            writable: vec!["/cache/tf/agents".into()],
            read_only: vec!["/aws/config".into()],
            hidden: vec!["/aws".into(), "/cache/tf".into()],
            ..Policy::default()
        };
        for path in ["/aws", "/aws/credentials", "/cache/tf/homes"] {
            assert!(policy.hides(Path::new(path)), "{path}");
        }
        for path in ["/", "/awsome", "/aws/config", "/cache/tf/agents/npm"] {
            assert!(!policy.hides(Path::new(path)), "{path}");
        }
    }
}
