//! Catching up with a worktree that the user has moved or removed.

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::{Claim, Event, Step};
use crate::project::{Action, LockedTicket};
use crate::repo::Checkout;
use crate::store::Workspace;

/// Follows the branch if the user has moved its worktree, or checked it out somewhere else.
pub fn notice_moved_worktree(ticket: &mut LockedTicket) -> Result<()> {
    let Some(Claim { workspace, .. }) = &ticket.state.claim else { return Ok(()) };
    if Checkout::new(&workspace.worktree).exists() {
        return Ok(());
    }
    let Some(worktree) = ticket.repo.checkout_of(&workspace.branch)? else { return Ok(()) };
    let adopted = workspace.adopted || Some(&worktree) == ticket.repo.main_checkout.as_ref();
    let moved = Workspace { branch: workspace.branch.clone(), worktree, adopted };
    ticket.record_with(|view| {
        view.project.store.set_workspace(&view.id, &moved)?;
        Ok(Event::WorktreeMoved(moved))
    })
}

/// Has the worktree made again if it is gone.
pub fn notice_lost_worktree(ticket: &mut LockedTicket) -> Result<()> {
    let Some(Claim { workspace, .. }) = &ticket.state.claim else { return Ok(()) };
    if ticket.state.next == Step::CheckOut
        || ticket.state.next.is_after_landing()
        || Checkout::new(&workspace.worktree).exists()
    {
        return Ok(());
    }
    let gone = format!("the worktree {} of {} is gone", workspace.worktree.display(), ticket.id);
    if workspace.adopted {
        bail!(
            Failure::needs_person(gone)
                .with(ticket.hint("to start afresh", Action::Abandon))
                .with(ticket.hint("to land its branch as it is", Action::Finish))
        );
    }
    ticket.tip()?;
    ticket.reporter.warn(format!("{gone}; making it again from the branch"));
    ticket.record(Event::WorktreeLost)
}
