//! Whose an uncommitted file in a ticket's worktree is. That decides whether it is committed,
//! archived or thrown away.

use std::path::Path;

use anyhow::Result;

use crate::lifecycle::Fingerprints;
use crate::project::TicketView;
use crate::repo::{Change, Checkout, Oid, Presence, disposable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Build output, or something that setup made and nobody has touched.
    Tool,
    /// Ignored, now or when work began. It may be a secret.
    Local,
    /// Uncommitted before pickup, and unchanged since.
    User,
    /// The ticket's.
    Work,
}

/// Edits and new files, leaving out what is ignored and the litter of tools.
pub fn edits_in(dir: &Path) -> Result<Vec<Change>> {
    let mut changes = Checkout::new(dir).edits()?;
    changes.retain(|change| !is_litter(dir, change));
    Ok(changes)
}

fn is_litter(dir: &Path, change: &Change) -> bool {
    change.presence == Presence::Untracked && disposable::is_litter(dir, &change.path)
}

pub fn fingerprints(dir: &Path, changes: &[Change]) -> Result<Fingerprints> {
    changes.iter().map(|change| Ok((change.name(), Checkout::new(dir).fingerprint(&change.path)?))).collect()
}

pub fn origin_of(view: &TicketView, change: &Change) -> Result<Origin> {
    let claim = view.claim()?;
    let dir = &claim.workspace.worktree;
    let is_as_in = |earlier: &Fingerprints| match earlier.get(&change.name()) {
        Some(was) => Checkout::new(dir).fingerprint(&change.path).map(|now| now == *was),
        None => Ok(false),
    };
    let is_verdict = change.presence == Presence::Untracked
        && view.invocation.verdict_file == Some(dir.join(&change.path));
    Ok(match change.presence {
        Presence::Ignored if disposable::is_build_output(dir, &change.path) => Origin::Tool,
        Presence::Ignored => Origin::Local,
        _ if is_as_in(&claim.predating)? => Origin::User,
        _ if is_litter(dir, change) || is_as_in(&view.state.left_by_setup)? => Origin::Tool,
        _ if is_verdict || is_local(view, &change.path, &claim.base)? => Origin::Local,
        _ => Origin::Work,
    })
}

/// Whether `path` was copied in or ignored when work began, and is not tracked in `commit`.
pub fn is_local(view: &TicketView, path: &Path, commit: &Oid) -> Result<bool> {
    let mut local = view.state.copied.iter().chain(&view.state.ignored);
    Ok(local.any(|local| path.starts_with(local)) && !view.repo.has_file(commit, path)?)
}

/// What was done in the ticket's worktree since it was set up, and is not committed.
pub fn uncommitted(view: &TicketView) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for change in edits_in(&view.claim()?.workspace.worktree)? {
        if origin_of(view, &change)? == Origin::Work {
            changes.push(change);
        }
    }
    Ok(changes)
}

/// The files that were uncommitted before pickup, and still are.
pub fn users_files(view: &TicketView) -> Result<Vec<String>> {
    let claim = view.claim()?;
    if claim.predating.is_empty() {
        return Ok(Vec::new());
    }
    let edits = edits_in(&claim.workspace.worktree)?;
    Ok(edits.iter().map(Change::name).filter(|name| claim.predating.contains_key(name)).collect())
}
