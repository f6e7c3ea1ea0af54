//! The settings that turn the sandbox on, and open it where a project needs that.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Config, Key, Repo};
use crate::error::{Failure, Hint};
use crate::process::sandbox::Level;

/// Only root can listen below this, and nothing in the sandbox is.
const LOWEST_PORT: u16 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
enum Mode {
    Auto,
    Require,
    #[strum(serialize = "off", serialize = "false", serialize = "none")]
    Off,
}

#[derive(Clone, Debug)]
pub struct SandboxSettings {
    mode: Mode,
    /// Absolute, with the links in them resolved.
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// What a command hides besides the well-known credentials. No setting adds to it.
    pub hidden: Vec<PathBuf>,
    pub host_ports: Vec<u16>,
    /// `hostPort` is `all`.
    pub shares_network: bool,
}

/// The level in force, for `init` and `status`.
#[derive(Serialize)]
pub struct SandboxStatus {
    pub level: Level,
    /// Why it protects less than it could, as a clause.
    pub why: Option<String>,
    pub fix: Option<Hint>,
}

impl fmt::Display for SandboxStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.why, &self.fix) {
            (Some(why), Some(fix)) => write!(f, "{}  ({why}; {fix})", self.level),
            (Some(why), None) => write!(f, "{}  ({why})", self.level),
            (None, _) => self.level.fmt(f),
        }
    }
}

impl SandboxSettings {
    pub fn from(config: &Config, repo: &Repo) -> Result<Self> {
        let typed = config.get(Key::Sandbox).unwrap_or("auto".into());
        let Ok(mode) = typed.trim().parse() else {
            bail!(
                Failure::error(format!("{} is '{typed}': it must be auto, require or off", Key::Sandbox))
                    .with(Key::Sandbox.hint("for the default", "auto"))
            );
        };
        let paths = |key| values(config, key).iter().map(|typed| absolute(typed, repo.home())).collect();
        let mut settings = Self {
            mode,
            writable: paths(Key::Writable),
            readable: paths(Key::Readable),
            hidden: Vec::new(),
            host_ports: Vec::new(),
            shares_network: false,
        };
        for typed in values(config, Key::HostPort) {
            match typed.parse() {
                Ok(port) if port >= LOWEST_PORT => settings.host_ports.push(port),
                _ if typed.eq_ignore_ascii_case("all") => settings.shares_network = true,
                _ => {
                    let key = Key::HostPort.to_string();
                    bail!(
                        Failure::error(format!(
                            "{key} is '{typed}': it must be one port from {LOWEST_PORT} to 65535, or all"
                        ))
                        .with(Hint::git(
                            "to remove it",
                            ["config", "--unset-all", "--fixed-value", &key, &typed]
                        ))
                    );
                }
            }
        }
        Ok(settings)
    }

    pub fn level(&self) -> Level {
        if self.mode == Mode::Off { Level::None } else { Level::strongest() }
    }

    pub fn status(&self) -> SandboxStatus {
        let shortfall = match self.mode {
            Mode::Off => {
                Some((format!("{} is off", Key::Sandbox), Some(Key::Sandbox.hint("to turn it on", "auto"))))
            }
            _ => Level::shortfall().or_else(|| {
                let is_home_open = self.lets_write(&resolved(&std::env::home_dir()?));
                is_home_open.then(|| (format!("but {} opens your whole home folder", Key::Writable), None))
            }),
        };
        let (why, fix) = shortfall.unzip();
        SandboxStatus { level: self.level(), why, fix: fix.flatten() }
    }

    /// Fails if a sandbox is required and this machine has none.
    pub fn check_requirement(&self) -> Result<()> {
        if self.mode != Mode::Require || self.level() != Level::None {
            return Ok(());
        }
        let SandboxStatus { why, fix, .. } = self.status();
        let message =
            format!("{} is require, and there is no sandbox: {}", Key::Sandbox, why.unwrap_or_default());
        let mut failure = Failure::refused(message).general();
        failure.hints.extend(fix);
        bail!(failure.with(Key::Sandbox.hint("to run without one", "auto")))
    }

    /// Whether `writable` names `path`, or a folder above it.
    pub fn lets_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|writable| path.starts_with(writable))
    }

    /// Stands for all that can make a command pass in one sandbox and fail in another. Empty with no sandbox.
    pub fn fingerprint(&self) -> String {
        let Self { writable, readable, host_ports, shares_network, .. } = self;
        match self.level() {
            Level::None => String::new(),
            level => format!("{level} {writable:?} {readable:?} {host_ports:?} {shares_network}"),
        }
    }
}

fn values(config: &Config, key: Key) -> Vec<String> {
    config.all(&key.to_string()).map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned).collect()
}

/// A path as people type it in a setting: from `/`, from `~`, or from the project's folder.
fn absolute(typed: &str, project: &Path) -> PathBuf {
    let path = Path::new(typed.strip_prefix("unix://").unwrap_or(typed));
    let in_home = path.strip_prefix("~").or_else(|_| path.strip_prefix("$HOME"));
    match (in_home, std::env::home_dir()) {
        (Ok(rest), Some(home)) => resolved(&home.join(rest)),
        _ => resolved(&project.join(path)),
    }
}

/// `path` without links, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    gix::path::realpath(path).unwrap_or_else(|_| path.to_owned())
}
