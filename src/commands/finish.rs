//! `finish`: verifying a branch as it stands, and landing it. No implementer is called.

use anyhow::{Result, bail};

use crate::agent::{Status, Verdict};
use crate::error::Failure;
use crate::lifecycle::{Event, Goal};
use crate::pipeline::{self, Landing, Options, Stop, Submitter, calls};
use crate::project::{Action, LockedTicket, Project, TicketView};
use crate::proof::HandBackKind;
use crate::pull;
use crate::specs::readiness;
use crate::ticket::TicketId;

pub struct Submission {
    /// The answer of an agent that worked outside git tf.
    pub answer: Option<Verdict>,
    /// Land it in Testing rather than wait for a reviewer's approval.
    pub overrule: bool,
}

pub fn finish(
    project: &Project,
    mut options: Options,
    id: &TicketId,
    submission: Submission,
) -> Result<Stop> {
    project.actor.must_be_person("land a ticket")?;
    if submission.answer.is_none() {
        options.verifying.submitter = Submitter::Person;
    }
    let mut ticket = pipeline::lock(project, &options, id)?;
    if pipeline::already_landed(&ticket)? {
        return Ok(Stop::Already(Landing::of(&ticket)?));
    }
    pipeline::refuse_if_from_issue(&ticket)?;
    if pull::merged::close_if_merged(&mut ticket, &options)? {
        return Ok(Stop::Landed(Landing::of(&ticket)?));
    }
    pipeline::behind_guard(&mut ticket, Action::Finish, |ticket| {
        if !ticket.state.next.is_after_landing() {
            submit(ticket, &options, submission)?;
        }
        if ticket.target().is_pull_request() {
            return pull::finish(ticket, &options)?.ok_or_else(|| refusal(ticket).into());
        }
        pipeline::drive(ticket, &options, Goal::LandedAsItIs)?;
        if ticket.state.claim.is_some() {
            bail!(refusal(ticket));
        }
        Ok(Stop::Landed(Landing::of(ticket)?))
    })
}

fn submit(
    ticket: &mut LockedTicket,
    options: &Options,
    Submission { answer, overrule }: Submission,
) -> Result<()> {
    ticket.claim()?;
    pipeline::aim(ticket, options)?;
    ticket.project.tracker.refuse_if_taken(&ticket.id)?;
    ticket.settings.recipe()?;
    ticket.repo.check_identity()?;
    readiness::refuse_if_blocked(ticket, &ticket.in_tracker()?, |blocker| !blocker.is_escalation())?;
    if let Some(answer) = answer.as_ref().filter(|answer| answer.status != Status::Complete) {
        bail!(calls::agent_gave_up(ticket, answer)?);
    }
    pipeline::drive(ticket, options, Goal::Worktree)?;
    ticket.record(Event::Submitted { verdict: answer })?;
    if overrule {
        pipeline::drive(ticket, options, Goal::Collected)?;
        let tree = ticket.repo.tree_of(&ticket.tip()?)?;
        ticket.record(Event::Overruled { tree })?;
    }
    Ok(())
}

/// Why the work came back, for a command that does not hand it to the agent.
pub(super) fn refusal(view: &TicketView) -> Failure {
    let id = view.id.as_str();
    let mut failure = Failure::refused(format!("{id} has not landed"));
    if let Some(hand_back) = &view.state.hand_back {
        failure = Failure::refused(format!("{id} has not landed: {}", hand_back.summary))
            .details(hand_back.for_people());
        if hand_back.kind == HandBackKind::Red {
            failure = failure.hint("if the machine was at fault and not the code", ["finish", id, "--rerun"]);
        } else if hand_back.can_be_overruled() {
            failure = failure.hint("to land it all the same, in Testing", ["finish", id, "--overrule"]);
        }
    }
    failure
        .with(view.hint("to have the agent put it right", Action::Flow))
        .with(view.hint("once you have put it right yourself and committed", Action::Finish))
}
