//! The environment of a child that runs a ticket's code, and telling such a child from a person.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Result, bail};

use super::editable;
use crate::error::Failure;
use crate::ticket::TicketId;

const TICKET: &str = "GIT_TF_TICKET";
const ROLE: &str = "GIT_TF_ROLE";
/// The git common dir that `GIT_TF_TICKET` belongs to; a test suite's own repositories are not it.
const REPOSITORY: &str = "GIT_TF_REPOSITORY";
/// In GitHub Actions, Gemini's shell drops the variables that it does not know, unless they start so.
pub const KEPT_BY_GEMINI: &str = "GEMINI_CLI_";

fn identity(name: &str) -> Option<OsString> {
    env::var_os(name).or_else(|| env::var_os(format!("{KEPT_BY_GEMINI}{name}")))
}

/// Cargo's output folders, as a variable and as a key under `[build]`. Worktrees that share one
/// test each other's binaries.
const CARGO_FOLDERS: [(&str, &str); 2] =
    [("CARGO_TARGET_DIR", "target-dir"), ("CARGO_BUILD_BUILD_DIR", "build-dir")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    Person,
    /// An agent call, or a setup, recipe or check, since those run the agent's code.
    Agent(TicketId),
}

impl Actor {
    pub fn in_repository(common_dir: &Path) -> Self {
        let is_elsewhere = identity(REPOSITORY).is_some_and(|dir| Path::new(&dir) != common_dir);
        if is_elsewhere { Self::Person } else { Self::anywhere() }
    }

    /// Whichever repository the ticket belongs to.
    pub fn anywhere() -> Self {
        let id = identity(TICKET).filter(|id| !id.is_empty());
        id.map_or(Self::Person, |id| Self::Agent(TicketId::new(id.to_string_lossy().into_owned())))
    }

    pub fn is_person(&self) -> bool {
        *self == Self::Person
    }

    /// `action` completes "only a person may …".
    pub fn must_be_person(&self, action: &str) -> Result<()> {
        if let Self::Agent(id) = self {
            bail!(
                Failure::refused(format!("only a person may {action}, and this is the agent of {id}"))
                    .hint("to leave them a message", ["note", id.as_str(), "TEXT"])
            );
        }
        Ok(())
    }
}

/// Where a child works.
pub struct Site<'a> {
    pub dir: &'a Path,
    pub main_checkout: Option<&'a Path>,
    pub common_dir: &'a Path,
    /// Whether the project has Python files.
    pub has_python: bool,
}

impl Site<'_> {
    /// Makes `command` an agent of `ticket`, working here.
    pub fn enter_as_agent(&self, command: &mut Command, ticket: &TicketId, role: &str) {
        self.enter(command);
        self.mark_as_agent(command, ticket, role);
    }

    /// Sets the variables by which git and `git tf` know an agent's commands from a person's.
    pub fn mark_as_agent(&self, command: &mut Command, ticket: &TicketId, role: &str) {
        command.env(TICKET, ticket.as_str()).env(ROLE, role).env(REPOSITORY, self.common_dir);
        command.env("GIT_EDITOR", "true").env("GIT_TERMINAL_PROMPT", "0");
        super::agent_config::include(command, self.common_dir);
    }

    /// Makes `command` work here, on this checkout's code and no other's.
    pub fn enter(&self, command: &mut Command) {
        for (name, value) in env::vars_os() {
            // Git's own variables are either dropped already or name the user's config.
            if !name.as_encoded_bytes().starts_with(b"GIT_")
                && let Some(value) = self.repointed(&value)
            {
                command.env(name, value);
            }
        }
        if let Some(folders) = self.python_path() {
            command.env("PYTHONPATH", folders);
        }
        command.current_dir(self.dir).env("PWD", self.dir).env_remove("OLDPWD");
        command.env_remove("CARGO_BUILD_TARGET_DIR").env_remove("UV_PROJECT_ENVIRONMENT");
        for (variable, key) in CARGO_FOLDERS {
            command.env_remove(variable);
            if self.cargo_config_shares(key) {
                command.env(variable, self.dir.join("target"));
            }
        }
    }

    /// The main checkout, unless it is a repository of dotfiles, into which nearly every path leads.
    fn checkout_to_avoid(&self) -> Option<&Path> {
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        self.main_checkout.filter(|main| home.is_none_or(|home| !home.starts_with(main)))
    }

    /// `value` with its paths into the main checkout moved here, if it has any.
    fn repointed(&self, value: &OsStr) -> Option<OsString> {
        let mut paths: Vec<_> = env::split_paths(value).collect();
        let mut has_changed = false;
        for path in &mut paths {
            if let Some(here) = self.counterpart(path) {
                *path = here;
                has_changed = true;
            }
        }
        if has_changed { env::join_paths(paths).ok() } else { None }
    }

    /// The path here that stands for `path`, if that leads into the main checkout.
    fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let main = self.main_checkout.filter(|_| path.is_absolute())?;
        let path = resolved_as_far_as(main, path)?;
        if path.starts_with(self.dir) || path.starts_with(self.common_dir) {
            return None;
        }
        let inside = path.strip_prefix(self.checkout_to_avoid()?).ok()?;
        Some(self.dir.components().chain(inside.components()).collect())
    }

    /// A `PYTHONPATH` that puts this checkout before an editable install of the main one, if there is such an install.
    fn python_path(&self) -> Option<OsString> {
        static IMPORT_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();
        let main = self.checkout_to_avoid().filter(|_| self.has_python)?;
        let import_folders = IMPORT_FOLDERS.get_or_init(|| {
            // A virtualenv in the main checkout is repointed, so its Python never runs here.
            let mut programs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
            programs.retain(|folder| folder.is_absolute() && resolved_as_far_as(main, folder).is_none());
            editable::import_folders(&programs, main)
        });
        let mut folders: Vec<_> =
            import_folders.iter().filter_map(|folder| self.counterpart(folder)).collect();
        if folders.is_empty() {
            return None;
        }
        if let Some(users) = env::var_os("PYTHONPATH").filter(|value| !value.is_empty()) {
            folders.extend(env::split_paths(&self.repointed(&users).unwrap_or(users)));
        }
        env::join_paths(folders).ok()
    }

    /// Whether the cargo config that applies here puts the folder `key` outside this checkout.
    fn cargo_config_shares(&self, key: &str) -> bool {
        let home =
            env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
        let folders = self.dir.ancestors().map(|dir| dir.join(".cargo")).chain(home);
        let mut files = folders.flat_map(|folder| [folder.join("config"), folder.join("config.toml")]);
        let nearest = files.find_map(|file| {
            let config: toml::Table = std::fs::read_to_string(&file).ok()?.parse().ok()?;
            Some((config.get("build")?.get(key)?.as_str()?.to_owned(), file))
        });
        nearest.is_some_and(|(folder, file)| {
            !file.starts_with(self.dir) || folder.starts_with(['/', '{']) || folder.contains("..")
        })
    }
}

/// `path` with its symlinks resolved up to where it enters `checkout`. None if it never does.
/// Links further in stay, since a virtualenv's `python` is one that leads out again.
fn resolved_as_far_as(checkout: &Path, path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    let mut rest = path.components();
    while let Some(part) = rest.next() {
        resolved.push(part);
        if part == Component::ParentDir || resolved.is_symlink() {
            resolved = resolved.canonicalize().ok()?;
        }
        if resolved.starts_with(checkout) && !rest.clone().any(|part| part == Component::ParentDir) {
            resolved.extend(rest);
            return Some(resolved);
        }
    }
    None
}
