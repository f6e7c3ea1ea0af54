//! What turns the draft into a ready pull request, and what happens to work that fails.

use anyhow::{Context, Result, bail};

use super::integrate::holds;
use super::pull::{mark_ready, open_draft, push};
use super::state::{Reached, SKIP, is_skipped, issue_state, move_to, record};
use crate::agent::Stage;
use crate::error::Failure;
use crate::lifecycle::{Event, Goal, IssueEvent, Ready, Step};
use crate::pipeline::review::AskReviewer;
use crate::pipeline::{self, Options, Supervisor};
use crate::project::{Action, LockedTicket};
use crate::proof::{HandBack, HandBackKind};
use crate::pull::branch::remote_tip;
use crate::pull::feedback::follow_up;
use crate::pull::state::{pull_of, pull_state, upstream};
use crate::repo::Oid;
use crate::text;
use crate::workspace::branch::refuse_if_untidy;

/// How often work that the commands found red goes back to an agent.
const MOST_REENTRIES: usize = 2;

pub enum Tried {
    Passed,
    Failed(HandBack),
    Skipped,
}

/// Only the review stage calls the reviewer.
struct WithReviewer(Option<AskReviewer>);

impl Supervisor<'_> for WithReviewer {
    fn reviewer(&self) -> Option<AskReviewer> {
        self.0
    }
}

/// Verifies the branch as any ticket's is verified.
pub fn try_commands(
    ticket: &mut LockedTicket,
    options: &Options,
    reviewer: Option<AskReviewer>,
) -> Result<Tried> {
    refuse_if_untidy(ticket, Action::Flow)?;
    pipeline::drive(ticket, options, Goal::Collected)?;
    if is_skipped() {
        // By skipping the gate, a person puts the work forward as it stands.
        ticket.record(Event::Submitted { verdict: None })?;
        return Ok(Tried::Skipped);
    }
    pipeline::drive_from(ticket, options, Step::Verify, Goal::Collected, &mut WithReviewer(reviewer))?;
    if matches!(ticket.state.next, Step::Verify | Step::Land) {
        return Ok(Tried::Passed);
    }
    let hand_back = ticket.state.hand_back.clone().context("the work came back for no reason")?;
    if hand_back.kind == HandBackKind::Red {
        record(ticket, IssueEvent::Failed)?;
    }
    Ok(Tried::Failed(hand_back))
}

/// Sends work that came back to the debug stage, if it has a try left.
pub fn send_back(ticket: &mut LockedTicket) -> Result<()> {
    move_to(ticket, Stage::Debug)?;
    if ticket.state.next == Step::Escalate || issue_state(ticket)?.reds > MOST_REENTRIES {
        bail!(give_up(ticket)?);
    }
    if let Some(HandBack { summary, evidence, .. }) = &ticket.state.hand_back {
        let evidence = text::indented(&text::last_lines(&evidence.join("\n"), 8).join("\n"), 4);
        ticket.reporter.done(format!("Handing back: {summary}\n{evidence}").trim_end());
    }
    Ok(())
}

/// Leaves the draft, with the work so far, to a person.
pub fn give_up(ticket: &mut LockedTicket) -> Result<Failure> {
    let hand_back = ticket.state.hand_back.clone().context("nothing has failed")?;
    let tries = ticket.state.attempts.len().max(issue_state(ticket)?.reds);
    record(ticket, IssueEvent::GaveUp)?;
    if let Err(error) = push(ticket) {
        ticket.reporter.warn(format!("the draft lacks the latest commits: {error:#}"));
    }
    let state = issue_state(ticket)?;
    let worktree = ticket.claim()?.workspace.worktree.display();
    let message =
        format!("issue {} is not ready after {tries} tries: {}", state.issue.number, hand_back.summary);
    let failure = Failure::refused(message)
        .details(hand_back.evidence)
        .with(state.hint(&format!("put it right in {worktree}, commit, and run"), &["--resume", "verify"]))
        .with(state.hint("to give the agent another go", &[]));
    Ok(match hand_back.kind {
        HandBackKind::Red => {
            failure.with(state.hint("if the machine was at fault and not the code", &["--rerun"]))
        }
        _ => failure,
    })
}

/// Whether it was made ready at `tip`, and the forge still has it so.
fn is_ready_at(ticket: &mut LockedTicket, tip: &Oid) -> Result<bool> {
    let stands = |ready: &Ready| ready.tip == *tip && (ready.verified.is_some() || is_skipped());
    Ok(pull_state(ticket)?.ready.as_ref().is_some_and(stands)
        && remote_tip(ticket)?.as_ref() == Some(tip)
        && !upstream(ticket)?.forge.status(&pull_of(ticket)?)?.is_draft)
}

/// Makes the pull request ready if its final tree passes. If not, it picks the stage to go back to.
pub fn gate(ticket: &mut LockedTicket, options: &Options) -> Result<Option<Reached>> {
    let tip = ticket.tip()?;
    pipeline::notes::hold_if_unread(ticket)?;
    let kind = ticket.state.hand_back.as_ref().map(|hand_back| hand_back.kind);
    if matches!(kind, Some(HandBackKind::Rejected | HandBackKind::Feedback | HandBackKind::Note)) {
        return send_back(ticket).map(|()| None);
    }
    if is_ready_at(ticket, &tip)? {
        if follow_up(ticket)? {
            return send_back(ticket).map(|()| None);
        }
    } else {
        let trunk = upstream(ticket)?.fetch_trunk()?;
        if trunk != pull_state(ticket)?.trunk || !holds(ticket, &trunk)? {
            return move_to(ticket, Stage::Integrate).map(|()| None);
        }
        ticket.reporter.done(if is_skipped() {
            format!("{SKIP} is set")
        } else {
            "Checking the final tree".into()
        });
        let verified = match try_commands(ticket, options, None)? {
            Tried::Failed(_) => {
                open_draft(ticket)?;
                return send_back(ticket).map(|()| None);
            }
            // The code has changed since its review.
            Tried::Passed if ticket.state.next == Step::Verify => {
                return move_to(ticket, Stage::Review).map(|()| None);
            }
            Tried::Passed => Some(ticket.state.verified.clone().context("nothing is verified")?),
            Tried::Skipped => None,
        };
        let tip = verified.as_ref().map_or(tip, |verified| verified.candidate.tip.clone());
        // The recipe may have taken long.
        if upstream(ticket)?.fetch_trunk()? != trunk {
            return move_to(ticket, Stage::Integrate).map(|()| None);
        }
        if pipeline::notes::hold_if_unread(ticket)? {
            return send_back(ticket).map(|()| None);
        }
        mark_ready(ticket, Ready { tip, verified })?;
    }
    let verified = pull_state(ticket)?.ready.clone().and_then(|ready| ready.verified);
    let evidence = verified.map(|verified| Box::new(verified.evidence));
    Ok(Some(Reached::Ready { ticket: ticket.id.clone(), pull: pull_of(ticket)?, evidence }))
}
