//! Leaving behind the commits that trunk has dropped since a branch took them.

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::lifecycle::Event;
use crate::project::TicketView;
use crate::project::message::Message;
use crate::proof::HandBack;
use crate::repo::{Checkout, Merged, Oid};
use crate::workspace::branch::observe_branch;
use crate::workspace::rewrite::{git_on_branch, sign_new_commits, try_git_on_branch};

/// The hand-back for a branch that conflicts with its target, with the command that shows the conflict.
pub fn conflict(view: &TicketView, files: Vec<String>, dropped_base: Option<&Oid>) -> Result<HandBack> {
    let name = &view.target().name;
    let command = match dropped_base {
        Some(base) => shell_words::join(["git", "rebase", "--onto", name, base.short()]),
        // What is resolved in a merge commit does not survive `git pull --rebase`.
        None if view.may_rewrite_branch()? => shell_words::join(["git", "rebase", name]),
        None => shell_words::join(["git", "merge", name]),
    };
    Ok(HandBack::conflict(files, name, &command))
}

/// The commit at which `tip` left trunk, if trunk has since dropped it. Merging the branch as it
/// is would bring the dropped commits back.
pub fn dropped_base(view: &TicketView, tip: &Oid, trunk: &Oid) -> Result<Option<Oid>> {
    let target = view.target();
    let mut former = Vec::new();
    // What the local trunk has and the remote's lacks was not dropped: it was never pushed.
    if !target.is_pull_request() {
        former = view.repo.former_tips(&target.branch, picked_up_at(view)?)?;
    }
    former.push(view.claim()?.base.clone());
    former.retain(|commit| commit != trunk && commit != tip);
    while !former.is_empty() {
        let mut dropped = None;
        for base in view.repo.merge_bases(tip, &former)? {
            if dropped.is_none() && !view.repo.contains(trunk, &base)? {
                dropped = Some(base);
            }
        }
        let Some(base) = dropped else { break };
        if base != *tip && view.ledger().owner(&base)?.as_ref() != Some(&view.id) {
            return Ok(Some(base));
        }
        // The ticket's own work was on trunk for a while; its base lies further back.
        for commit in std::mem::take(&mut former) {
            if !view.repo.contains(&commit, &base)? {
                former.push(commit);
            }
        }
    }
    Ok(None)
}

/// In seconds since 1970.
pub fn picked_up_at(view: &TicketView) -> Result<i64> {
    let entries = view.project.store.journal(&view.id)?;
    let claimed = entries.iter().rfind(|entry| matches!(entry.event, Event::Claimed(_)));
    Ok(claimed.map_or(0, |entry| entry.at.as_second()))
}

/// Rebases the branch if trunk has dropped its base. Returns the conflict, if there is one.
pub fn leave_dropped_base(view: &TicketView, trunk: &Oid) -> Result<Option<HandBack>> {
    let tip = view.tip()?;
    let Some(base) = dropped_base(view, &tip, trunk)? else { return Ok(None) };
    let tree = match view.repo.apply(&base, &tip, trunk)? {
        Merged::Tree(tree) => tree,
        Merged::Conflict(files) => return conflict(view, files, Some(&base)).map(Some),
    };
    let workspace = &view.claim()?.workspace;
    let name = &view.target().name;
    let checkout = Checkout::new(&workspace.worktree);
    if !checkout.exists() {
        let rebase = ["rebase", "--onto", name, base.short(), &workspace.branch];
        bail!(
            Failure::needs_person(format!(
                "{name} was rewritten, and {} has no worktree to rebase in",
                view.id
            ))
            .with(Hint::git("to do it here", rebase))
        );
    }
    view.repo.check_signing()?;
    let flags =
        ["--quiet", "--autostash", "--no-autosquash", "--no-update-refs", "--no-fork-point", "--onto"];
    // The branch is named each time, since the user may switch in a worktree that was adopted.
    let places = [trunk.as_str(), base.as_str(), &workspace.branch];
    let complaint = try_git_on_branch(view, ["rebase"].iter().chain(&flags).chain(&places))?;
    let parent = if checkout.operation()?.is_some() {
        git_on_branch(view, &["rebase", "--abort"])?;
        trunk.clone()
    } else if let Some(complaint) = complaint {
        bail!(Failure::error("git rebase failed").details(complaint));
    } else {
        view.tip()?
    };
    // A rebase drops what merge commits changed, and can stumble over a commit on the way.
    if view.repo.tree_of(&parent)? != tree || parent == *trunk {
        let message = Message::chore(format!("Carry the work of {} over to {name}", view.id));
        let commit = view.repo.commit(&tree, &[&parent], &message.compose(view)?.edited)?;
        git_on_branch(view, &["switch", "--quiet", "--force-create", &workspace.branch, commit.as_str()])?;
    }
    sign_new_commits(view)?;
    observe_branch(view)?;
    view.reporter.done(format!(
        "Rebased {} onto {name}, which no longer has the commit that it started from",
        workspace.branch
    ));
    Ok(None)
}
