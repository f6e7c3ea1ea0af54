//! Committing what an agent left uncommitted.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::archive::save_commit;
use super::branch::off_branch;
use super::origin::{fingerprints, uncommitted};
use crate::guard::audit::Scope;
use crate::project::message::Message;
use crate::project::{LockedTicket, TicketView};
use crate::proof::{HandBack, HandBackKind};
use crate::publish;
use crate::repo::{Change, Checkout, Presence};
use crate::text;

/// How many files the commit and the narration name.
const MOST_NAMED: usize = 20;
/// How often a commit is tried while its hooks keep rewriting files. One formatter's output may be another's input.
const MOST_COMMITS: usize = 3;

/// Commits the agent's uncommitted work, or returns why that cannot be done.
pub fn commit_leftovers(ticket: &mut LockedTicket) -> Result<Option<HandBack>> {
    let workspace = ticket.claim()?.workspace.clone();
    let checkout = Checkout::new(&workspace.worktree);
    if !checkout.exists() {
        return Ok(None);
    }
    if ticket.state.open_call.as_ref().is_some_and(|call| call.was_ended) {
        checkout.break_locks()?;
        ticket.repo.break_branch_lock(&workspace.branch)?;
    }
    if let Some(summary) = off_branch(ticket)? {
        if let Some(saved) = save_commit(ticket, checkout.dir, None, &[])? {
            ticket.reporter.done(format!("Kept the commits that are off the branch at {saved}"));
        }
        let remedy = format!("Finish what you began, and end with all your work on `{}`.", workspace.branch);
        return Ok(untidy(&summary, &remedy, Vec::new()));
    }
    let changes = leftovers(ticket)?;
    if changes.is_empty() && checkout.operation()?.is_none() {
        return Ok(None);
    }
    if let Some(hand_back) = commit_until_settled(ticket, checkout, changes.clone())? {
        return Ok(Some(hand_back));
    }
    // A submodule's own edits are the one thing that a commit here cannot hold.
    let submodules = checkout.submodule_dirs()?;
    if changes.iter().any(|change| submodules.contains(&checkout.dir.join(&change.path))) {
        let left: Vec<_> = leftovers(ticket)?.iter().map(Change::name).collect();
        if !left.is_empty() {
            let remedy = "Undo them, or answer `blocked` if the ticket needs them.";
            return Ok(untidy("a submodule has uncommitted edits", remedy, left));
        }
    }
    Ok(None)
}

fn untidy(summary: &str, remedy: &str, evidence: Vec<String>) -> Option<HandBack> {
    Some(HandBack::new(HandBackKind::Untidy, summary, remedy).showing(evidence))
}

fn leftovers(view: &TicketView) -> Result<Vec<Change>> {
    let predating = &view.claim()?.predating;
    let mut changes = uncommitted(view)?;
    changes.retain(|change| !predating.contains_key(&change.name()));
    Ok(changes)
}

/// Commits `changes`, and again if a hook has rewritten files: a formatter fails the commit that it has just put right.
fn commit_until_settled(
    ticket: &mut LockedTicket,
    checkout: Checkout,
    mut changes: Vec<Change>,
) -> Result<Option<HandBack>> {
    ticket.repo.check_signing()?;
    let mut complaint = None;
    for _ in 0..MOST_COMMITS {
        if let Some(hand_back) = unfit_to_commit(ticket, checkout, &changes)? {
            return Ok(Some(hand_back));
        }
        let before = fingerprints(checkout.dir, &changes)?;
        complaint = commit(ticket, checkout, &changes)?;
        changes = leftovers(ticket)?;
        // A new file, such as a hook's log, is no part of the work.
        changes.retain(|change| {
            before.contains_key(&change.name()) || matches!(change.presence, Presence::Tracked { .. })
        });
        let after = fingerprints(checkout.dir, &changes)?;
        if after.iter().all(|(name, content)| before.get(name) == Some(content)) {
            break;
        }
    }
    let Some(complaint) = complaint else { return Ok(None) };
    // The key may have locked itself while the hooks ran.
    ticket.repo.check_signing()?;
    let summary = "git refused to commit what was left uncommitted";
    Ok(untidy(summary, "Put that right, and commit your work.", complaint))
}

fn unfit_to_commit(view: &TicketView, checkout: Checkout, changes: &[Change]) -> Result<Option<HandBack>> {
    let mut unresolved = Vec::new();
    let mut nested = Vec::new();
    for change in changes {
        match change.presence {
            Presence::Unmerged if checkout.has_conflict_markers(&change.path) => {
                unresolved.push(change.name())
            }
            Presence::NestedRepository => nested.push(change.name()),
            _ => {}
        }
    }
    if !unresolved.is_empty() {
        return Ok(untidy("conflicts are unresolved", "Resolve them and commit.", unresolved));
    }
    if !nested.is_empty() {
        let remedy = "Remove it, or its `.git` if its files belong in this one.";
        return Ok(untidy("the worktree holds another repository", remedy, nested));
    }
    // Once a secret is committed, only a rewrite of the branch gets rid of it.
    let trunk = view.target_tip()?;
    let probe =
        view.repo.private_commit(&checkout.tree_with(&trunk, changes)?, &[&trunk], "Uncommitted work")?;
    let secrets = publish::secrets_in_commits(view.repo, &trunk, &probe)?;
    if !secrets.is_empty() {
        let remedy = "Nothing was committed for you. Take the secret out, or delete the file if the work does not need it.";
        return Ok(untidy("a file that was left uncommitted holds a secret", remedy, secrets));
    }
    Ok(None)
}

/// Commits `changes` through the user's commit hooks. Returns git's complaint if it refuses.
fn commit(ticket: &mut LockedTicket, checkout: Checkout, changes: &[Change]) -> Result<Option<Vec<String>>> {
    let concludes_operation = checkout.operation()?.is_some();
    checkout.stage(changes).run()?;
    let staged =
        checkout.git(["diff-index", "--cached", "--name-only", "--no-renames", "-z", "HEAD"]).paths()?;
    let wanted: HashSet<_> = changes.iter().map(|change| &change.path).collect();
    let (own, others): (Vec<_>, Vec<_>) = staged.iter().partition(|path| wanted.contains(path));
    if own.is_empty() && !concludes_operation {
        return Ok(None);
    }
    let files = listed(&own);
    let mut message = Message::about_work(ticket, Some(&ticket.tip()?))?;
    message.body = format!("What the agent of {} left uncommitted: {files}", ticket.id);
    if let Some(issue) = &ticket.state.issue {
        message.plain = issue.subject("commit the agent's work");
    }
    let message = message.compose(ticket)?.written;
    let mut commit = checkout.git_as_user([
        "commit",
        "--quiet",
        "--allow-empty",
        "--cleanup=whitespace",
        "--message",
        &message,
    ]);
    if !others.is_empty() && !concludes_operation {
        commit = commit.args(["--only", "--"]).args(&own).env("GIT_LITERAL_PATHSPECS", "1");
    }
    let complaint = ticket
        .watched(Scope::Repository, "its commit hooks", |_, runner| runner.run_git(commit, checkout.dir))?;
    if complaint.is_none() {
        ticket
            .reporter
            .done(format!("Committed {} that the agent left: {files}", text::count(own.len(), "file")));
    }
    Ok(complaint)
}

/// The first files by name, on one line.
fn listed(files: &[&PathBuf]) -> String {
    let names: Vec<_> = files.iter().take(MOST_NAMED).map(|path| path.display().to_string()).collect();
    let mut line = text::one_line(&text::printable(&names.join(", ")));
    if files.len() > MOST_NAMED {
        line += &format!(" and {} more", files.len() - MOST_NAMED);
    }
    line
}
