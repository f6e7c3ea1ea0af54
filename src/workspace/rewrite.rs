//! The changes that git tf makes to a ticket's branch after an agent has been at it.

use std::ffi::OsStr;

use anyhow::{Result, bail};

use super::branch::{observe_branch, off_branch};
use crate::error::Failure;
use crate::exec;
use crate::guard::audit::Scope;
use crate::project::TicketView;
use crate::repo::{Checkout, branch_ref};

/// Runs a git command that moves the branch and its files, such as a rebase. Filters and merge drivers can be the
/// ticket's code, so it runs as that does. Returns git's complaint if it fails.
pub fn try_git_on_branch<I: IntoIterator<Item: AsRef<OsStr>>>(
    view: &TicketView,
    args: I,
) -> Result<Option<Vec<String>>> {
    let worktree = &view.claim()?.workspace.worktree;
    let git = Checkout::new(worktree).git_as_user(args).without_hooks();
    let _worktrees = view.project.store.lock_worktrees(view.reporter)?;
    exec::watched(view.host(), &view.id, Scope::Repository, |runner| runner.run_git(git, worktree))
}

/// The same for a command that has no reason to fail.
pub fn git_on_branch(view: &TicketView, args: &[&str]) -> Result<()> {
    match try_git_on_branch(view, args)? {
        Some(complaint) => bail!(Failure::error(format!("git {} failed", args[0])).details(complaint)),
        None => Ok(()),
    }
}

/// Signs what was committed in the sandbox, if the user signs their commits. No tree changes, and no commit that
/// was there before the agents, or that a remote has, is rewritten.
pub fn sign_new_commits(view: &TicketView) -> Result<()> {
    let (repo, claim) = (view.repo, view.claim()?);
    if !repo.signs_commits()?
        || Checkout::new(&claim.workspace.worktree).exists() && off_branch(view)?.is_some()
    {
        return Ok(());
    }
    let tip = view.tip()?;
    let mut older = vec![claim.base.clone(), view.target_tip()?];
    older.extend(view.state.tip_before_agents.clone());
    let signed = repo.with_commits_signed(&tip, &older)?;
    if signed != tip {
        let update = repo.git(["update-ref", "-m", "git tf: sign", &branch_ref(&claim.workspace.branch)]);
        update.args([&signed, &tip]).without_hooks().run()?;
        observe_branch(view)?;
    }
    Ok(())
}
