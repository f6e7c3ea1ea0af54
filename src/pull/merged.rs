//! Closing a ticket once its branch has been merged on the server, in whatever way.

use std::path::Path;
use std::slice::from_ref;

use anyhow::{Result, bail};

use super::feedback::Ci;
use super::state::{pull_state, record_pull, upstream};
use crate::error::{Failure, Kind};
use crate::exec::Task;
use crate::forge::{Pull, PullStage, PullStatus};
use crate::guard::audit::Scope;
use crate::ledger::{VerifiedMerge, landed_ref};
use crate::lifecycle::{Goal, PullEvent, Step};
use crate::pipeline::{self, Options, Supervisor};
use crate::process::interrupt;
use crate::project::{LockedTicket, Project, TicketLock, TicketView};
use crate::proof::{self, CachePolicy, Deadline, verdict};
use crate::repo::{Merged, Oid};
use crate::text;
use crate::workspace::branch::observe_branch;

/// How many of trunk's commits that touch a branch's files are tried as its merge, newest first.
const MOST_COMMITS_TRIED: &str = "--max-count=30";

/// Looks at every ticket in progress. One that cannot be settled now is left with a warning.
pub fn close_merged(project: &Project, options: &Options) -> Result<()> {
    for (id, _) in project.store.workspaces()? {
        let state = project.state(&id)?;
        let has_remote =
            !project.repo.remote_tips_of(&state.target(&options.settings.trunk).branch)?.is_empty();
        if (state.open_pull().is_some() || has_remote)
            && let TicketLock::Acquired(mut ticket) = pipeline::try_lock(project, options, &id)?
        {
            match close_if_merged(&mut ticket, options).map_err(Failure::from) {
                Ok(true) => project.reporter.done(format!("Moved {id} to {}", ticket.in_tracker()?.state)),
                Ok(false) => {}
                Err(failure) if failure.kind == Kind::Interrupted => bail!(failure),
                Err(failure) => project.reporter.warn(format!("{id}: {failure}")),
            }
        }
    }
    Ok(())
}

/// A squash does not hold the branch's commits. Before the branch is released, this keeps those that were merged.
struct KeepingMergedWork;

impl Supervisor<'_> for KeepingMergedWork {
    fn may_take(&mut self, ticket: &TicketView, step: Step) -> Result<bool> {
        if let Some(work) = ticket.state.landed_work.as_ref().filter(|_| step == Step::Release) {
            ticket.repo.set_ref(&landed_ref(&ticket.id), work, "git tf: landed")?;
        }
        Ok(true)
    }
}

/// Returns whether the ticket's branch was merged on the server, and the ticket is now closed. No agent is called.
pub fn close_if_merged(ticket: &mut LockedTicket, options: &Options) -> Result<bool> {
    let deadline = &*options.agents.budget;
    if ticket.state.next.is_after_landing() {
        if ticket.state.merged_as.is_none() && ticket.state.pull.is_none() {
            return Ok(false);
        }
    } else if let Some(pull) = ticket.state.open_pull().cloned() {
        let forge = upstream(ticket)?.forge;
        let status = forge.status(&pull)?;
        match status.stage {
            PullStage::Open => return Ok(false),
            PullStage::Closed => bail!(
                Failure::needs_person(format!("{} was closed without being merged", pull.url))
                    .hint("to archive the work", ["move", ticket.id.as_str(), "dropped"])
                    .with(forge.hint("to go on with it", "reopen", &pull))
            ),
            PullStage::Merged => notice_merged_pull(ticket, deadline, &pull, &status)?,
        }
    } else if let Some((commit, trunk)) = merged_by_hand(ticket)? {
        ticket.reporter.done(format!(
            "The branch of {} was merged on the server, as {}",
            ticket.id,
            commit.short()
        ));
        let tip = ticket.tip()?;
        let verified = ticket.state.verified.clone().filter(|verified| verified.candidate.tip == tip);
        let verified = if_it_holds(ticket, deadline, verified, &trunk)?;
        record_merge(ticket, verified, tip, commit)?;
    } else {
        return Ok(false);
    }
    if ticket.state.next == Step::Close && ticket.state.landed.is_none() {
        ticket.reporter.warn("git tf has not seen what was merged pass, so a person has to confirm it");
    }
    // The local trunk may not have the work yet, so there is nothing to deploy.
    if let Some(first) = Goal::TidiedUp.step(ticket.state.next) {
        pipeline::drive_from(ticket, options, first, Goal::TidiedUp, &mut KeepingMergedWork)?;
    }
    Ok(true)
}

/// The commit by which the server's trunk got all the work of the branch, and the newest that the local trunk has too.
fn merged_by_hand(view: &TicketView) -> Result<Option<(Oid, Oid)>> {
    let (repo, target) = (view.repo, view.target());
    let Some(claim) = view.state.claim.as_ref().filter(|_| !view.state.next.is_preparation()) else {
        return Ok(None);
    };
    let remote_tips = repo.remote_tips_of(&target.branch)?;
    let tip = repo.tip(&claim.workspace.branch)?.filter(|_| remote_tips.iter().any(|tip| *tip != claim.base));
    let Some(tip) = tip else { return Ok(None) };
    let Some(trunk) = repo.merge_bases(&view.target_tip()?, &remote_tips)?.pop() else { return Ok(None) };
    observe_branch(view)?;
    if view.ledger().owner(&tip)?.as_ref() != Some(&view.id) {
        return Ok(None);
    }
    let fork = repo.merge_bases(&tip, from_ref(&trunk))?.pop().filter(|fork| *fork != tip);
    let fork = fork.unwrap_or_else(|| claim.base.clone());
    let spec = claim.spec.as_ref().map(|spec| Path::new(&spec.path));
    let mut files = repo.changes(&fork, &tip)?;
    files.retain(|file| Some(file.path.as_path()) != spec && !target.is_document(&file.path));
    if files.is_empty() {
        return Ok(None);
    }
    let mut input = format!("{trunk}\n^{fork}\n--\n");
    input.extend(files.iter().map(|file| format!("{}\n", file.path.display())));
    let touching = repo.git(["rev-list", "--first-parent", "--reverse", MOST_COMMITS_TRIED, "--stdin"]);
    for commit in touching.env("GIT_LITERAL_PATHSPECS", "1").input(input).oids()? {
        if adds_nothing(view, &tip, &commit)? {
            return Ok(Some((commit, trunk)));
        }
    }
    Ok(None)
}

/// Whether `commit` has all that `work` changes.
fn adds_nothing(view: &TicketView, work: &Oid, commit: &Oid) -> Result<bool> {
    Ok(matches!(view.repo.merge(commit, work)?, Merged::Tree(tree) if tree == view.repo.tree_of(commit)?))
}

fn notice_merged_pull(
    ticket: &mut LockedTicket,
    deadline: &dyn Deadline,
    pull: &Pull,
    status: &PullStatus,
) -> Result<()> {
    let upstream = upstream(ticket)?;
    let trunk = upstream.fetch_trunk()?;
    let repo = ticket.repo;
    let here = |hex: &str| hex.parse::<Oid>().ok().filter(|oid| repo.has(oid).unwrap_or(false));
    let merge = status.merge_commit.as_deref().and_then(here).unwrap_or(trunk);
    // The last commits may be someone else's. Without them, none of the branch is known to be merged.
    if here(&status.head).is_none()
        && let Err(error) = upstream.fetch_pull(pull.number)
    {
        interrupt::check()?;
        ticket.reporter.warn(format!("the pull request's commits could not be fetched: {error:#}"));
    }
    ticket.reporter.done(format!("{} is merged as {}", pull.url, merge.short()));
    let (head, state) = (here(&status.head), pull_state(ticket)?.clone());
    let mut verified = None;
    if let (Some(ready), Some(head)) = (state.ready, &head)
        && is_same_work(ticket, &ready.tip, head, &merge)?
    {
        verified = if_it_holds(ticket, deadline, ready.verified, &merge)?;
    }
    if let Some(VerifiedMerge { evidence, .. }) = &mut verified {
        match Ci::of(&*upstream.forge, &status.head, &state.trunk) {
            Ok(ci) if ci.failed.is_empty() => {}
            Ok(ci) => {
                verdict::add_doubt(evidence, format!("it was merged although CI was red ({})", ci.names()))
            }
            Err(error) => {
                interrupt::check()?;
                verdict::add_doubt(evidence, format!("the results of its CI are unknown ({error})"));
            }
        }
    }
    let branch = ticket.target().branch;
    if !repo.tip(&branch)?.map_or(Ok(true), |tip| repo.contains(&tip, &merge))? {
        ticket.reporter.done(text::capitalized(&repo.pull_hint("to get it", &branch)?.to_string()));
    }
    record_merge(ticket, verified, head.unwrap_or_else(|| merge.clone()), merge)
}

/// Whether `head`, which was merged as `merge`, is the work at `ready` and at most a newer trunk. A forge's
/// "update branch" button makes such a commit.
fn is_same_work(view: &TicketView, ready: &Oid, head: &Oid, merge: &Oid) -> Result<bool> {
    if ready == head {
        return Ok(true);
    }
    let Some(trunk) = view.repo.parents(merge)?.into_iter().next() else { return Ok(false) };
    let (Some(base), true) = (view.repo.merge_bases(head, &[trunk])?.pop(), view.repo.has(ready)?) else {
        return Ok(false);
    };
    // Where the forge has only moved trunk up to the branch, that "newer trunk" would be the branch's own commits.
    Ok(!view.repo.contains(&base, ready)?
        && matches!(view.repo.merge(&base, ready)?, Merged::Tree(tree) if tree == view.repo.tree_of(head)?))
}

fn record_merge(
    ticket: &mut LockedTicket,
    verified: Option<VerifiedMerge>,
    work: Oid,
    commit: Oid,
) -> Result<()> {
    observe_branch(ticket)?;
    ticket.ledger().mark_landed(&ticket.claim()?.base, from_ref(&work))?;
    // A shared tracker notes this commit on closing, and other clones look for it on their trunk.
    ticket.repo.set_ref(&landed_ref(&ticket.id), &commit, "git tf: merged on the server")?;
    record_pull(ticket, PullEvent::Merged { verified, work, commit: Some(commit) })
}

/// The evidence, if it holds for `commit`, which has more in it if trunk moved on meanwhile.
fn if_it_holds(
    ticket: &mut LockedTicket,
    deadline: &dyn Deadline,
    verified: Option<VerifiedMerge>,
    commit: &Oid,
) -> Result<Option<VerifiedMerge>> {
    let Some(VerifiedMerge { candidate, evidence }) = &verified else { return Ok(None) };
    if !ticket.repo.has(&candidate.merge)? {
        return Ok(None);
    }
    if ticket.repo.tree_of(commit)? == candidate.tree {
        return Ok(verified);
    }
    let checks: Vec<_> = evidence
        .criteria
        .iter()
        .filter_map(|judged| Some(Task::check(&judged.criterion, judged.ran.as_ref()?.command.clone())))
        .collect();
    let results = ticket.watched(Scope::Repository, "its verification", |_, runner| {
        proof::with_verifier(runner, CachePolicy::Normal, deadline, |verifier| {
            Ok(proof::run_on_trunk(verifier, commit, &checks)?.results)
        })
    })?;
    if let Some(failure) = results.iter().find(|result| result.problem().is_some()) {
        ticket.reporter.warn(format!("on {}, {}", commit.short(), failure.summary()));
    }
    Ok(verified.filter(|_| verdict::still_holds(&results)))
}
