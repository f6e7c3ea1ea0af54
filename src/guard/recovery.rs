//! Putting back what git had already changed when the hook refused.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::{Changes, Move};
use crate::error::{Failure, Hint};
use crate::repo::{Checkout, Oid, Repo, branch_ref};
use crate::store::Store;

/// The last branch whose deletion was allowed. A rename deletes its source before its target is judged.
#[derive(Serialize, Deserialize)]
struct Deleted {
    git_pid: u32,
    name: String,
    tip: Oid,
}

impl Deleted {
    fn file(repo: &Repo) -> PathBuf {
        Store::dir_in(&repo.common_dir).join("deleted.json")
    }

    fn read(repo: &Repo) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::file(repo)).ok()?).ok()
    }
}

/// Where git parks the reflog of a branch while it renames it.
fn parked_reflog(repo: &Repo) -> PathBuf {
    repo.common_dir.join("logs/refs/.tmp-renamed-log")
}

/// The tip of the branch that git is in the middle of renaming.
pub fn being_renamed(repo: &Repo) -> Option<Oid> {
    let log = fs::read(parked_reflog(repo)).ok()?;
    let deleted = Deleted::read(repo)?;
    String::from_utf8_lossy(&log).contains(deleted.tip.as_str()).then_some(deleted.tip)
}

/// Undoes the earlier steps of the refused command, or adds to `refusal` the command that does.
pub fn undo(repo: &Repo, changes: &Changes, git_pid: u32, refusal: &mut Failure) {
    for Move { name, to, .. } in &changes.moves {
        let restored = match to {
            Some(to) if name.starts_with("refs/heads/") => restore_checkout(repo, to),
            Some(_) => continue,
            None => restore_renamed(repo, name, git_pid),
        };
        match restored {
            Ok(None) => {}
            Ok(Some(hint)) => refusal.hints.insert(0, hint),
            Err(error) => {
                refusal.details.push(format!("what git had changed by now was not put back: {error:#}"))
            }
        }
    }
}

/// Keeps an allowed deletion, in case it is the first half of a rename.
pub fn remember_deletion(repo: &Repo, trunk: &str, changes: &Changes, git_pid: u32) -> Result<()> {
    for Move { name, from, to } in &changes.moves {
        if let (Some(tip), None) = (from, to)
            && *name != branch_ref(trunk)
        {
            let deleted = Deleted { git_pid, name: name.clone(), tip: tip.clone() };
            fs::write(Deleted::file(repo), serde_json::to_vec(&deleted)?)?;
        }
    }
    Ok(())
}

/// Git does not undo the first half of a rename when the second is refused.
fn restore_renamed(repo: &Repo, refused: &str, git_pid: u32) -> Result<Option<Hint>> {
    let mut source = refused.to_owned();
    if let Some(Deleted { name, tip, .. }) = Deleted::read(repo).filter(|deleted| deleted.git_pid == git_pid)
        && repo.resolve(&name)?.is_none()
    {
        let create = repo.git(["update-ref", &name, tip.as_str(), ""]).without_hooks();
        if !create.output()?.status.success() {
            return Ok(Some(Hint::git("to get the branch back", ["update-ref", &name, tip.as_str()])));
        }
        source = name;
    }
    let reflog = repo.common_dir.join("logs").join(&source);
    if parked_reflog(repo).exists() && (source != refused || !reflog.exists()) {
        if let Some(folder) = reflog.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::rename(parked_reflog(repo), reflog)?;
    }
    Ok(None)
}

/// Puts the index and files back. `reset` and `checkout -B` change them before they move the branch, and
/// the next commit would land them.
fn restore_checkout(repo: &Repo, refused: &Oid) -> Result<Option<Hint>> {
    let Some(checkout) = repo.here.as_deref().map(Checkout::new) else { return Ok(None) };
    if let Some(operation) = checkout.operation()? {
        return Ok(Some(Hint::git("to restore the checkout", [operation, "--abort"])));
    }
    let Some(head) = checkout.head()? else { return Ok(None) };
    let differing = repo.changes(&head, refused)?;
    let unlike_refused =
        checkout.git_as_user(["diff-index", "--cached", "--name-only", "-z"]).arg(refused).paths()?;
    let unlike_refused: HashSet<_> = unlike_refused.into_iter().collect();
    if differing.is_empty() || differing.iter().any(|change| unlike_refused.contains(&change.path)) {
        return Ok(None);
    }
    // The second is for a reset that changed the index alone.
    for scope in ["-u", "-i"] {
        if checkout.git_as_user(["read-tree", "-m", scope]).args([refused, &head]).output()?.status.success()
        {
            return Ok(None);
        }
    }
    Ok(Some(Hint::git("to restore the checkout", ["read-tree", "-m", "-u", refused.short(), "HEAD"])))
}
