//! What a route does before it drives a ticket: locking it, and making sure that it can go on.

use anyhow::{Result, bail};

use super::aim::{aim, notice_renamed_base};
use super::calls;
use super::driver::drive;
use super::options::Options;
use crate::error::{Failure, Kind};
use crate::exec;
use crate::landing::trunk::notice_landing;
use crate::lifecycle::{Goal, Step};
use crate::project::{Action, LockedTicket, Project, TicketLock, TicketView};
use crate::specs::readiness;
use crate::ticket::TicketId;
use crate::workspace::relocation;

/// Locks a ticket, and catches up with what has happened to it outside the journal.
pub fn try_lock<'a>(project: &'a Project, options: &'a Options, id: &TicketId) -> Result<TicketLock<'a>> {
    let view = TicketView::read(project, &options.settings, id, options.invocation.clone())?;
    let mut lock = LockedTicket::try_lock(view)?;
    if let TicketLock::Acquired(ticket) = &mut lock {
        relocation::notice_moved_worktree(ticket)?;
        if let Some(claim) = &ticket.state.claim {
            exec::recover_from_sandbox(ticket.host(), id, &claim.workspace.worktree)?;
        }
        notice_renamed_base(ticket)?;
        notice_landing(ticket)?;
    }
    Ok(lock)
}

/// Links the worktrees again that a move of the project has cut off, for a command that locks no ticket.
pub fn find_moved_worktrees(project: &Project, options: &Options) -> Result<()> {
    for (id, workspace) in project.store.workspaces()? {
        if project.actor.is_person() && !project.repo.owns(&workspace.worktree) {
            try_lock(project, options, &id)?;
        }
    }
    Ok(())
}

/// The same as [`try_lock`], and an error if another process has the ticket.
pub fn lock<'a>(project: &'a Project, options: &'a Options, id: &TicketId) -> Result<LockedTicket<'a>> {
    match try_lock(project, options, id)? {
        TicketLock::Acquired(ticket) => Ok(*ticket),
        TicketLock::HeldBy(pid) => bail!(
            Failure::refused(format!("another git tf (process {pid}) is working on {id}"))
                .hint("to see how far it is", ["log", id.as_str()])
                .hint("to stop that and keep its work", ["stop", id.as_str()])
        ),
    }
}

/// Runs `steps` with the hooks in force and no finding of the audit open. An error with no advice of
/// its own gets the one that always holds: `retry`.
pub fn behind_guard<'a, T>(
    ticket: &mut LockedTicket<'a>,
    retry: Action,
    steps: impl FnOnce(&mut LockedTicket<'a>) -> Result<T>,
) -> Result<T> {
    let guarded = ticket.host().repair_hooks().and_then(|()| ticket.refuse_standing_findings());
    let failure = match guarded.and_then(|()| steps(ticket)) {
        Ok(value) => return Ok(value),
        Err(error) => Failure::from(error),
    };
    if failure.kind == Kind::Interrupted
        && let Some(stopped) = ticket.notice_stop()?
    {
        bail!(stopped);
    }
    bail!(match failure.kind {
        _ if !failure.hints.is_empty() => failure,
        Kind::Interrupted => failure.with(ticket.hint("to carry on", retry)),
        _ => failure.with(ticket.hint("when that is put right, carry on with", retry)),
    })
}

/// Refuses a ticket that lands by a pull request, for a route that would land it on the local trunk.
pub fn refuse_if_from_issue(view: &TicketView) -> Result<()> {
    let Some(issue) = &view.state.issue else { return Ok(()) };
    let message = format!("{} is issue {}, and lands by a pull request", view.id, issue.issue.number);
    bail!(Failure::refused(message).with(issue.hint("to carry on with it", &[])))
}

/// Finds what is missing before anything is claimed or paid for.
pub fn check_agent_can_start(view: &TicketView) -> Result<()> {
    view.settings.recipe()?;
    view.settings.sandbox.check_requirement()?;
    view.target_tip()?;
    view.repo.check_identity()?;
    if view.settings.reviewer != view.settings.agent {
        calls::reviewer(view)?;
    }
    calls::implementer(view)?;
    calls::fallback(view)?;
    view.repo.check_signing()
}

/// Takes whichever steps are needed for the ticket to be in progress, with a worktree.
pub fn prepare(ticket: &mut LockedTicket, options: &Options) -> Result<()> {
    aim(ticket, options)?;
    if ticket.state.next != Step::Claim {
        put_in_progress_again(ticket)?;
        relocation::notice_lost_worktree(ticket)?;
    }
    drive(ticket, options, Goal::Worktree)
}

/// Takes up a ticket that still has its branch, as one does after an escalation.
pub(super) fn put_in_progress_again(view: &TicketView) -> Result<()> {
    let workspace = &view.claim()?.workspace;
    if view.invocation.here && view.repo.here.as_ref() != Some(&workspace.worktree) {
        let message = format!("{} already has the worktree {}", view.id, workspace.worktree.display());
        bail!(Failure::refused(message).with(view.hint("to archive that one first", Action::Abandon)));
    }
    readiness::check_ready(view, &view.in_tracker()?)?;
    view.project.tracker.claim(&view.id, workspace)?;
    Ok(())
}
