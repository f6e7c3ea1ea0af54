//! Reading and writing the state of a checkout's real git dir, whichever way it stores refs.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::exec::untracked;
use crate::repo::{Git, Oid};

/// What git keeps in the file `HEAD` when the refs are in a reftable.
const REFTABLE_HEAD: &str = "ref: refs/heads/.invalid";
/// Files in a private git dir, and refs in a reftable.
const ROOT_REFS: [&str; 4] = ["ORIG_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"];

/// A command about one real git dir, which looks at no file of its checkout.
pub fn git_in<const N: usize>(git_dir: &Path, args: [&str; N]) -> Git {
    Git::new(git_dir, args).env("GIT_DIR", git_dir).without_hooks().config("core.fsmonitor", "false")
}

fn has_reftable(git_dir: &Path) -> bool {
    fs::read_to_string(git_dir.join("HEAD")).is_ok_and(|head| head.trim_end() == REFTABLE_HEAD)
}

/// `ref: ` and the name of a branch, or else a commit.
pub fn head_of(git_dir: &Path) -> Result<String> {
    if !has_reftable(git_dir) {
        return Ok(fs::read_to_string(git_dir.join("HEAD"))?.trim_end().to_owned());
    }
    match git_in(git_dir, ["symbolic-ref", "--quiet", "HEAD"]).optional()? {
        Some(name) => Ok(format!("ref: {name}")),
        None => git_in(git_dir, ["rev-parse", "HEAD"]).text(),
    }
}

/// Writes the root refs of a reftable as files into the git dir `private`.
pub fn export_root_refs(git_dir: &Path, private: &Path) -> Result<()> {
    for name in ROOT_REFS.into_iter().filter(|_| has_reftable(git_dir)) {
        if let Some(commit) = git_in(git_dir, ["rev-parse", "--quiet", "--verify", name]).optional()? {
            fs::write(private.join(name), commit + "\n")?;
        }
    }
    Ok(())
}

/// Moves root refs that were copied in as files into the reftable, and deletes the others from it.
pub fn import_root_refs(git_dir: &Path) -> Result<()> {
    for name in ROOT_REFS.into_iter().filter(|_| has_reftable(git_dir)) {
        let commit = fs::read_to_string(git_dir.join(name)).unwrap_or_default();
        untracked::remove(&git_dir.join(name))?;
        let is_set = commit.trim_end().parse::<Oid>().is_ok()
            && git_in(git_dir, ["update-ref", "--no-deref", name, commit.trim_end()]).run().is_ok();
        if !is_set {
            git_in(git_dir, ["update-ref", "--no-deref", "-d", name]).run()?;
        }
    }
    Ok(())
}
