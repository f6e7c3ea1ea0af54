//! Catching up with a worktree that was moved or removed, alone or with the whole project.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::{Claim, Event, Step};
use crate::project::{Action, LockedTicket, TicketView};
use crate::repo::{Checkout, Whereabouts};
use crate::store::Workspace;

/// Makes sure that the worktree on record is this repository's, and follows it if it has moved.
pub fn notice_moved_worktree(ticket: &mut LockedTicket) -> Result<()> {
    let Some(Claim { workspace, .. }) = &ticket.state.claim else { return Ok(()) };
    let recorded = &workspace.worktree;
    let root = &ticket.settings.worktree_root;
    let worktree = match ticket.repo.locate_worktree(recorded, &workspace.branch, root)? {
        Whereabouts::At(dir) => dir,
        Whereabouts::Repaired(dir) => {
            ticket.reporter.done(format!("Linked the worktree {} to this repository again", dir.display()));
            dir
        }
        Whereabouts::Foreign => {
            ticket.reporter.warn(format!(
                "{} is no longer a worktree of this repository, as happens in a copy of a project; \
                 it is left alone, with any uncommitted work in it",
                recorded.display()
            ));
            new_place(ticket, workspace)?
        }
        Whereabouts::Gone if workspace.adopted => return Ok(()),
        Whereabouts::Gone if recorded.parent() == Some(&ticket.repo.worktree_root(ticket.settings)?) => {
            return Ok(());
        }
        // It must not be made again where the project used to be.
        Whereabouts::Gone => new_place(ticket, workspace)?,
    };
    if worktree == *recorded {
        return Ok(());
    }
    let adopted = workspace.adopted || Some(&worktree) == ticket.repo.main_checkout.as_ref();
    let moved = Workspace { branch: workspace.branch.clone(), worktree, adopted };
    ticket.record_with(|view| {
        view.project.store.set_workspace(&view.id, &moved)?;
        Ok(Event::WorktreeMoved(moved))
    })
}

/// Gives up the folder on record, and returns a free path in its stead. No worktree is there yet.
fn new_place(view: &TicketView, workspace: &Workspace) -> Result<PathBuf> {
    let _lock = view.project.store.lock_worktrees(view.reporter)?;
    view.repo.forget_worktree(&workspace.worktree)?;
    let root = view.repo.worktree_root(view.settings)?;
    let stem = workspace.branch.trim_start_matches("tf/").replace('/', "-");
    let mut dir = root.join(&stem);
    let mut number = 1;
    while dir.symlink_metadata().is_ok() {
        number += 1;
        dir = root.join(format!("{stem}-{number}"));
    }
    Ok(dir)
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
