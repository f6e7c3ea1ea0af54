//! The route of `flow`: from wherever a ticket is to trunk, alone or in a queue.

use anyhow::{Result, bail};

use super::draft;
use super::driver::{Driven, Supervisor, Unattended, drive_from};
use super::entry::{behind_guard, check_agent_can_start, prepare, put_in_progress_again};
use super::first_green;
use super::options::Options;
use super::train::{Rider, Train};
use crate::error::{Failure, Kind};
use crate::forge::Pull;
use crate::landing::trunk::present_commit;
use crate::ledger::{Trailers, VerifiedMerge};
use crate::lifecycle::{Goal, Step};
use crate::project::message::Message;
use crate::project::{Action, LockedTicket, TicketView};
use crate::proof::Deadline;
use crate::repo::Oid;
use crate::runs::Budget;
use crate::specs::readiness;
use crate::ticket::Ticket;

/// What a person is told about a ticket that has landed, or is about to.
pub struct Landing {
    pub ticket: Ticket,
    pub trunk: String,
    pub verified: Option<VerifiedMerge>,
    /// The commit that stands for it now, once it has landed.
    pub commit: Option<Oid>,
    pub dollars: Option<f64>,
}

impl Landing {
    pub fn of(view: &TicketView) -> Result<Self> {
        let ticket = view.in_tracker()?;
        let verified = view.state.evidence_for(&ticket).cloned();
        let commit = if ticket.state.has_landed() { present_commit(view)? } else { None };
        Ok(Self { ticket, trunk: view.target().name, verified, commit, dollars: view.state.dollars() })
    }
}

/// Where a route ended without failing.
pub enum Stop {
    Landed(Landing),
    /// It had landed, or been closed, before this command.
    Already(Landing),
    /// Verified, and waiting for `finish`.
    Held(Landing),
    /// Verified, and waiting for the merge of its pull request.
    Proposed(Landing, Pull),
    Paused,
}

/// Asked before each step from the first agent call to the landing. False pauses the ticket.
pub type Checkpoint<'a> = &'a mut dyn FnMut(&TicketView, Step) -> Result<bool>;

struct FlowSupervisor<'a, 'f> {
    budget: &'f Budget,
    checkpoint: Checkpoint<'f>,
    /// In a parallel queue.
    rider: Option<Rider<'a>>,
}

impl<'a> Supervisor<'a> for FlowSupervisor<'a, '_> {
    fn may_take(&mut self, ticket: &TicketView, step: Step) -> Result<bool> {
        if let Some(rider) =
            self.rider.as_mut().filter(|_| !matches!(step, Step::Land | Step::Close | Step::Deploy))
        {
            rider.leave();
        }
        if step.is_preparation() || step.is_after_landing() {
            return Ok(true);
        }
        if step == Step::Land && ticket.invocation.hold {
            return Ok(false);
        }
        if let Some(failure) = self.budget.out_of_time() {
            bail!(failure);
        }
        (self.checkpoint)(ticket, step)
    }

    fn verify(&mut self, ticket: &mut LockedTicket<'a>, options: &Options) -> Result<()> {
        match &mut self.rider {
            Some(rider) => rider.verify(ticket, options),
            None => Unattended.verify(ticket, options),
        }
    }

    fn wait_for_turn(&mut self, ticket: &mut LockedTicket<'a>, options: &Options) -> Result<bool> {
        self.rider.as_mut().map_or(Ok(true), |rider| rider.wait_for_turn(ticket, options))
    }
}

/// For a ticket that lands on a local branch.
pub fn take_to_trunk<'a>(
    ticket: &mut LockedTicket<'a>,
    options: &Options,
    train: Option<&'a Train>,
    checkpoint: Checkpoint,
) -> Result<Stop> {
    behind_guard(ticket, Action::Flow, |ticket| {
        let first = get_ready(ticket, options)?;
        // The line is for the local trunk.
        let train = train.filter(|_| ticket.target().name == ticket.settings.trunk);
        let mut supervisor =
            FlowSupervisor { budget: &options.agents.budget, checkpoint, rider: train.map(Rider::new) };
        let driven = drive_from(ticket, options, first, Goal::Landed, &mut supervisor).map_err(Failure::from);
        // Before the seat is given up, so that nothing lands after a deploy that failed.
        if let (Some(train), Err(why)) = (train, &driven)
            && why.is_general
            && why.kind != Kind::Limit
        {
            train.stop();
        }
        Ok(match driven? {
            Driven::AsFarAsAsked => Stop::Landed(Landing::of(ticket)?),
            Driven::Paused if ticket.invocation.hold && ticket.state.next == Step::Land => {
                Stop::Held(Landing::of(ticket)?)
            }
            Driven::Paused => Stop::Paused,
        })
    })
}

/// Checks what the ticket needs from here on, and returns the step to go on with.
pub fn get_ready(ticket: &mut LockedTicket, options: &Options) -> Result<Step> {
    match ticket.state.next {
        // Anything may have changed since an earlier command verified it. An unchanged tree costs nothing.
        Step::Verify | Step::Land => {
            ticket.settings.recipe()?;
            put_in_progress_again(ticket)?;
            return Ok(Step::Verify);
        }
        Step::Escalate | Step::Close | Step::Deploy | Step::Release => {}
        Step::Claim | Step::CheckOut | Step::Plan | Step::SetUp | Step::Implement | Step::Collect => {
            check_agent_can_start(ticket)?;
            if ticket.state.next == Step::Claim {
                readiness::check_ready(ticket, &ticket.in_tracker()?)?;
                // A hook that refuses git tf's commits is found before any agent is paid.
                let trailers = Trailers::new(&ticket.id, Vec::new());
                Message { trailers, ..Message::about_work(ticket, None)? }.compose(ticket)?;
                first_green::wait_for(ticket, options)?;
                draft::draft_if_missing(ticket, &options.agents)?;
            }
            prepare(ticket, options)?;
        }
    }
    Ok(ticket.state.next)
}

pub fn already_landed(view: &TicketView) -> Result<bool> {
    Ok(view.state.next == Step::Claim && view.in_tracker()?.state.has_landed())
}

/// How a verified ticket would land, such as " as done (2 files, +5 -1)". Empty for any other.
pub fn outlook(view: &TicketView) -> String {
    match &view.state.verified {
        Some(VerifiedMerge { evidence, .. }) => format!(" as {} ({})", evidence.earns(), evidence.size),
        None => String::new(),
    }
}
