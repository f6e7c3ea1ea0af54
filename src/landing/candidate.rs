//! Building the merge that would land, without touching any checkout.

use anyhow::{Result, bail};

use super::rebase::{conflict, dropped_base};
use crate::error::Failure;
use crate::ledger::Candidate;
use crate::lifecycle::Target;
use crate::project::TicketView;
use crate::proof::HandBack;
use crate::repo::{self, Merged, Oid, Patch, Repo};
use crate::text;

/// What the merge is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Landing,
    /// Only its tree matters, so it needs no signature and leaves the branch alone.
    Preview,
}

pub enum Built {
    Candidate(Candidate),
    Unmergeable(HandBack),
}

/// Merges `tip` into `trunk`.
pub fn build(view: &TicketView, trunk: Oid, tip: Oid, purpose: Purpose) -> Result<Built> {
    let target = view.target();
    let ledger = view.ledger();
    let commits = ledger.unlanded(&view.id, &tip, &view.claim()?.base)?;
    ledger.record_all(None)?;
    if let Some(other) = ledger.other_owner(&view.id, &commits)? {
        let message = format!(
            "the branch of {} holds unlanded commits of {other}, so it waits for that ticket",
            view.id
        );
        bail!(Failure::refused(message).hint("to land that first", ["flow", other.as_str()]));
    }
    let dropped = if purpose == Purpose::Preview { dropped_base(view, &tip, &trunk)? } else { None };
    let merged = match &dropped {
        Some(base) => view.repo.apply(base, &tip, &trunk)?,
        None => view.repo.merge(&trunk, &tip)?,
    };
    let tree = match merged {
        Merged::Tree(tree) => tree,
        Merged::Conflict(files) => return Ok(Built::Unmergeable(conflict(&target, files, dropped.as_ref()))),
    };
    if commits.is_empty() || tree == view.repo.tree_of(&trunk)? {
        return Ok(Built::Unmergeable(HandBack::no_changes(&target.name)));
    }
    let title = view.in_tracker()?.title;
    let message = format!("Merge {id}: {}\n\nTicket: {id}\n", text::printable(&title), id = view.id);
    let merge = match purpose {
        Purpose::Landing => view.repo.commit(&tree, &[&trunk, &tip], &message)?,
        Purpose::Preview => view.repo.private_commit(&tree, &[&trunk, &tip], &message)?,
    };
    Ok(Built::Candidate(Candidate { trunk, tip, merge, tree }))
}

/// An id for the work in `tree`. The documents that git tf writes for the `target` do not change it.
pub fn code_of(repo: &Repo, target: &Target, tree: &Oid) -> Result<Oid> {
    match target.documents() {
        Some(folder) => repo::digest_outside(repo, tree, folder)?.parse(),
        None => Ok(tree.clone()),
    }
}

/// An id for what the branch changes, like git's patch id. It stays the same when trunk moves, and when the branch is
/// rebased or merges trunk, as long as the lines around the change do.
pub fn change_of(repo: &Repo, target: &Target, Candidate { trunk, tip, .. }: &Candidate) -> Result<Oid> {
    let base = repo.merge_bases(tip, std::slice::from_ref(trunk))?.pop().unwrap_or_else(|| trunk.clone());
    let mut change = String::new();
    for Patch { text, .. } in
        repo.patches(&base, tip)?.iter().filter(|patch| !target.is_document(&patch.file.path))
    {
        // Line numbers and the ids of whole files follow trunk's edits. A binary file has nothing but its id.
        let has_lines = text.contains("\n@@ ");
        let follows_trunk = |line: &&str| line.starts_with("@@ ") || has_lines && line.starts_with("index ");
        change.extend(text.split_inclusive('\n').filter(|line| !follows_trunk(line)));
    }
    repo::digest(change.as_bytes())?.parse()
}
