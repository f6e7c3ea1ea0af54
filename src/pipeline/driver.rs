//! The one loop that takes a ticket's steps.

use anyhow::Result;

use super::calls::EndedCall;
use super::options::{Agents, Options};
use super::review::{self, AskReviewer};
use super::steps::{after_landing, collect, escalate, implement, land, prepare};
use super::{first_green, notes, verification};
use crate::lifecycle::{Goal, MOST_HAND_BACKS, Step};
use crate::process::interrupt;
use crate::project::{LockedTicket, TicketView};
use crate::proof::HandBackKind;
use crate::report::Report;
use crate::text;
use crate::workspace::relocation;

/// The ways in which a route can differ from the plain one.
pub trait Supervisor<'a> {
    /// Asked before each step but `Collect`. False pauses the ticket.
    fn may_take(&mut self, _ticket: &TicketView, _step: Step) -> Result<bool> {
        Ok(true)
    }

    fn call_implementer(&mut self, ticket: &mut LockedTicket, agents: &Agents) -> Result<EndedCall> {
        implement::implement(ticket, agents)
    }

    /// None leaves work that needs a review waiting for one.
    fn reviewer(&self) -> Option<AskReviewer> {
        Some(review::ask)
    }

    fn verify(&mut self, ticket: &mut LockedTicket<'a>, options: &Options) -> Result<()> {
        verification::verify_and_record(ticket, options.verifying, &options.agents, self.reviewer())
    }

    /// Asked just before a landing. False leaves the ticket to take its next step, whichever that now is.
    fn wait_for_turn(&mut self, _ticket: &mut LockedTicket<'a>, _options: &Options) -> Result<bool> {
        Ok(true)
    }
}

pub struct Unattended;

impl Supervisor<'_> for Unattended {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driven {
    AsFarAsAsked,
    Paused,
}

/// Takes the steps that the ticket's state calls for, as far as `goal`.
pub fn drive(ticket: &mut LockedTicket, options: &Options, goal: Goal) -> Result<()> {
    if let Some(first) = goal.step(ticket.state.next) {
        drive_from(ticket, options, first, goal, &mut Unattended)?;
    }
    Ok(())
}

/// Takes the step `first`, whatever the ticket's state calls for, and goes on from there as far as `goal`.
pub fn drive_from<'a>(
    ticket: &mut LockedTicket<'a>,
    options: &Options,
    first: Step,
    goal: Goal,
    supervisor: &mut dyn Supervisor<'a>,
) -> Result<Driven> {
    let mut step = first;
    let mut last_call = None;
    loop {
        if matches!(step, Step::Verify | Step::Land) && goal.heeds_notes() && notes::hold_if_unread(ticket)? {
            announce_hand_back(ticket);
            step = ticket.state.next;
        }
        if step == Step::Implement && goal == Goal::Landed {
            relocation::notice_lost_worktree(ticket)?;
            step = ticket.state.next;
        }
        // What an agent left is committed even when the run is stopping.
        if step != Step::Collect {
            interrupt::check()?;
            if !supervisor.may_take(ticket, step)? {
                return Ok(Driven::Paused);
            }
        }
        ticket.reporter.report(Report::Phase(step.into()));
        let was_unjudged = ticket.state.is_call_unjudged;
        let tries = ticket.state.attempts.len();
        let taken = take(ticket, options, step, goal, supervisor, &mut last_call);
        if was_unjudged && !ticket.state.is_call_unjudged {
            options.agents.extension.call_judged(ticket);
        }
        taken?;

        let is_handed_back = ticket.state.attempts.len() > tries || matches!(step, Step::Verify | Step::Land);
        if goal == Goal::Landed && ticket.state.next == Step::Implement && is_handed_back {
            announce_hand_back(ticket);
        }
        match goal.step(ticket.state.next) {
            Some(next) if step != Step::Release => step = next,
            _ => return Ok(Driven::AsFarAsAsked),
        }
    }
}

fn take<'a>(
    ticket: &mut LockedTicket<'a>,
    options: &Options,
    step: Step,
    goal: Goal,
    supervisor: &mut dyn Supervisor<'a>,
    last_call: &mut Option<EndedCall>,
) -> Result<()> {
    let Options { placement, decisions, verifying, agents, .. } = options;
    match step {
        Step::Claim => prepare::claim(ticket, placement, decisions, agents.extension),
        Step::CheckOut => prepare::check_out(ticket),
        Step::Plan => prepare::plan(ticket),
        Step::SetUp => prepare::set_up(ticket, verifying.repair),
        Step::Implement => {
            first_green::wait_for(ticket, options)?;
            *last_call = Some(supervisor.call_implementer(ticket, agents)?);
            Ok(())
        }
        Step::Collect => collect::collect(ticket, agents, last_call.take()),
        Step::Verify => supervisor.verify(ticket, options),
        Step::Escalate => escalate::escalate(ticket),
        Step::Land if !supervisor.wait_for_turn(ticket, options)? => Ok(()),
        Step::Land => land::land(ticket, goal, *verifying, agents),
        Step::Close => after_landing::close(ticket),
        Step::Deploy => after_landing::deploy(ticket),
        Step::Release => after_landing::release(ticket),
    }
}

fn announce_hand_back(view: &TicketView) {
    let Some(hand_back) = &view.state.hand_back else { return };
    if hand_back.kind == HandBackKind::Note {
        return view.reporter.done("There is a new note, so the agent gets another turn first");
    }
    let number = view.state.attempts.len().max(1);
    let mut message = format!("Handing back ({number} of {MOST_HAND_BACKS}): {}", hand_back.summary);
    for line in text::last_lines(&hand_back.evidence.join("\n"), 8) {
        message += &format!("\n    {line}");
    }
    view.reporter.done(message);
}
