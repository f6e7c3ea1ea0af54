//! Showing that git really runs the shims, in every worktree.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::folder::{SHIMS, holds};
use crate::error::Failure;
use crate::repo::{Checkout, Git, Repo};

/// With this set, the hooks refuse whatever they are shown, in these words.
const VARIABLE: &str = "GIT_TF_PROBE";
const ANSWER: &str = "the hook of git tf has fired";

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

pub fn answer_probe() -> Result<()> {
    if std::env::var_os(VARIABLE).is_some() {
        bail!(Failure::refused(ANSWER));
    }
    Ok(())
}

pub fn status(repo: &Repo) -> Result<Vec<Status>> {
    let mut places: Vec<_> = repo.worktrees()?.into_iter().map(|worktree| worktree.dir).collect();
    places.retain(|dir| Checkout::new(dir).exists() || *dir == repo.common_dir);
    let mut statuses = Vec::new();
    for (hook, shim) in SHIMS {
        // Another tool's hook in its place could take minutes, so that is not started.
        let is_in_place = super::folders(repo).iter().any(|folder| holds(&folder.slot(hook), shim));
        let mut silent_in = Vec::new();
        for dir in &places {
            let probe = match hook {
                "pre-push" => Git::new(dir, ["hook", "run", hook, "--", "probe", "probe"]),
                _ => Git::new(dir, ["update-ref", "--stdin"])
                    .input("start\nverify refs/tf/probe\nprepare\nabort\n"),
            };
            let has_answered = |said: Vec<String>| said.iter().any(|line| line.contains(ANSWER));
            if !is_in_place || !has_answered(probe.env(VARIABLE, "1").output()?.complaint()) {
                silent_in.push(dir.clone());
            }
        }
        statuses.push(Status { hook, fires: silent_in.is_empty(), silent_in });
    }
    Ok(statuses)
}
