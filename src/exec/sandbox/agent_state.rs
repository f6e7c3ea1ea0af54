//! The folder in which an agent's CLI keeps its settings, its login and its sessions.
//!
//! Each call gets a copy that is thrown away, so no call can configure the next. Only the login comes back: a
//! refresh token works once, so to lose a new one would log the user out.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::credentials::path_in;
use super::home::Home;
use super::job::{Job, Kind};
use super::sockets::Stop;
use crate::exec::host::Host;
use crate::exec::untracked;
use crate::process::sandbox::Policy;
use crate::repo::resolved;
use crate::store::create_private_folder;

const POLL: Duration = Duration::from_millis(100);
/// A larger file is a history or a database, and no setting.
const LARGEST_SETTINGS: u64 = 1 << 20;
/// The folders that hold a user's own additions. They are linked, and all others start empty.
const SETTINGS_FOLDERS: &str = "agents bin commands extensions hooks local output-styles packages plugins policies prompts rules scripts skills";
/// A variable that makes a CLI log in through a cloud, and where that cloud's login is.
const CLOUD_LOGINS: [(&str, &str); 4] = [
    ("CLAUDE_CODE_USE_BEDROCK", ".aws"),
    ("CLAUDE_CODE_USE_VERTEX", ".config/gcloud"),
    ("CLAUDE_CODE_USE_FOUNDRY", ".azure"),
    ("GOOGLE_GENAI_USE_VERTEXAI", ".config/gcloud"),
];
/// In the home folder, unless `CLAUDE_CONFIG_DIR` is set.
const CLAUDES_ACCOUNT: &str = ".claude.json";

struct Cli {
    name: &'static str,
    /// In the home folder.
    folder: &'static str,
    variable: &'static str,
    /// The variable names a folder that stands for the home folder, and not this folder itself.
    variable_names_home: bool,
    login: &'static str,
}

static CLIS: [Cli; 3] = [
    Cli {
        name: "claude",
        folder: ".claude",
        variable: "CLAUDE_CONFIG_DIR",
        variable_names_home: false,
        login: ".credentials.json",
    },
    Cli {
        name: "codex",
        folder: ".codex",
        variable: "CODEX_HOME",
        variable_names_home: false,
        login: "auth.json",
    },
    Cli {
        name: "gemini",
        folder: ".gemini",
        variable: "GEMINI_CLI_HOME",
        variable_names_home: true,
        login: "oauth_creds.json",
    },
];

impl Cli {
    fn of(job: &Job) -> Option<&'static Self> {
        let Kind::Agent { name, .. } = job.kind else { return None };
        CLIS.iter().find(|cli| cli.name == name)
    }

    fn users_folder(&self, home: &Home) -> PathBuf {
        match path_in(self.variable) {
            Some(folder) if self.variable_names_home => folder.join(self.folder),
            Some(folder) => folder,
            None => home.users.join(self.folder),
        }
    }

    fn state(&'static self, home: &Home) -> AgentState {
        AgentState { cli: self, users: self.users_folder(home), copy: home.dir.join(self.folder) }
    }
}

/// The folders of the CLIs that `job` is not.
pub fn foreign_folders(job: &Job, home: &Home) -> Vec<PathBuf> {
    let others = CLIS.iter().filter(|cli| Cli::of(job).is_none_or(|own| own.name != cli.name));
    others.flat_map(|cli| [cli.users_folder(home), home.users.join(cli.folder)]).collect()
}

/// The logins that the job's CLI needs from outside its folder.
pub fn other_logins(job: &Job, home: &Home) -> Vec<PathBuf> {
    let Some(cli) = Cli::of(job) else { return Vec::new() };
    let read = |name| fs::read_to_string(cli.users_folder(home).join(name)).unwrap_or_default();
    let settings = read("settings.json") + &read(".env");
    let is_set = |variable: &str| std::env::var_os(variable).is_some() || settings.contains(variable);
    let clouds = CLOUD_LOGINS.iter().filter(|(variable, _)| is_set(variable)).map(|(_, path)| *path);
    clouds
        .chain((cli.name == "claude").then_some(CLAUDES_ACCOUNT))
        .map(|path| home.users.join(path))
        .collect()
}

/// Saves a login that was refreshed in `home` just before a kill.
pub fn rescue_logins(home: &Home) {
    for state in CLIS.iter().map(|cli| cli.state(home)).filter(|state| !state.copy.is_symlink()) {
        // The command that is about to run needs no login, or will say so itself.
        let _ = state.sync_login();
    }
}

pub struct AgentState {
    cli: &'static Cli,
    users: PathBuf,
    copy: PathBuf,
}

impl AgentState {
    /// None unless the job is a known CLI, whose own folder is not writable.
    pub fn lend(
        host: Host,
        job: &Job,
        home: &Home,
        policy: &mut Policy,
        command: &mut Command,
    ) -> Result<Option<Self>> {
        let Some(state) = Cli::of(job).map(|cli| cli.state(home)) else { return Ok(None) };
        if host.settings.sandbox.lets_write(&resolved(&state.users)) {
            return Ok(None);
        }
        untracked::remove(&state.copy)?;
        create_private_folder(&state.copy)?;
        for entry in fs::read_dir(&state.users).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            let is_log =
                [".sqlite", ".jsonl", ".log", ".lock"].iter().any(|end| name.to_string_lossy().contains(end));
            if SETTINGS_FOLDERS.split(' ').any(|folder| name == folder) {
                symlink(&path, state.copy.join(&name))?;
            } else if !is_log
                && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SETTINGS)
            {
                copy_with_time(&path, &state.copy.join(&name))?;
            }
        }
        let account = home.users.join(CLAUDES_ACCOUNT);
        if state.cli.name == "claude" && path_in(state.cli.variable).is_none() && account.is_file() {
            copy_with_time(&account, &state.copy.join(CLAUDES_ACCOUNT))?;
        }
        command.env(state.cli.variable, if state.cli.variable_names_home { &home.dir } else { &state.copy });
        policy.writable.push(state.copy.clone());
        Ok(Some(state))
    }

    /// Other calls, and the user's own sessions, need a new token as soon as there is one.
    pub fn keep_login_in_step(&self, stop: &Stop) {
        while !stop.comes_within(POLL) {
            // What fails here is tried again, and at last by `take_back`.
            let _ = self.sync_login();
        }
    }

    pub fn take_back(self) -> Result<()> {
        self.sync_login().with_context(|| format!("cannot save the new login of {}", self.cli.name))?;
        untracked::remove(&self.copy)
    }

    /// The newer of the two files replaces the other. From inside, only a whole login is taken.
    fn sync_login(&self) -> Result<()> {
        let (users_file, copied_file) =
            (resolved(&self.users.join(self.cli.login)), self.copy.join(self.cli.login));
        let Some((copied, users)) =
            Login::read(&copied_file).and_then(|copy| Some((copy, Login::read(&users_file)?)))
        else {
            return Ok(());
        };
        if copied.bytes == users.bytes {
            Ok(())
        } else if users.written > copied.written {
            users.write(&copied_file)
        } else if users.fields.iter().all(|(name, value)| value.is_null() || copied.fields.contains_key(name))
        {
            copied.write(&users_file)
        } else {
            Ok(())
        }
    }
}

struct Login {
    bytes: Vec<u8>,
    fields: Map<String, Value>,
    written: SystemTime,
}

impl Login {
    /// None for a link, and for a file that is only half written.
    fn read(file: &Path) -> Option<Self> {
        let metadata =
            file.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_SETTINGS)?;
        let bytes = fs::read(file).ok()?;
        Some(Self { fields: serde_json::from_slice(&bytes).ok()?, bytes, written: metadata.modified().ok()? })
    }

    fn write(&self, file: &Path) -> Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().context("a file has a folder")?)?;
        draft.write_all(&self.bytes)?;
        draft.as_file().set_modified(self.written.min(SystemTime::now()))?;
        draft.as_file().sync_all()?;
        Ok(draft.into_temp_path().persist(file)?)
    }
}

fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    let written = from.metadata()?.modified()?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(fs::File::open(to)?.set_modified(written)?)
}
