//! Standing in for a `core.hooksPath`. Such a folder may be shared with other repositories, committed, or
//! missing in a new worktree, so nothing is written there: git is sent to a folder that forwards to it.
//!
//! The setting lies in an included file. It outranks the one that husky writes again at each install,
//! and lapses if the repository is moved or copied.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::folder::{self, Folder};
use crate::error::{Failure, Hint};
use crate::process::agent_config::{git_dir_conditions, quoted};
use crate::repo::{Config, Repo};

const KEY: &str = "core.hooksPath";
/// Relative to the repository's config file.
const INCLUDED: &str = "tf/hooks.config";
const SETTING: &str = "hooks-path.config";

/// Where git would look for hooks, unless that is its own folder. It may be relative to each worktree.
pub fn outer_hooks(repo: &Repo, config: &Config, own: &Folder, stand_in: &Folder) -> Result<Option<PathBuf>> {
    let mut set = config.stored(KEY).filter(|value| stand_in.0 != **value);
    Ok(match set.next_back() {
        Some(value) if own.0 != *value => {
            let expand = repo.git(["config", "--type=path", "ticket-flow-run.path"]);
            Some(expand.config("ticket-flow-run.path", value).text()?.into())
        }
        _ => own.0.is_symlink().then(|| own.0.clone()),
    })
}

fn is_included(config: &Config) -> bool {
    config.stored("include.path").any(|path| path == INCLUDED)
}

pub fn point_at(repo: &Repo, config: &Config, stand_in: &Folder) -> Result<()> {
    let is_in_force =
        |config: &Config| config.stored(KEY).next_back().is_some_and(|value| stand_in.0 == *value);
    if is_in_force(config) {
        return Ok(());
    }
    remove(repo, config)?;
    let included = repo.common_dir.join(INCLUDED);
    let setting = format!("[core]\n\thooksPath = {}\n", quoted(&stand_in.0.to_string_lossy()));
    folder::write(&included.with_file_name(SETTING), setting.as_bytes(), 0o644)?;
    let include = |condition: String| format!("[includeIf {}]\n\tpath = {SETTING}\n", quoted(&condition));
    folder::write(&included, git_dir_conditions(&repo.common_dir).map(include).concat().as_bytes(), 0o644)?;
    repo.git(["config", "--local", "--add", "include.path", INCLUDED]).run()?;
    if !is_in_force(&Config::read(repo)?) {
        bail!(
            Failure::error(format!(
                "a {KEY} after the [include] section of git's config keeps the guard from running"
            ))
            .with(Hint::git("move that setting above the section, with", ["config", "--edit"]))
        );
    }
    Ok(())
}

pub fn remove(repo: &Repo, config: &Config) -> Result<()> {
    if is_included(config) {
        repo.git(["config", "--local", "--unset-all", "--fixed-value", "include.path", INCLUDED]).run()?;
    }
    Ok(())
}
