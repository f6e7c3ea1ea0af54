//! A ticket's branch on the remote.

use anyhow::{Result, bail};

use super::consent::{ask_about_ci, ask_to_publish, refuse_what_is_not_the_work};
use super::state::{pull_state, record_pull, upstream};
use crate::error::{Failure, Hint};
use crate::lifecycle::PullEvent;
use crate::project::{Action, LockedTicket};
use crate::repo::Oid;

/// Where the remote has the branch. Fails if replacing that would lose another person's commits.
pub fn remote_tip(ticket: &mut LockedTicket) -> Result<Option<Oid>> {
    let (upstream, workspace) = (upstream(ticket)?, ticket.claim()?.workspace.clone());
    let Some(remote) = upstream.tip(&workspace.branch)? else { return Ok(None) };
    let published = pull_state(ticket)?;
    if !published.is_shared && !published.tips.contains(&remote) {
        record_pull(ticket, PullEvent::Shared)?;
    }
    if pull_state(ticket)?.is_shared
        && !(ticket.repo.has(&remote)? && ticket.repo.contains(&ticket.tip()?, &remote)?)
    {
        let worktree = workspace.worktree.to_string_lossy();
        let pull =
            ["-C", &worktree, "pull", "--no-rebase", "--no-edit", upstream.remote(), &workspace.branch];
        bail!(
            Failure::needs_person(format!(
                "{} on {} has commits that git tf did not push, so it is left as it is",
                workspace.branch,
                upstream.name()
            ))
            .with(Hint::git("if you trust them to run here, take them in", pull))
            .then(ticket.hint("then carry on with", Action::Flow))
        );
    }
    Ok(Some(remote))
}

/// Sets the remote's branch to `head`, which holds the work of the local one. `before` is done once nothing
/// stands in the way.
pub fn push(
    ticket: &mut LockedTicket,
    head: &Oid,
    before: impl FnOnce(&mut LockedTicket) -> Result<()>,
) -> Result<()> {
    ticket.refuse_standing_findings()?;
    let remote = remote_tip(ticket)?;
    if remote.as_ref() == Some(head) {
        return Ok(());
    }
    ask_to_publish(ticket, Action::Flow)?;
    let upstream = upstream(ticket)?;
    refuse_what_is_not_the_work(ticket, &ticket.tip()?)?;
    ask_about_ci(ticket, &upstream, head)?;
    before(ticket)?;
    record_pull(ticket, PullEvent::Pushing { tip: head.clone() })?;
    upstream.push(&ticket.claim()?.workspace.branch, head, remote.as_ref())
}
