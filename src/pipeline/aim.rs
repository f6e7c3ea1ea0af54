//! Working out where and how a ticket lands.

use anyhow::{Result, bail};

use super::options::Options;
use crate::error::{Failure, Hint};
use crate::lifecycle::{Event, Method, Target};
use crate::project::{Action, LockedTicket, TicketView};
use crate::publish::Upstream;
use crate::repo::{Land, Repo};

/// Gives a ticket that is about to be picked up its target. One that is picked up keeps its branch.
pub fn aim(ticket: &mut LockedTicket, options: &Options) -> Result<()> {
    if ticket.state.issue.is_some() || ticket.is_aimed() || ticket.state.next.is_after_landing() {
        return Ok(());
    }
    let asked = ticket.invocation.base.clone();
    // A queue's flags are for the tickets that have no word of their own.
    let is_in_queue = options.placement.elsewhere;
    if ticket.state.claim.is_none() {
        let own = base_on_record(ticket)?;
        let branch = if is_in_queue { own.or(asked) } else { asked.or(own) };
        let target = target_on(ticket, branch.as_ref().unwrap_or(&ticket.settings.trunk))?;
        ticket.aim_at(target);
        return Ok(());
    }
    let fixed = ticket.target();
    if asked.is_some_and(|asked| asked != fixed.branch) && !is_in_queue {
        bail!(
            Failure::refused(format!("{} was started from {}, and lands there", ticket.id, fixed.name))
                .with(ticket.hint("to archive that work and start afresh", Action::Abandon))
        );
    }
    if ticket.invocation.wants_pull_request && !fixed.is_pull_request() {
        ticket.record(Event::Retargeted(target_on(ticket, &fixed.branch)?))?;
    }
    Ok(())
}

/// The branch that the ticket names, or else the nearest epic above it.
fn base_on_record(view: &TicketView) -> Result<Option<String>> {
    let mut seen = Vec::new();
    let mut next = Some(view.id.clone());
    while let Some(id) = next.filter(|id| !seen.contains(id)) {
        let Some(ticket) = view.project.tracker.get_many(std::slice::from_ref(&id))?.pop() else { break };
        if let Some(base) = ticket.base() {
            return Ok(Some(base.into()));
        }
        seen.push(id);
        next = ticket.parent;
    }
    Ok(None)
}

fn target_on(view: &TicketView, branch: &str) -> Result<Target> {
    let land = if view.invocation.wants_pull_request { Land::Pr } else { view.settings.land };
    if land == Land::Pr {
        let upstream = Upstream::for_pull_request(view.repo, branch, view.reporter)?;
        upstream.refuse_if_local()?;
        let method = Method::PullRequest { base: upstream.fetch_trunk()?, documents: None };
        return Ok(Target { branch: branch.into(), name: upstream.trunk_name(), method });
    }
    if branch != view.settings.trunk && view.repo.tip(branch)?.is_none() {
        bail!(no_such_base(view.repo, branch)?);
    }
    Ok(Target::local(branch, if land == Land::Squash { Method::Squash } else { Method::Merge }))
}

/// For a `--base` that is no local branch.
pub fn no_such_base(repo: &Repo, branch: &str) -> Result<Failure> {
    let failure = Failure::error(format!("there is no branch '{branch}' here for a ticket to land on"));
    let ending = format!("/{branch}");
    let remote = repo.all_branches()?.into_iter().find_map(|(name, _)| {
        name.strip_prefix("refs/remotes/").filter(|name| name.ends_with(&ending)).map(str::to_owned)
    });
    Ok(failure.with(match remote {
        Some(remote) => Hint::git("to make it", ["branch", "--track", branch, &remote]),
        None => Hint::git("to list the branches", ["branch"]),
    }))
}

/// Has a ticket land on trunk if its own branch is gone, and trunk has taken over that one's history.
pub(super) fn notice_renamed_base(ticket: &mut LockedTicket) -> Result<()> {
    let (target, trunk) = (ticket.target(), &ticket.settings.trunk);
    let Some(claim) = ticket.state.claim.as_ref().filter(|_| target.branch != *trunk) else { return Ok(()) };
    if target.is_pull_request() || ticket.repo.tip(&target.branch)?.is_some() {
        return Ok(());
    }
    if ticket.repo.contains(&ticket.settings.trunk_tip(ticket.repo)?, &claim.base)? {
        ticket.reporter.done(format!(
            "{} is gone and {trunk} has its commits, so {} lands there",
            target.branch, ticket.id
        ));
        ticket.record_with(|view| {
            view.project.store.set_base(&view.id, trunk)?;
            Ok(Event::Retargeted(Target::local(trunk, target.method)))
        })?;
    }
    Ok(())
}
