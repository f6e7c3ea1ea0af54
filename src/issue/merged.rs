//! Closing the ticket once GitHub has merged its pull request, in whatever way.

use anyhow::{Result, bail};

use super::state::{Reached, issue_state, pull_of, record, upstream};
use crate::error::{Failure, Hint, Kind};
use crate::exec::Task;
use crate::forge::{PullState, PullStatus};
use crate::guard::audit::Scope;
use crate::ledger::{VerifiedMerge, landed_ref};
use crate::lifecycle::{Goal, IssueEvent, Step};
use crate::pipeline::{self, Options, Supervisor};
use crate::process::interrupt;
use crate::project::{LockedTicket, Project, TicketLock, TicketView};
use crate::proof::{self, CachePolicy, Deadline, verdict};
use crate::repo::Oid;
use crate::workspace::branch::observe_branch;

/// Looks at every open pull request. One that cannot be settled now is left with a warning.
pub fn close_merged(project: &Project, options: &Options) -> Result<()> {
    for (id, _) in project.store.workspaces()? {
        if project.state(&id)?.issue.is_some()
            && let TicketLock::Acquired(mut ticket) = pipeline::try_lock(project, options, &id)?
        {
            match close_if_merged(&mut ticket, options).map_err(Failure::from) {
                Ok(Some(Reached::Closed { state, .. })) => {
                    project.reporter.done(format!("Moved {id} to {state}"))
                }
                Ok(_) => {}
                Err(failure) if failure.kind == Kind::Interrupted => bail!(failure),
                Err(failure) => project.reporter.warn(format!("{id}: {failure}")),
            }
        }
    }
    Ok(())
}

/// A squash does not hold the branch's commits. Before the branch is released, this notes which of them
/// were merged, so that only newer ones keep it.
struct NotingMergedWork;

impl Supervisor<'_> for NotingMergedWork {
    fn may_take(&mut self, ticket: &TicketView, step: Step) -> Result<bool> {
        if step == Step::Release
            && let Some(work) = &issue_state(ticket)?.merged_work
        {
            ticket.repo.set_ref(&landed_ref(&ticket.id), work, "git tf: landed")?;
        }
        Ok(true)
    }
}

pub fn close_if_merged(ticket: &mut LockedTicket, options: &Options) -> Result<Option<Reached>> {
    // An abandoned ticket has no work to close.
    let pull = issue_state(ticket)?.published.pull.clone().filter(|_| ticket.state.claim.is_some());
    let Some(pull) = pull else { return Ok(None) };
    if !ticket.state.next.is_after_landing() {
        let status = pull.status()?;
        match status.state {
            PullState::Open => return Ok(None),
            PullState::Closed => bail!(
                Failure::needs_person(format!("{} was closed without being merged", pull.url))
                    .hint("to archive the work", ["move", ticket.id.as_str(), "dropped"])
                    .with(pull.hint("to go on with it", "reopen"))
            ),
            PullState::Merged => notice_merge(ticket, &*options.agents.budget, &status)?,
        }
    }
    if ticket.state.next == Step::Close && ticket.state.landed.is_none() {
        ticket.reporter.warn("git tf has not seen what was merged pass, so a person has to confirm it");
    }
    // The local trunk may not have the work yet, so there is nothing to deploy.
    if let Some(first) = Goal::TidiedUp.step(ticket.state.next) {
        pipeline::drive_from(ticket, options, first, Goal::TidiedUp, &mut NotingMergedWork)?;
    }
    Ok(Some(Reached::Closed { ticket: ticket.id.clone(), state: ticket.in_tracker()?.state }))
}

fn notice_merge(ticket: &mut LockedTicket, deadline: &dyn Deadline, status: &PullStatus) -> Result<()> {
    let trunk = upstream(ticket)?.fetch_trunk()?;
    let here = |hex: &str| hex.parse::<Oid>().ok().filter(|oid| ticket.repo.has(oid).unwrap_or(false));
    let merge = status.merge_commit.as_ref().and_then(|commit| here(&commit.oid)).unwrap_or(trunk);
    let state = issue_state(ticket)?.clone();
    // The last commits may be someone else's. Without them, none of the branch is known to be merged.
    if here(&status.head_ref_oid).is_none()
        && let Err(error) = upstream(ticket)?.fetch_pull(pull_of(ticket)?.number)
    {
        interrupt::check()?;
        ticket.reporter.warn(format!("the pull request's commits could not be fetched: {error:#}"));
    }
    let head = here(&status.head_ref_oid);
    ticket.reporter.done(format!("{} is merged as {}", pull_of(ticket)?.url, merge.short()));
    let verified = match state.ready.and_then(|ready| ready.verified) {
        Some(verified)
            if Some(&verified.candidate.tip) == head.as_ref()
                && holds_on(ticket, deadline, &verified, &merge)? =>
        {
            Some(verified)
        }
        _ => None,
    };
    let work = verified
        .as_ref()
        .map(|verified| &verified.candidate.merge)
        .or(head.as_ref())
        .unwrap_or(&merge)
        .clone();
    observe_branch(ticket)?;
    ticket.ledger().mark_landed(&state.trunk, &work)?;
    // A shared tracker notes this commit on closing, and other clones look for it on their trunk.
    ticket.repo.set_ref(&landed_ref(&ticket.id), &merge, "git tf: merged on GitHub")?;
    if !ticket.repo.contains(&ticket.settings.trunk_tip(ticket.repo)?, &merge)? {
        let pull = Hint::git(format!("to get it, on {}", ticket.settings.trunk), ["pull"]);
        ticket.reporter.done(crate::text::capitalized(&pull.to_string()));
    }
    record(ticket, IssueEvent::Merged { verified, work })
}

/// Whether the evidence holds for `merge`, which has more in it if trunk moved on meanwhile.
fn holds_on(
    ticket: &mut LockedTicket,
    deadline: &dyn Deadline,
    VerifiedMerge { candidate, evidence }: &VerifiedMerge,
    merge: &Oid,
) -> Result<bool> {
    if !ticket.repo.has(&candidate.merge)? {
        return Ok(false);
    }
    if ticket.repo.tree_of(merge)? == candidate.tree {
        return Ok(true);
    }
    let checks: Vec<_> = evidence
        .criteria
        .iter()
        .filter_map(|judged| Some(Task::check(&judged.criterion, judged.ran.as_ref()?.command.clone())))
        .collect();
    let results = ticket.watched(Scope::Repository, "its verification", |_, runner| {
        proof::with_verifier(runner, CachePolicy::Normal, deadline, |verifier| {
            Ok(proof::run_on_trunk(verifier, merge, &checks)?.results)
        })
    })?;
    if let Some(failure) = results.iter().find(|result| result.problem().is_some()) {
        ticket.reporter.warn(format!("on {}, {}", merge.short(), failure.summary()));
    }
    Ok(verdict::still_holds(&results))
}
