//! Letting go of a ticket's branch and worktree.

use anyhow::Result;

use super::archive::archive;
use super::branch::has_unlanded_commits;
use crate::error::{Failure, Hint};
use crate::exec::{self, ResourceLimits, Task};
use crate::guard::audit::Scope;
use crate::lifecycle::{Archive, Event};
use crate::project::{LockedTicket, TicketView};
use crate::publish;
use crate::repo::Checkout;

/// What is left of a branch and its worktree.
#[derive(Default)]
pub struct Remains {
    pub archive: Archive,
    /// Why the branch or the worktree stays, if one does.
    pub kept: Option<String>,
}

/// Removes the branch and the worktree after a landing, unless the branch holds something newer.
pub fn remove_after_landing(view: &TicketView) -> Result<Remains> {
    let workspace = &view.claim()?.workspace;
    if workspace.adopted {
        view.reporter.done("The adopted worktree and its branch stay as they are");
        return Ok(Remains::default());
    }
    if !has_unlanded_commits(view)? {
        return archive_and_remove(view);
    }
    let adopt = Hint::tf("to land them with a ticket, run there", ["pickup", "ID", "--here"]);
    let why = format!(
        "{} has commits newer than the landing, so it stays, with {}; {adopt}",
        workspace.branch,
        workspace.worktree.display()
    );
    Ok(Remains { archive: Archive::default(), kept: Some(why) })
}

/// Archives what has not landed, then removes the worktree and the branch unless they were adopted.
pub fn archive_and_remove(view: &TicketView) -> Result<Remains> {
    let workspace = &view.claim()?.workspace;
    let branch = &workspace.branch;
    let tip = view.repo.tip(branch)?;
    let mut remains = Remains { archive: archive(view)?, kept: None };
    if workspace.adopted {
        return Ok(remains);
    }
    tear_down(view)?;
    if let Some(why) = remove_worktree(view)? {
        let dir = workspace.worktree.to_string_lossy();
        let remove = shell_words::join(["git", "worktree", "remove", "--force", &dir]);
        remains.kept = Some(format!(
            "the worktree stays, because {why}; to remove it and its branch: {remove} && git branch -D {branch}"
        ));
    } else if let Some(tip) = tip {
        match view.repo.checkout_of(branch)? {
            Some(dir) => {
                remains.kept = Some(format!("{branch} stays, because it is checked out in {}", dir.display()))
            }
            None => {
                let _lock = view.project.store.lock_worktrees(view.reporter)?;
                view.repo.delete_branch(branch, &tip)?
            }
        }
    }
    Ok(remains)
}

/// Runs the teardown command in the worktree. The work is safe by now, so a failure only gets a warning.
fn tear_down(view: &TicketView) -> Result<()> {
    let worktree = &view.claim()?.workspace.worktree;
    let Some(teardown) = Task::teardown(view.settings).filter(|_| worktree.exists()) else { return Ok(()) };
    let limits = ResourceLimits::of(view.settings);
    let execution = exec::watched(view.host(), &view.id, Scope::Repository, |runner| {
        runner.run(&teardown, worktree, limits)
    })?;
    if !execution.ran.passed() {
        view.reporter.warn(format!("{} in {}", execution.summary(), worktree.display()));
    }
    Ok(())
}

/// Ends the claim with the event that `change` returns, and tells the user what is left where.
pub fn end_claim(
    ticket: &mut LockedTicket,
    remains: Remains,
    change: impl FnOnce(&TicketView, Remains) -> Result<Event>,
) -> Result<()> {
    if !remains.archive.is_empty() {
        let is_landed_branch = ticket.state.next.is_after_landing() && remains.archive.files.is_none();
        let occasion = if is_landed_branch { " (the branch as it was before it landed)" } else { "" };
        ticket.reporter.done(format!("Archived {}{occasion}", remains.archive));
    }
    if let Some(why) = &remains.kept {
        ticket.reporter.warn(why);
    }
    exec::forget_sandbox(ticket.host(), &ticket.claim()?.workspace.worktree)?;
    ticket.ledger().let_go(&ticket.id)?;
    ticket.record_with(|view| {
        let event = change(view, remains)?;
        view.project.store.remove_workspace(&view.id)?;
        publish::revoke_consent(&view.project.store, &view.id)?;
        Ok(event)
    })
}

/// Returns why it could not. A failure is never followed by a recursive delete.
fn remove_worktree(view: &TicketView) -> Result<Option<String>> {
    let dir = &view.claim()?.workspace.worktree;
    let checkout = Checkout::new(dir);
    if checkout.exists() {
        let is_trunk = |branch: &String| *branch == view.settings.trunk || *branch == view.target().branch;
        if let Some(trunk) = checkout.branch()?.filter(is_trunk) {
            return Ok(Some(format!("{trunk} is checked out in it")));
        } else if let Some(submodule) = checkout.submodule_with_work()? {
            return Ok(Some(format!(
                "the submodule {} has work that exists nowhere else",
                submodule.display()
            )));
        }
    }
    let _lock = view.project.store.lock_worktrees(view.reporter)?;
    let worktrees = view.repo.worktrees()?;
    if !worktrees.iter().any(|worktree| worktree.dir == *dir) {
        return Ok(None);
    }
    let is_here = view.repo.here.as_ref() == Some(dir);
    if is_here {
        std::env::set_current_dir(&view.repo.common_dir)?;
    }
    if let Err(error) = view.repo.remove_worktree(dir) {
        return Ok(Some(format!("git could not remove it ({})", Failure::from(error).details.join(" "))));
    }
    if is_here {
        let home = view.user_checkout()?.unwrap_or_else(|| view.repo.home().to_owned());
        view.reporter.done(format!(
            "This worktree is removed; go back with: cd {}",
            shell_words::quote(&home.to_string_lossy())
        ));
    }
    Ok(None)
}
