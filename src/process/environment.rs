//! The environment of a child that runs a ticket's code, and telling such a child from a person.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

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
}

impl Site<'_> {
    /// Makes `command` an agent of `ticket`, working here.
    pub fn enter_as_agent(&self, command: &mut Command, ticket: &TicketId, role: &str) {
        self.enter(command);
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
        command.current_dir(self.dir).env("PWD", self.dir).env_remove("OLDPWD");
        command.env_remove("CARGO_BUILD_TARGET_DIR").env_remove("UV_PROJECT_ENVIRONMENT");
        for (variable, key) in CARGO_FOLDERS {
            command.env_remove(variable);
            if self.cargo_config_shares(key) {
                command.env(variable, self.dir.join("target"));
            }
        }
    }

    /// `value` with its paths into the main checkout moved here, if it has any.
    fn repointed(&self, value: &OsStr) -> Option<OsString> {
        // In a repository of dotfiles, nearly every path leads into the checkout.
        let main =
            self.main_checkout.filter(|main| env::home_dir().is_none_or(|home| !home.starts_with(main)))?;
        let repoint = |path: &PathBuf| {
            let is_foreign = !path.starts_with(self.dir) && !path.starts_with(self.common_dir);
            let inside = path.strip_prefix(main).ok().filter(|_| is_foreign)?;
            Some(self.dir.components().chain(inside.components()).collect::<PathBuf>())
        };
        let paths: Vec<_> = env::split_paths(value).collect();
        paths.iter().find_map(repoint)?;
        env::join_paths(paths.iter().map(|path| repoint(path).unwrap_or_else(|| path.clone()))).ok()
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
