//! Which changes of refs are refused.

use std::env;
use std::slice::from_ref;

use anyhow::{Result, bail};

use super::transaction::{Changes, Move};
use crate::error::{Failure, Hint};
use crate::ledger::{Ledger, TicketCommit, archive_refs};
use crate::process::Actor;
use crate::repo::{Checkout, Oid, Repo, branch_ref};
use crate::text;
use crate::ticket::TicketId;

/// No refusal names it: agents follow hints.
const OVERRIDE: &str = "TICKET_FLOW_MERGE_OK";

/// A refusal that a person has overridden.
pub struct Overridden {
    pub tickets: Vec<TicketId>,
    pub refusal: String,
}

/// Why a change is refused, and the commits that it is about.
struct Objection {
    failure: Failure,
    commits: Vec<TicketCommit>,
}

pub fn judge(ledger: &Ledger, changes: &Changes) -> Result<Option<Overridden>> {
    if let Actor::Agent(id) = &changes.actor {
        confine(ledger, id, changes)?;
    }
    let Some(Objection { failure, commits }) = objection(ledger, changes)? else { return Ok(None) };
    if !changes.actor.is_person() || env::var_os(OVERRIDE).is_none_or(|value| value != "1") {
        bail!(failure);
    }
    if changes.moves.iter().any(|change| change.to.is_some()) {
        ledger.excuse(&commits)?;
    }
    Ok(Some(Overridden { tickets: TicketCommit::tickets(&commits), refusal: failure.message }))
}

/// An agent may move its own branch, and the refs of a checkout that is nobody else's.
fn confine(ledger: &Ledger, id: &TicketId, changes: &Changes) -> Result<()> {
    let (own, others): (Vec<_>, Vec<_>) =
        ledger.store.workspaces()?.into_iter().partition(|(ticket, _)| ticket == id);
    let own = own.first().map(|(_, workspace)| workspace);
    let refusal = |what: String| {
        Failure::refused(format!(
            "the agent of {id} may not {what}; git tf lands what it commits on its own branch"
        ))
        .hint("to check the work", ["verify", id.as_str()])
    };
    // Commit hooks such as lint-staged keep a backup in the stash while they run.
    let is_in_commit_hook = env::var_os("GIT_INDEX_FILE").and(env::var_os("GIT_AUTHOR_DATE")).is_some();
    for Move { name, to, .. } in &changes.moves {
        let is_own = own.is_some_and(|own| *name == branch_ref(&own.branch));
        match to {
            Some(_) if is_own => {}
            _ if name == "refs/stash" && is_in_commit_hook => {}
            _ if name == "refs/stash" => bail!(refusal("use the stash, which all worktrees share".into())),
            Some(_) => bail!(refusal(format!("change {name}"))),
            None => bail!(refusal(format!("delete or rename {name}"))),
        }
    }
    if let Some(here) = ledger.repo.here.as_ref().filter(|_| changes.touches_worktree) {
        let mut foreign =
            others.iter().map(|(_, workspace)| &workspace.worktree).chain(&ledger.repo.main_checkout);
        if own.is_none_or(|own| own.worktree != *here) && foreign.any(|dir| dir == here) {
            bail!(refusal(format!("work in {}", here.display())));
        }
    }
    Ok(())
}

fn objection(ledger: &Ledger, changes: &Changes) -> Result<Option<Objection>> {
    let trunk_ref = branch_ref(ledger.trunk);
    if !changes.merging.is_empty() {
        return onto_trunk(ledger, ledger.repo.tip(ledger.trunk)?.as_ref(), &changes.merging);
    }
    for Move { name, from, to } in &changes.moves {
        let objection = match (from, to) {
            (_, Some(to)) if *name == trunk_ref => onto_trunk(ledger, from.as_ref(), from_ref(to))?,
            (Some(from), None) if *name == trunk_ref => trunk_deletion(ledger, from)?,
            (Some(from), None) => branch_deletion(ledger, name, from)?,
            _ => None,
        };
        if objection.is_some() {
            return Ok(objection);
        }
    }
    Ok(None)
}

fn onto_trunk(ledger: &Ledger, trunk: Option<&Oid>, tips: &[Oid]) -> Result<Option<Objection>> {
    if let (Some(trunk), [tip]) = (trunk, tips)
        && ledger.is_attested(trunk, tip)?
    {
        return Ok(None);
    }
    ledger.record_all(None)?;
    let commits = ledger.unverified(tips, trunk.map(from_ref).unwrap_or_default())?;
    if commits.is_empty() {
        return Ok(None);
    } else if let [only] = &commits[..]
        && is_being_picked(ledger.repo, &only.oid)?
    {
        return ledger.excuse(&commits).map(|()| None);
    }
    let tickets = TicketCommit::tickets(&commits);
    let message = format!(
        "{} would get {} of {}",
        ledger.trunk,
        text::count(commits.len(), "unverified commit"),
        TicketId::join(&tickets, " and ")
    );
    let mut failure = Failure::refused(message);
    let workspaces = ledger.store.workspaces()?;
    for id in &tickets {
        failure = match workspaces.iter().any(|(ticket, _)| ticket == id) {
            true => failure.hint("to verify and land that work", ["finish", id.as_str()]),
            false => failure.hint("to land that work, merge it in the worktree of", ["pickup", id.as_str()]),
        };
    }
    Ok(Some(Objection { failure, commits }))
}

/// A cherry-pick made in the same second as the original is the same commit, and still the person's.
fn is_being_picked(repo: &Repo, commit: &Oid) -> Result<bool> {
    let Some(here) = &repo.here else { return Ok(false) };
    let picked =
        Checkout::new(here).git(["rev-parse", "--quiet", "--verify", "CHERRY_PICK_HEAD"]).optional()?;
    Ok(picked.as_deref() == Some(commit.as_str()))
}

fn trunk_deletion(ledger: &Ledger, trunk: &Oid) -> Result<Option<Objection>> {
    // `git branch -M SOURCE trunk` shows the hook two deletions, and never trunk's new value.
    if let Some(source) = super::recovery::being_renamed(ledger.repo) {
        return onto_trunk(ledger, Some(trunk), from_ref(&source));
    }
    let tips: Vec<_> = ledger.record_all(None)?.into_iter().map(|(_, tip)| tip).collect();
    let commits = ledger.unverified(&tips, from_ref(trunk))?;
    let Some(id) = commits.first().map(|commit| commit.ticket.as_str()) else { return Ok(None) };
    let message = format!("{} cannot be deleted or renamed while {id} has work to land on it", ledger.trunk);
    let failure = Failure::refused(message)
        .hint("to archive that work", ["abandon", id])
        .hint("to land it", ["finish", id]);
    Ok(Some(Objection { failure, commits }))
}

fn branch_deletion(ledger: &Ledger, name: &str, tip: &Oid) -> Result<Option<Objection>> {
    let mut workspaces = ledger.store.workspaces()?.into_iter();
    let Some((id, workspace)) = workspaces.find(|(_, workspace)| branch_ref(&workspace.branch) == name)
    else {
        return Ok(None);
    };
    ledger.record_all(None)?;
    let archived = ledger.repo.refs(&[&archive_refs(&id)])?.into_iter().map(|(_, oid)| oid);
    let safe: Vec<_> = archived.chain(ledger.repo.tip(ledger.trunk)?).collect();
    let mut commits = ledger.unverified(from_ref(tip), &safe)?;
    commits.retain(|commit| commit.ticket == id);
    let count = text::count(commits.len(), "unlanded commit");
    let failure = Failure::refused(format!("{} holds {count} of {id}, so it stays", workspace.branch))
        .hint("to archive that work and remove the branch", ["abandon", id.as_str()])
        .hint("to verify and land it", ["finish", id.as_str()]);
    Ok((!commits.is_empty()).then_some(Objection { failure, commits }))
}

/// With no store to ask, only what plainly concerns a ticket's branch is refused.
pub fn judge_by_refs(repo: &Repo, trunk: &str, changes: &Changes, cause: anyhow::Error) -> Result<()> {
    let branches = repo.refs(&["refs/heads/tf", "refs/tf/tips"])?;
    let trunk_tip: Vec<_> = repo.tip(trunk)?.into_iter().collect();
    let tips: Vec<_> = branches.iter().map(|(_, tip)| tip.clone()).collect();
    let unlanded = repo.rev_list(&tips, &trunk_tip).oids()?;
    let mut incoming = changes.merging.clone();
    let mut is_concerned = !changes.actor.is_person() && !changes.moves.is_empty();
    for Move { name, from, to } in &changes.moves {
        match (from, to) {
            (_, Some(to)) if *name == branch_ref(trunk) => incoming.push(to.clone()),
            (Some(from), None) => {
                is_concerned |= name.starts_with("refs/heads/tf/") && unlanded.contains(from)
            }
            _ => {}
        }
    }
    if is_concerned || repo.rev_list(&incoming, &trunk_tip).oids()?.iter().any(|oid| unlanded.contains(oid)) {
        let failure = Failure::from(cause.context("this concerns a ticket, and the guard cannot judge it"));
        bail!(failure.with(Hint::tf("to work without the guard", ["hooks", "uninstall"])));
    }
    Ok(())
}
