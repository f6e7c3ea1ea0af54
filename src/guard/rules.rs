//! Which changes of refs are refused. Pure.

use std::path::PathBuf;

use super::changes::{Changes, Effect, Move, Requester};
use super::refusal::{Overstep, Refusal};
use crate::ledger::TicketCommit;
use crate::repo::{Oid, branch_ref};
use crate::store::Workspace;
use crate::ticket::TicketId;

/// All that a ruling depends on.
pub struct Facts<'a> {
    pub changes: &'a Changes,
    pub stakes: Vec<Stake>,
    pub workspaces: Vec<(TicketId, Workspace)>,
    pub main_checkout: Option<PathBuf>,
    /// The commit that `git cherry-pick` is copying.
    pub cherry_picked: Option<Oid>,
}

/// An effect, and the unverified commits of tickets that it would put on trunk or leave without a branch.
pub struct Stake {
    pub effect: Effect,
    pub commits: Vec<TicketCommit>,
}

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Allow {
        /// Tickets' commits that trunk gets by a person's own choice, which the audit is not to report.
        excused: Vec<Oid>,
        /// What would have been refused without the override.
        overridden: Vec<Refusal>,
    },
    Refuse(Refusal),
}

pub fn judge(facts: &Facts) -> Ruling {
    if let Requester::Agent { ticket, is_in_commit_hook } = &facts.changes.requester
        && let Some(overstep) = overstep(facts, ticket, *is_in_commit_hook)
    {
        return Ruling::Refuse(Refusal::Agent { ticket: ticket.clone(), overstep });
    }
    let mut excused = Vec::new();
    let mut overridden = Vec::new();
    for stake in &facts.stakes {
        let Some(refusal) = objection(facts, stake) else { continue };
        if !is_cherry_pick(facts, stake) {
            if facts.changes.requester != (Requester::Person { overrides: true }) {
                return Ruling::Refuse(refusal);
            }
            overridden.push(refusal);
        }
        // A merge that has only begun may yet be aborted.
        if matches!(stake.effect, Effect::OntoTrunk(_)) && facts.changes.merging.is_empty() {
            excused.extend(stake.commits.iter().map(|commit| commit.oid.clone()));
        }
    }
    Ruling::Allow { excused, overridden }
}

/// An agent may move its own branch, and the refs of a worktree that is nobody else's.
fn overstep(facts: &Facts, ticket: &TicketId, is_in_commit_hook: bool) -> Option<Overstep> {
    let own = facts.workspaces.iter().find(|(id, _)| id == ticket).map(|(_, workspace)| workspace);
    for Move { name, to, .. } in &facts.changes.moves {
        if name == "refs/stash" {
            // Commit hooks such as lint-staged keep a backup in the stash while they run.
            if !is_in_commit_hook {
                return Some(Overstep::Stash);
            }
        } else if to.is_none() {
            return Some(Overstep::Delete(name.clone()));
        } else if own.is_none_or(|own| *name != branch_ref(&own.branch)) {
            return Some(Overstep::Change(name.clone()));
        }
    }
    let worktree = facts.changes.worktree.as_ref()?;
    let is_own = own.is_some_and(|own| own.worktree == *worktree);
    let is_taken = facts.main_checkout.as_ref() == Some(worktree)
        || facts.workspaces.iter().any(|(_, workspace)| workspace.worktree == *worktree);
    (is_taken && !is_own).then(|| Overstep::WorkIn(worktree.clone()))
}

fn objection(facts: &Facts, Stake { effect, commits }: &Stake) -> Option<Refusal> {
    let first = commits.first()?;
    match effect {
        Effect::OntoTrunk(_) => {
            let tickets = TicketCommit::tickets(commits);
            let mut released = tickets.clone();
            released.retain(|ticket| facts.workspaces.iter().all(|(id, _)| id != ticket));
            Some(Refusal::Unverified { commits: commits.len(), tickets, released })
        }
        Effect::DeleteTrunk => Some(Refusal::TrunkIsNeeded { ticket: first.ticket.clone() }),
        Effect::DeleteBranch { name, .. } => {
            let (ticket, workspace) =
                facts.workspaces.iter().find(|(_, workspace)| branch_ref(&workspace.branch) == *name)?;
            let commits = commits.iter().filter(|commit| commit.ticket == *ticket).count();
            let branch = workspace.branch.clone();
            (commits > 0).then(|| Refusal::Unlanded { ticket: ticket.clone(), branch, commits })
        }
    }
}

/// A cherry-pick that is made in the same second as the original is the same commit, and still the person's.
fn is_cherry_pick(facts: &Facts, stake: &Stake) -> bool {
    match (&stake.effect, &stake.commits[..]) {
        (Effect::OntoTrunk(_), [only]) => facts.cherry_picked.as_ref() == Some(&only.oid),
        _ => false,
    }
}

#[cfg(test)]
mod tests;
