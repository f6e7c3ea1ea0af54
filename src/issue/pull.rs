//! An issue's pull request, which is a draft until the gate has passed.

use anyhow::Result;

use super::state::{SKIP, issue_state};
use crate::agent::Stage;
use crate::error::Failure;
use crate::forge::{self, NewPull, PullStage};
use crate::lifecycle::{PullEvent, Ready};
use crate::project::{Action, LockedTicket, TicketView};
use crate::pull::body::{self, DESCRIPTION};
use crate::pull::branch;
use crate::pull::consent::ask_to_publish;
use crate::pull::state::{pull_of, pull_state, record_pull, upstream};

/// Makes sure that there is a pull request, and that it does not claim to be ready.
pub fn open_draft(ticket: &mut LockedTicket) -> Result<()> {
    if pull_state(ticket)?.pull.is_some() {
        return if pull_state(ticket)?.ready.is_some() { withdraw(ticket) } else { keep_draft(ticket) };
    }
    ask_to_publish(ticket, Action::Flow)?;
    let upstream = upstream(ticket)?;
    let head = upstream.head(&ticket.claim()?.workspace.branch);
    if let Some(pull) = upstream.forge.pull_from(&head)? {
        ticket.reporter.done(format!("Going on with {}", pull.url));
        record_pull(ticket, PullEvent::Opened { pull })?;
        keep_draft(ticket)?;
        return push(ticket);
    }
    let title = upstream.fit_to_post("the pull request's title", &ticket.in_tracker()?.title)?;
    let body = body::merged_into("", &upstream.fit_to_post(DESCRIPTION, &draft_text(ticket)?)?);
    push(ticket)?;
    let new = NewPull { base: upstream.trunk.clone(), head, title, body, is_draft: true };
    let pull = forge::open_pull_once(&*upstream.forge, &new)?;
    ticket.reporter.done(format!("Opened the draft {}", pull.url));
    record_pull(ticket, PullEvent::Opened { pull })
}

/// It may have been marked ready by hand, by an agent, or by a call whose answer was lost.
fn keep_draft(ticket: &mut LockedTicket) -> Result<()> {
    match &pull_state(ticket)?.pull {
        Some(pull) if !upstream(ticket)?.forge.status(pull)?.is_draft => withdraw(ticket),
        _ => Ok(()),
    }
}

/// For a run that stops short: only the gate makes a pull request ready.
pub fn leave_as_draft(ticket: &mut LockedTicket) {
    if pull_state(ticket).is_ok_and(|state| state.ready.is_none())
        && let Err(error) = keep_draft(ticket)
    {
        ticket.reporter.warn(format!("the pull request may be marked ready, and is not: {error:#}"));
    }
}

/// For any ticket's work that is abandoned, which the forge cannot hold up. Closing the pull request is left to the user.
pub fn give_up_pull(ticket: &mut LockedTicket) {
    let Some(pull) = ticket.state.open_pull().cloned() else { return };
    let url = &pull.url;
    let forge = match upstream(ticket) {
        Ok(upstream) => upstream.forge,
        Err(error) => return ticket.reporter.warn(format!("{url} may be open and ready ({error:#})")),
    };
    let outcome = forge.status(&pull).and_then(|status| {
        if status.stage == PullStage::Open && !status.is_draft {
            withdraw(ticket)?;
        }
        Ok(status.stage)
    });
    let close = forge.hint("to close it", "close", &pull);
    match outcome {
        Ok(PullStage::Closed) => {}
        Ok(PullStage::Merged) => ticket.reporter.warn(format!("{url} is merged already, and stays so")),
        Ok(PullStage::Open) => ticket.reporter.done(format!("{url} stays open as a draft; {close}")),
        Err(error) => ticket.reporter.warn(format!("{url} may be open and ready ({error:#}); {close}")),
    }
}

/// Makes it a draft again, without the evidence for an earlier commit.
fn withdraw(ticket: &mut LockedTicket) -> Result<()> {
    upstream(ticket)?.forge.set_draft(&pull_of(ticket)?, true)?;
    body::describe(ticket, &draft_text(ticket)?)?;
    ticket.reporter.done("The pull request is a draft again");
    record_pull(ticket, PullEvent::Withdrawn)
}

pub fn push(ticket: &mut LockedTicket) -> Result<()> {
    let tip = ticket.tip()?;
    branch::push(ticket, &tip, keep_draft)
}

pub fn mark_ready(ticket: &mut LockedTicket, ready: Ready) -> Result<()> {
    branch::push(ticket, &ready.tip, keep_draft)?;
    let text = match &ready.verified {
        Some(verified) => {
            framed(ticket, &body::what_ran(verified, &ready.tip), &body::shown(&verified.evidence))?
        }
        None => {
            let status = format!(
                "**This is unverified.** A person set `{SKIP}=1`, so `git tf` has not seen the recipe or any check pass on {}.",
                ready.tip
            );
            framed(ticket, &status, &body::listed(&ticket.claim()?.criteria))?
        }
    };
    body::describe(ticket, &text)?;
    upstream(ticket)?.forge.set_draft(&pull_of(ticket)?, false)?;
    record_pull(ticket, PullEvent::Ready(ready))
}

fn draft_text(ticket: &TicketView) -> Result<String> {
    let status = "This is a draft. It turns ready once `git tf` has seen the recipe pass on its final tree.";
    framed(ticket, status, &body::listed(&ticket.claim()?.criteria))
}

fn framed(ticket: &TicketView, status: &str, criteria: &str) -> Result<String> {
    let mut text = format!("{status}\n\n");
    if let Ok(state) = issue_state(ticket) {
        let (number, plan) = (state.issue.number, state.document(Stage::Plan));
        text = format!(
            "Closes #{number}.\n\n{text}The plan is in `{plan}`, beside the other stages' documents.\n\n"
        );
    }
    Ok(format!("{text}## Criteria\n\n{criteria}"))
}

/// Says on the draft why the run stopped. The failure's details stay here: output can hold secrets.
pub fn explain_draft(ticket: &mut LockedTicket, failure: &Failure) {
    let mut comment = || -> Result<()> {
        let text =
            format!("This stays a draft, because `git tf` stopped: {}\n", body::code(&failure.message));
        let state = pull_state(ticket)?;
        let is_news = state.ready.is_none() && state.last_comment.as_ref() != Some(&text);
        let Some(pull) = state.pull.as_ref().filter(|_| is_news) else { return Ok(()) };
        let upstream = upstream(ticket)?;
        upstream.forge.comment(pull, &body::merged_into("", &upstream.fit_to_post("the comment", &text)?))?;
        ticket.reporter.done(format!("{} stays a draft, with a comment that says why", pull.url));
        record_pull(ticket, PullEvent::Commented { text })
    };
    if let Err(error) = comment() {
        ticket.reporter.warn(format!("the draft has no comment on why it stopped: {error:#}"));
    }
}
