//! Looking up what the rules need to know: in the ledger, or in the refs alone when the ledger fails.

use std::collections::HashSet;
use std::slice::from_ref;

use anyhow::{Result, ensure};

use super::changes::{Changes, Effect, Requester};
use super::rules::{Facts, Stake};
use crate::ledger::{Ledger, TicketCommit, archive_refs};
use crate::repo::{Checkout, Oid, Repo, branch_ref};
use crate::store::Workspace;
use crate::ticket::TicketId;

const TICKET_BRANCHES: &str = "refs/heads/tf/";
const TICKET_TIPS: &str = "refs/tf/tips/";

pub fn gather<'a>(ledger: &Ledger, changes: &'a Changes) -> Result<Facts<'a>> {
    let repo = ledger.repo;
    let workspaces = ledger.store.workspaces()?;
    if workspaces.is_empty() && !ledger.store.has_ticket_commits()? {
        ensure!(
            repo.refs(&[TICKET_TIPS])?.is_empty(),
            "the store has lost its record of the tickets' commits"
        );
    }
    let mut stakes = Vec::new();
    for effect in changes.effects(ledger.trunk) {
        let commits = commits_at_stake(ledger, &workspaces, &effect)?;
        stakes.push(Stake { effect, commits });
    }
    let mut cherry_picked = None;
    if let Some(here) = repo.here.as_deref().filter(|_| stakes.iter().any(|stake| !stake.commits.is_empty()))
    {
        let head = Checkout::new(here).git(["rev-parse", "--quiet", "--verify", "CHERRY_PICK_HEAD"]);
        cherry_picked = head.optional()?.map(|hex| hex.parse()).transpose()?;
    }
    Ok(Facts { changes, stakes, workspaces, main_checkout: repo.main_checkout.clone(), cherry_picked })
}

fn commits_at_stake(
    ledger: &Ledger,
    workspaces: &[(TicketId, Workspace)],
    effect: &Effect,
) -> Result<Vec<TicketCommit>> {
    let trunk = ledger.repo.tip(ledger.trunk)?;
    match effect {
        Effect::OntoTrunk(tips) => {
            if let (Some(trunk), [tip]) = (&trunk, &tips[..])
                && ledger.is_attested(trunk, tip)?
            {
                return Ok(Vec::new());
            }
            ledger.record_all(None)?;
            ledger.unverified(tips, trunk.as_slice())
        }
        Effect::DeleteTrunk => {
            let tips: Vec<_> = ledger.record_all(None)?.into_iter().map(|(_, tip)| tip).collect();
            ledger.unverified(&tips, trunk.as_slice())
        }
        Effect::DeleteBranch { name, tip } => {
            let owner = workspaces.iter().find(|(_, workspace)| branch_ref(&workspace.branch) == *name);
            let Some((ticket, _)) = owner else { return Ok(Vec::new()) };
            ledger.record_all(None)?;
            let mut kept = tips_of(ledger.repo, &[&archive_refs(ticket)])?;
            kept.extend(trunk);
            ledger.unverified(from_ref(tip), &kept)
        }
    }
}

/// Whether the changes may concern a ticket, as far as the refs tell without the store.
pub fn concern_a_ticket(repo: &Repo, trunk: &str, changes: &Changes) -> Result<bool> {
    if matches!(changes.requester, Requester::Agent { .. }) && !changes.moves.is_empty() {
        return Ok(true);
    }
    let effects = changes.effects(trunk);
    if effects.is_empty() {
        return Ok(false);
    }
    let unlanded = unlanded_commits(repo, trunk)?;
    if unlanded.is_empty() {
        return Ok(false);
    }
    for effect in effects {
        let is_concerned = match effect {
            Effect::OntoTrunk(tips) => {
                let incoming = repo.rev_list(&tips, repo.tip(trunk)?.as_slice()).oids()?;
                incoming.iter().any(|commit| unlanded.contains(commit))
            }
            Effect::DeleteTrunk => true,
            Effect::DeleteBranch { name, tip } => {
                name.starts_with(TICKET_BRANCHES) && unlanded.contains(&tip)
            }
        };
        if is_concerned {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The commits made on tickets' branches that trunk has never had, here or on a remote.
fn unlanded_commits(repo: &Repo, trunk: &str) -> Result<HashSet<Oid>> {
    let tickets = tips_of(repo, &[TICKET_BRANCHES, TICKET_TIPS, "refs/tf/archive/"])?;
    let mut landed = tips_of(repo, &["refs/tf/landed/", &format!("refs/remotes/*/{trunk}")])?;
    if let Some(tip) = repo.tip(trunk)? {
        landed.push(tip);
        landed.extend(repo.former_tips(trunk, 0)?);
    }
    Ok(repo.rev_list(&tickets, &landed).arg("--first-parent").oids()?.into_iter().collect())
}

fn tips_of(repo: &Repo, patterns: &[&str]) -> Result<Vec<Oid>> {
    Ok(repo.refs(patterns)?.into_iter().map(|(_, tip)| tip).collect())
}
