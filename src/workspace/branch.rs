//! Questions about a ticket's branch, and whether its worktree matches it.

use anyhow::{Result, bail};

use super::origin::uncommitted;
use crate::error::Failure;
use crate::project::{Action, TicketView};
use crate::repo::{Change, Checkout, Oid, Presence};

/// Records what the branch holds, in case a commit was made with the hooks off.
pub fn observe_branch(view: &TicketView) -> Result<()> {
    let ledger = view.ledger();
    for (id, tip) in ledger.record_all(None)? {
        if id == view.id {
            ledger.observe(&id, &tip)?;
        }
    }
    Ok(())
}

pub fn has_unlanded_commits(view: &TicketView) -> Result<bool> {
    let claim = view.claim()?;
    let Some(tip) = view.repo.tip(&claim.workspace.branch)? else { return Ok(false) };
    let is_landed =
        view.state.landed_work.as_ref().map_or(Ok(false), |work| view.repo.contains(work, &tip))?;
    Ok(!is_landed && !view.ledger().unlanded(&view.id, &tip, &claim.base)?.is_empty())
}

/// What keeps the worktree's HEAD from being the branch's tip, as a clause.
pub fn off_branch(view: &TicketView) -> Result<Option<String>> {
    let workspace = &view.claim()?.workspace;
    let checkout = Checkout::new(&workspace.worktree);
    Ok(match (checkout.operation()?, checkout.branch()?) {
        (Some("rebase"), _) => Some("the worktree is in the middle of a rebase".into()),
        (_, Some(branch)) if branch == workspace.branch => None,
        (_, other) => Some(format!(
            "the worktree is on {}, not on {}",
            other.as_deref().unwrap_or("a detached HEAD"),
            workspace.branch
        )),
    })
}

/// The branch's tip, with what is uncommitted in its worktree as one more commit.
pub fn snapshot(view: &TicketView) -> Result<Oid> {
    let (claim, tip) = (view.claim()?, view.tip()?);
    let checkout = Checkout::new(&claim.workspace.worktree);
    if !checkout.exists() || off_branch(view)?.is_some() {
        return Ok(tip);
    }
    let mut changes = uncommitted(view)?;
    changes.retain(|change| change.presence != Presence::NestedRepository);
    let merging = checkout
        .git(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"])
        .optional()?
        .map(|hex| hex.parse())
        .transpose()?;
    if changes.is_empty() && merging.is_none() {
        return Ok(tip);
    }
    let parents: Vec<_> = [&tip].into_iter().chain(&merging).collect();
    view.repo.private_commit(&checkout.tree_with(&tip, &changes)?, &parents, "Uncommitted work")
}

/// Refuses while the worktree has uncommitted work. A person's is neither left behind nor committed for them.
pub fn refuse_if_untidy(view: &TicketView, retry: Action) -> Result<()> {
    let workspace = &view.claim()?.workspace;
    let checkout = Checkout::new(&workspace.worktree);
    if !checkout.exists() {
        return Ok(());
    }
    let dir = checkout.dir.display();
    let unfinished =
        checkout.operation()?.map(|operation| format!("the worktree is in the middle of a {operation}"));
    if let Some(problem) = off_branch(view)?.or(unfinished) {
        let purpose = format!("when all the work is committed on {}", workspace.branch);
        bail!(Failure::needs_person(format!("{problem}: {dir}")).with(view.hint(&purpose, retry)));
    }
    let files = uncommitted(view)?;
    if !files.is_empty() {
        bail!(
            Failure::needs_person(format!("{} has uncommitted changes in {dir}", view.id))
                .details(files.iter().map(Change::name))
                .with(view.hint("commit or remove them, then run", retry))
        );
    }
    Ok(())
}

/// Refuses if an agent has committed edits that the user had made in an adopted worktree.
pub fn refuse_if_users_files_are_committed(view: &TicketView) -> Result<()> {
    let Some(before) = view.state.tip_before_agents.clone() else { return Ok(()) };
    if view.state.users_files.is_empty() {
        return Ok(());
    }
    let written = view.repo.paths_written(&view.tip()?, &[before, view.target_tip()?])?;
    let mut committed: Vec<_> = written.iter().map(|path| path.display().to_string()).collect();
    committed.retain(|name| view.state.users_files.contains(name));
    if !committed.is_empty() {
        bail!(
            Failure::needs_person(format!(
                "the agent of {} committed edits that you made before pickup",
                view.id
            ))
            .details(committed)
            .with(view.hint("to look", Action::Diff))
            .with(view.hint("take them out of the branch, or let them land, with", Action::Finish))
        );
    }
    Ok(())
}
