//! Building the merge that would land, without touching any checkout.

use std::slice::from_ref;

use anyhow::{Result, bail};

use super::rebase::{conflict, dropped_base};
use crate::error::Failure;
use crate::ledger::{Candidate, Trailers};
use crate::lifecycle::{Method, Target};
use crate::project::TicketView;
use crate::project::message::Message;
use crate::proof::HandBack;
use crate::repo::{self, Merged, Oid, Patch, Repo};
use crate::text;

/// In characters.
const LONGEST_SUMMARY: usize = 2_000;

/// What the merge is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Landing,
    /// Only its tree matters, so it leaves the branch alone.
    Preview,
}

pub enum Built {
    Candidate(Candidate),
    Unmergeable(HandBack),
}

/// Merges `tip` into `trunk`. The commit is only for testing until it is [`seal`]ed.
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
        Merged::Conflict(files) => return conflict(view, files, dropped.as_ref()).map(Built::Unmergeable),
    };
    if commits.is_empty() || tree == view.repo.tree_of(&trunk)? {
        return Ok(Built::Unmergeable(HandBack::no_changes(&target.name)));
    }
    let parents = if is_squashed(view, &trunk, &tip)? { vec![&trunk] } else { vec![&trunk, &tip] };
    let merge = view.repo.private_commit(&tree, &parents, "A merge for git tf to test")?;
    Ok(Built::Candidate(Candidate { trunk, tip, merge, tree }))
}

/// Whether the work lands as one commit.
fn is_squashed(view: &TicketView, trunk: &Oid, tip: &Oid) -> Result<bool> {
    match view.target().method {
        Method::Squash => Ok(true),
        Method::Merge => has_work_in_merges(view.repo, trunk, tip),
        Method::PullRequest { documents, .. } => Ok(documents.is_none() && view.may_rewrite_branch()?),
    }
}

/// Whether a merge commit on the branch holds changes of its own. `git pull --rebase` would drop those.
fn has_work_in_merges(repo: &Repo, trunk: &Oid, tip: &Oid) -> Result<bool> {
    if !repo.headlines(tip, from_ref(trunk), usize::MAX)?.iter().any(|commit| commit.is_merge) {
        return Ok(false);
    }
    let options = ["--remerge-diff", "--format=", "--no-ext-diff", "--no-textconv", "--no-show-signature"];
    let changes =
        repo.git(["log", "--merges"]).args(options).arg(tip).arg("--not").arg(trunk).arg("--").bytes()?;
    Ok(!changes.trim_ascii().is_empty())
}

/// The candidate with the commit that is to land: by the user, and with `proofs` as its trailers. Its tree and its
/// parents stay the same.
pub fn seal(view: &TicketView, candidate: Candidate, proofs: Vec<String>) -> Result<Candidate> {
    let trailers = Trailers::new(&view.id, proofs);
    // An issue's branch is pushed as it is.
    if view.state.issue.is_some() || Trailers::read(&view.repo.message_of(&candidate.merge)?) == trailers {
        return Ok(candidate);
    }
    let parents = view.repo.parents(&candidate.merge)?;
    let mut message = Message { trailers, ..Message::about_work(view, Some(&candidate.tip))? };
    if parents.len() > 1 && !view.target().is_pull_request() {
        message.plain = format!("Merge {}: {}", view.id, message.title);
    } else if let Some(claims) = &view.state.claims {
        message.body = text::shorten(&claims.summary, LONGEST_SUMMARY).into();
    }
    let merge =
        view.repo.commit(&candidate.tree, &Vec::from_iter(&parents), &message.compose(view)?.edited)?;
    Ok(Candidate { merge, ..candidate })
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
