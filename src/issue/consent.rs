//! The user's yes to publishing the branch, and what it does not cover.

use std::slice::from_ref;

use anyhow::{Result, bail};

use super::state::{issue_state, record, upstream};
use crate::agent::Stage;
use crate::error::{Failure, Hint};
use crate::landing::inspect::local_files_in;
use crate::lifecycle::IssueEvent;
use crate::project::{Action, LockedTicket, TicketView};
use crate::repo::{Oid, branch_ref};
use crate::workspace::branch::observe_branch;

/// A yes is for one URL, and can be revoked.
fn is_agreed(ticket: &TicketView) -> Result<bool> {
    Ok(issue_state(ticket)?.published.is_agreed && upstream(ticket)?.has_consent(&ticket.id)?)
}

pub fn agree_to_publish(ticket: &mut LockedTicket) -> Result<()> {
    if is_agreed(ticket)? {
        return Ok(());
    }
    upstream(ticket)?.record_consent(&ticket.id)?;
    record(ticket, IssueEvent::Agreed)
}

pub fn ask_to_publish(ticket: &mut LockedTicket) -> Result<()> {
    if is_agreed(ticket)? {
        return Ok(());
    }
    let state = issue_state(ticket)?;
    let what = format!("{} to {}", ticket.claim()?.workspace.branch, upstream(ticket)?.name);
    let options = ["No".into(), "Yes, now and as the work goes on, with the stages' documents".into()];
    if ticket.reporter.choose(&format!("Push {what}?"), &options, 0)? != Some(1) {
        bail!(
            Failure::needs_person(format!("the pull request needs your consent to push {what}"))
                .details([format!("That publishes its commits, now and later, and {}/", state.folder())])
                .with(state.hint("to agree", &["--yes"]))
        );
    }
    agree_to_publish(ticket)
}

/// The user agreed to publish this work, and neither their local files nor their other branches.
pub fn refuse_what_is_not_the_work(ticket: &TicketView, tip: &Oid) -> Result<()> {
    if let Some(hand_back) = local_files_in(ticket, tip, &issue_state(ticket)?.trunk)? {
        bail!(
            Failure::refused(format!("{}, so it is not pushed", hand_back.summary))
                .details(hand_back.for_people())
                .then(ticket.hint("then carry on with", Action::Flow))
        );
    }
    let Some(branch) = unpushed_branch_in(ticket, tip)? else { return Ok(()) };
    let purpose = "take them out of the branch, or publish them with";
    let push = match branch == ticket.settings.trunk {
        true => Hint::tf(purpose, ["push"]),
        false => Hint::git(purpose, ["push", upstream(ticket)?.remote(), &branch]),
    };
    bail!(
        Failure::needs_person(format!("the branch holds commits of your {branch} that you have not pushed"))
            .with(push)
            .then(ticket.hint("then carry on with", Action::Flow))
    )
}

/// A local branch from which `tip` has taken commits that the remote lacks.
fn unpushed_branch_in(ticket: &TicketView, tip: &Oid) -> Result<Option<String>> {
    let state = issue_state(ticket)?;
    let own = branch_ref(&ticket.claim()?.workspace.branch);
    let new = ticket.repo.rev_list(from_ref(tip), from_ref(&state.trunk)).oids()?;
    observe_branch(ticket)?;
    let mut taken = Vec::new();
    for (name, other) in ticket.repo.refs(&["refs/heads"])?.into_iter().filter(|(name, _)| *name != own) {
        for shared in ticket.repo.merge_bases(tip, &[other])? {
            if new.contains(&shared) && !is_own_commit(ticket, &shared)? {
                taken.push((name.clone(), shared));
            }
        }
    }
    if taken.is_empty() {
        return Ok(None);
    }
    let unpushed = ticket.repo.rev_list(from_ref(tip), &upstream(ticket)?.fetch_tips()?).oids()?;
    let first = taken.iter().find(|(_, shared)| unpushed.contains(shared));
    Ok(first.and_then(|(name, _)| name.strip_prefix("refs/heads/")).map(str::to_owned))
}

/// Tells a copy of the ticket's branch from a branch that it was merged with. The ledger also credits the
/// ticket with commits that it was rebased onto, but those lack its first document.
fn is_own_commit(ticket: &TicketView, commit: &Oid) -> Result<bool> {
    Ok(ticket.ledger().owner(commit)?.as_ref() == Some(&ticket.id)
        && ticket.repo.has_file(commit, issue_state(ticket)?.document(Stage::Setup).as_ref())?)
}
