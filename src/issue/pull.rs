//! All that this route sends to GitHub: the branch, the pull request and its comments.

use anyhow::{Result, bail};

use super::body;
use super::consent::{ask_to_publish, refuse_what_is_not_the_work};
use super::state::{issue_state, pull_of, record, upstream};
use crate::error::{Failure, Hint};
use crate::forge::{Pull, PullState};
use crate::lifecycle::{IssueEvent, Ready};
use crate::project::{Action, LockedTicket, TicketView};
use crate::repo::Oid;

const DESCRIPTION: &str = "the pull request's description";

/// Makes sure that there is a pull request, and that it does not claim to be ready.
pub fn open_draft(ticket: &mut LockedTicket) -> Result<()> {
    if issue_state(ticket)?.published.pull.is_some() {
        return if issue_state(ticket)?.ready.is_some() { withdraw(ticket) } else { keep_draft(ticket) };
    }
    ask_to_publish(ticket)?;
    let (upstream, branch) = (upstream(ticket)?, ticket.claim()?.workspace.branch.clone());
    if let Some(pull) = Pull::from_branch(&upstream.name, &branch)? {
        ticket.reporter.done(format!("Going on with {}", pull.url));
        record(ticket, IssueEvent::Drafted { pull })?;
        keep_draft(ticket)?;
        return push(ticket);
    }
    let title = upstream.fit_to_post("the pull request's title", &ticket.in_tracker()?.title)?;
    let body =
        upstream.fit_to_post(DESCRIPTION, &body::draft(issue_state(ticket)?, &ticket.claim()?.criteria))?;
    push(ticket)?;
    let pull = Pull::draft(&upstream.name, &upstream.trunk, &branch, &title, &body)?;
    ticket.reporter.done(format!("Opened the draft {}", pull.url));
    record(ticket, IssueEvent::Drafted { pull })
}

/// It may have been marked ready by hand, by an agent, or by a call whose answer was lost.
fn keep_draft(ticket: &mut LockedTicket) -> Result<()> {
    match &issue_state(ticket)?.published.pull {
        Some(pull) if !pull.status()?.is_draft => withdraw(ticket),
        _ => Ok(()),
    }
}

/// For a run that stops short: only the gate makes a pull request ready.
pub fn leave_as_draft(ticket: &mut LockedTicket) {
    if issue_state(ticket).is_ok_and(|state| state.ready.is_none())
        && let Err(error) = keep_draft(ticket)
    {
        ticket.reporter.warn(format!("the pull request may be marked ready, and is not: {error:#}"));
    }
}

/// For work that is abandoned, which GitHub cannot hold up. Closing the pull request is left to the user.
pub fn give_up_pull(ticket: &mut LockedTicket) {
    let Ok(pull) = pull_of(ticket) else { return };
    let outcome = pull.status().and_then(|status| {
        if status.state == PullState::Open && !status.is_draft {
            withdraw(ticket)?;
        }
        Ok(status.state)
    });
    let (url, close) = (&pull.url, pull.hint("to close it", "close"));
    match outcome {
        Ok(PullState::Closed) => {}
        Ok(PullState::Merged) => ticket.reporter.warn(format!("{url} is merged already, and stays so")),
        Ok(PullState::Open) => ticket.reporter.done(format!("{url} stays open as a draft; {close}")),
        Err(error) => ticket.reporter.warn(format!("{url} may be open and ready ({error:#}); {close}")),
    }
}

/// Makes it a draft again, without the evidence for an earlier commit.
fn withdraw(ticket: &mut LockedTicket) -> Result<()> {
    pull_of(ticket)?.mark_draft()?;
    describe(ticket, &body::draft(issue_state(ticket)?, &ticket.claim()?.criteria))?;
    ticket.reporter.done("The pull request is a draft again");
    record(ticket, IssueEvent::Withdrawn)
}

fn describe(ticket: &TicketView, body: &str) -> Result<()> {
    let (pull, body) = (pull_of(ticket)?, upstream(ticket)?.fit_to_post(DESCRIPTION, body)?);
    // Editing needs more of a token's scopes than commenting does.
    pull.describe(&body).or_else(|error| {
        crate::process::interrupt::check()?;
        ticket.reporter.warn(format!("{error:#}, so its new description goes in a comment"));
        pull.comment(&body)
    })
}

/// Where the remote has the branch. Fails if replacing that would lose another person's commits.
pub fn remote_tip(ticket: &mut LockedTicket) -> Result<Option<Oid>> {
    let (upstream, workspace) = (upstream(ticket)?, ticket.claim()?.workspace.clone());
    let Some(remote) = upstream.tip(&workspace.branch)? else { return Ok(None) };
    let published = &issue_state(ticket)?.published;
    if !published.is_shared && !published.tips.contains(&remote) {
        record(ticket, IssueEvent::Shared)?;
    }
    if issue_state(ticket)?.published.is_shared
        && !(ticket.repo.has(&remote)? && ticket.repo.contains(&ticket.tip()?, &remote)?)
    {
        let worktree = workspace.worktree.to_string_lossy();
        let pull =
            ["-C", &worktree, "pull", "--no-rebase", "--no-edit", upstream.remote(), &workspace.branch];
        bail!(
            Failure::needs_person(format!(
                "{} on {} has commits that git tf did not push, so it is left as it is",
                workspace.branch, upstream.name
            ))
            .with(Hint::git("if you trust them to run here, take them in", pull))
            .then(ticket.hint("then carry on with", Action::Flow))
        );
    }
    Ok(Some(remote))
}

pub fn push(ticket: &mut LockedTicket) -> Result<()> {
    let tip = ticket.tip()?;
    push_commit(ticket, &tip)
}

fn push_commit(ticket: &mut LockedTicket, tip: &Oid) -> Result<()> {
    ticket.refuse_standing_findings()?;
    let remote = remote_tip(ticket)?;
    if remote.as_ref() == Some(tip) {
        return Ok(());
    }
    ask_to_publish(ticket)?;
    refuse_what_is_not_the_work(ticket, tip)?;
    keep_draft(ticket)?;
    record(ticket, IssueEvent::Pushing { tip: tip.clone() })?;
    upstream(ticket)?.push(&ticket.claim()?.workspace.branch, tip, remote.as_ref())
}

pub fn mark_ready(ticket: &mut LockedTicket, ready: Ready) -> Result<()> {
    push_commit(ticket, &ready.tip)?;
    describe(ticket, &body::ready(issue_state(ticket)?, &ticket.claim()?.criteria, &ready))?;
    pull_of(ticket)?.mark_ready()?;
    record(ticket, IssueEvent::Ready(ready))
}

/// Says on the draft why the run stopped. The failure's details stay here: output can hold secrets.
pub fn explain_draft(ticket: &mut LockedTicket, failure: &Failure) {
    let mut comment = || -> Result<()> {
        let (state, text) = (issue_state(ticket)?, body::stopped(&failure.message));
        let published = &state.published;
        let is_news = state.ready.is_none() && published.last_comment.as_ref() != Some(&text);
        let Some(pull) = published.pull.as_ref().filter(|_| is_news) else { return Ok(()) };
        pull.comment(&upstream(ticket)?.fit_to_post("the comment", &text)?)?;
        ticket.reporter.done(format!("{} stays a draft, with a comment that says why", pull.url));
        record(ticket, IssueEvent::Commented { text })
    };
    if let Err(error) = comment() {
        ticket.reporter.warn(format!("the draft has no comment on why it stopped: {error:#}"));
    }
}
