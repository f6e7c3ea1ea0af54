//! Showing that git really runs the guard, in every worktree, without running anyone else's hooks.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::folder::Folder;
use super::scripts::{GUARD_HOOKS, is_executable, is_shim};
use crate::error::Failure;
use crate::repo::{Checkout, Git, Repo, configured_hooks, guard_hook_name};

/// Names a file. With this set, the guard creates that file, and refuses whatever it is shown.
const VARIABLE: &str = "GIT_TF_PROBE";

#[derive(Serialize)]
pub struct Status {
    pub hook: &'static str,
    /// Whether it fires everywhere.
    pub fires: bool,
    /// The worktrees in which it does not.
    pub silent_in: Vec<PathBuf>,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places: Vec<_> = self.silent_in.iter().map(|dir| dir.to_string_lossy()).collect();
        if self.fires { f.write_str("fires") } else { write!(f, "does not fire in {}", places.join(", ")) }
    }
}

pub fn is_probed() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

pub fn answer_probe() -> Result<()> {
    if let Some(file) = std::env::var_os(VARIABLE) {
        // The backstop and the shim may both answer.
        let _ = std::fs::File::create_new(file);
        bail!(Failure::refused(format!("{VARIABLE} is set, which is for `git tf hooks status` alone")));
    }
    Ok(())
}

pub fn status(repo: &Repo) -> Result<Vec<Status>> {
    let mut statuses = GUARD_HOOKS.map(|hook| Status { hook: hook.name, fires: true, silent_in: Vec::new() });
    for worktree in repo.worktrees()? {
        let dir = worktree.dir;
        let checkout = Checkout::new(&dir);
        if !checkout.exists() && dir != repo.common_dir || checkout.is_lent_to_sandbox() {
            continue;
        }
        // It fails in a worktree that has lost its repository.
        let folder = Git::new(&dir, ["rev-parse", "--git-path", "hooks"]).text().unwrap_or_default();
        let folder = Folder::at(dir.join(folder));
        let mut others = configured_hooks(&dir);
        others.retain(|name| GUARD_HOOKS.iter().all(|hook| *name != guard_hook_name(hook.name)));
        for status in &mut statuses {
            if !fires(status.hook, &dir, &folder, &others)? {
                status.fires = false;
                status.silent_in.push(dir.clone());
            }
        }
    }
    Ok(statuses.into())
}

/// `folder` is where git looks for hooks in `dir`, and `others` are the user's hooks in config.
fn fires(hook: &str, dir: &Path, folder: &Folder, others: &[String]) -> Result<bool> {
    let mut probe = match hook {
        "pre-push" => Git::new(dir, ["hook", "run", hook, "--", "probe", "probe"]),
        _ => Git::new(dir, ["update-ref", "--stdin"]).input("start\nverify refs/tf/probe\nprepare\nabort\n"),
    };
    probe = probe.without_configured_hooks(others);
    let slot = folder.slot(hook);
    if !is_shim(&slot) || !is_executable(&slot) {
        // Only the backstop can answer, and the file in the shim's place could run for minutes.
        probe = probe.without_hook_files();
    }
    let scratch = tempfile::tempdir()?;
    let answer = scratch.path().join("fired");
    probe.env(VARIABLE, &answer).output()?;
    Ok(answer.exists())
}
