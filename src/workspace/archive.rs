//! Putting away what a worktree holds before it is removed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::origin::{Origin, origin_of};
use crate::ledger::tip_ref;
use crate::lifecycle::Archive;
use crate::project::TicketView;
use crate::repo::local_files::{self, Copier};
use crate::repo::{Change, Checkout, Generated, Oid, Presence};

/// Archives all that would be lost with the ticket's branch and worktree.
pub fn archive(view: &TicketView) -> Result<Archive> {
    let workspace = &view.claim()?.workspace;
    let dir = &workspace.worktree;
    let tip = view.repo.tip(&workspace.branch)?.or(view.repo.resolve(&tip_ref(&view.id))?);
    if workspace.adopted || !Checkout::new(dir).exists() {
        return Ok(Archive { commits: save_commit(view, dir, tip, &[])?, files: None });
    }
    let user_checkout = view.user_checkout()?;
    let is_unchanged_copy = |path: &Path| {
        user_checkout
            .as_ref()
            .is_some_and(|source| local_files::is_unchanged_copy(&dir.join(path), &source.join(path)))
    };
    let mut edits = Checkout::new(dir).hidden_edits()?;
    let mut files = Vec::new();
    let generated = Generated::read(dir)?;
    for change in Checkout::new(dir).status()? {
        match (origin_of(view, &change)?, change.presence) {
            (Origin::Tool, Presence::Ignored) => {
                files.extend(generated.work_in(&change.path));
                // A local file can lie even in a folder that is a tool's own.
                let copied = view.state.copied.iter().map(PathBuf::from);
                files
                    .extend(copied.filter(|file| file.starts_with(&change.path) && dir.join(file).is_file()));
            }
            (_, Presence::Ignored) => files.extend(generated.work_in(&change.path)),
            (Origin::Tool, _) => {}
            (Origin::Local, _) | (_, Presence::NestedRepository) => files.push(change.path),
            (Origin::User | Origin::Work, _) => edits.push(change),
        }
    }
    files.retain(|path| !is_unchanged_copy(path));
    Ok(Archive { commits: save_commit(view, dir, tip, &edits)?, files: save_files(view, dir, &files)? })
}

/// Keeps `tip`, the HEAD of `dir` and `edits` under one new ref, unless they have all landed.
pub fn save_commit(
    view: &TicketView,
    dir: &Path,
    tip: Option<Oid>,
    edits: &[Change],
) -> Result<Option<String>> {
    let checkout = Checkout::new(dir);
    let head = if checkout.exists() { checkout.head()? } else { None };
    let edits: Vec<_> =
        edits.iter().filter(|edit| edit.presence != Presence::NestedRepository).cloned().collect();
    let mut commits: Vec<Oid> = head.into_iter().chain(tip).collect();
    commits.dedup();
    let ledger = view.ledger();
    let saved = match &commits[..] {
        [] => return Ok(None),
        [head, ..] if !edits.is_empty() => {
            let tree = checkout.tree_with(head, &edits)?;
            // Like a stash, it has the index as a further parent where that is a third version.
            let is_staged_and_edited =
                |edit: &Change| edit.presence == Presence::Tracked { staged: true, unstaged: true };
            if edits.iter().any(is_staged_and_edited)
                && let Ok(staged) = checkout.git_writing(["write-tree"]).oid()
            {
                commits.push(view.repo.private_commit(&staged, &[head], "Staged work")?);
            }
            view.repo.private_commit(&tree, &commits.iter().collect::<Vec<_>>(), "Uncommitted work")?
        }
        _ => {
            let base = view.state.claim.as_ref().map(|claim| &claim.base);
            let mut unlanded = Vec::new();
            for commit in &commits {
                if base.is_some_and(|base| base != commit)
                    && !ledger.unlanded(&view.id, commit, base.unwrap_or(commit))?.is_empty()
                {
                    unlanded.push(commit);
                }
            }
            match unlanded[..] {
                [] => return Ok(None),
                [only] => only.clone(),
                [first, ..] => {
                    view.repo.private_commit(&view.repo.tree_of(first)?, &unlanded, "HEAD and the branch")?
                }
            }
        }
    };
    Ok(Some(ledger.archive(&view.id, &saved)?))
}

fn save_files(view: &TicketView, dir: &Path, files: &[PathBuf]) -> Result<Option<PathBuf>> {
    if files.is_empty() {
        return Ok(None);
    }
    let parent = view.project.store.folder(Path::new("archive").join(view.id.as_str()))?;
    let folder = (1..)
        .map(|number: u32| parent.join(number.to_string()))
        .find(|folder| !folder.exists())
        .unwrap_or(parent);
    let copier = Copier::into_archive(dir, &folder);
    for file in files {
        copier.copy(file)?;
    }
    Ok(Some(folder))
}
