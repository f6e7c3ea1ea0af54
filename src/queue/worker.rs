//! One job of a queue, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError, Sender, SyncSender};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::events::{QueueEvent, Relay};
use super::selection::{may_carry_on, stopped_at, stopped_before_its_turn};
use crate::error::{Failure, Kind};
use crate::lifecycle::{Event, Step};
use crate::pipeline::{self, Options, Stop, Train};
use crate::process::interrupt;
use crate::project::{LockedTicket, Project, TicketLock, TicketView};
use crate::proof::HandBackKind;
use crate::pull;
use crate::runs::notify;
use crate::specs::split::split;
use crate::ticket::{State, TicketId};

/// The sweep may use one call in this many.
const SWEEPS_SHARE: u32 = 5;
/// How often a ticket that waits for the scheduler looks whether it is to stop.
const POLL: Duration = Duration::from_millis(100);

/// Closes the Testing tickets that can now be proven, of one epic or of all, within that many agent calls, and returns them.
pub type Sweep = fn(&Project, &Options, Option<&TicketId>, u32) -> Result<Vec<TicketId>>;

pub enum Job {
    Sweep {
        sweep: Sweep,
        epic: Option<TicketId>,
    },
    Ticket {
        id: TicketId,
        /// When the user typed its id, if they did.
        named_at: Option<Timestamp>,
    },
}

/// From a worker to the scheduler.
pub enum Message {
    Event(QueueEvent),
    /// The ticket waits before this step until it is told whether to take it.
    Checkpoint {
        step: Step,
        outlook: String,
        answer: Sender<Permit>,
    },
    Ended(End),
}

/// The scheduler's answer at a checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permit {
    GoOn,
    /// The run is stopping; the next one carries on.
    Stop,
    /// A person said no to the landing.
    Hold,
}

pub enum End {
    /// Without failing. The event says how.
    Stopped(QueueEvent),
    /// Its sub-items have taken its place.
    Split,
    Failed {
        why: Failure,
        /// The step that failed, if the cause may well lie outside the ticket.
        suspect_step: Option<Step>,
    },
    Swept,
}

/// A worker's line to the scheduler.
pub struct WorkerLink {
    /// None for the sweep.
    ticket: Option<TicketId>,
    sender: SyncSender<(Option<TicketId>, Message)>,
}

impl WorkerLink {
    pub fn new(job: &Job, sender: SyncSender<(Option<TicketId>, Message)>) -> Self {
        let ticket = match job {
            Job::Sweep { .. } => None,
            Job::Ticket { id, .. } => Some(id.clone()),
        };
        Self { ticket, sender }
    }

    fn send(&self, message: Message) {
        // With the scheduler gone, the next checkpoint says no.
        let _ = self.sender.send((self.ticket.clone(), message));
    }

    /// Does the job as part of the run with that number, and tells the scheduler how it ended, even after a panic.
    pub fn work(&self, job: Job, run: i64, options: &Options, train: Option<&Train>) {
        let work = || -> Result<End> {
            let relay = Relay::to(|event| self.send(Message::Event(event)));
            let project = Project::open(&relay)?;
            project.store.join_run(run);
            match &job {
                Job::Ticket { id, named_at } => {
                    let end = self.take(&project, options, train, id, *named_at)?;
                    notify::if_waiting(&project, &options.settings, id);
                    Ok(end)
                }
                Job::Sweep { sweep, epic } => run_sweep(&project, options, *sweep, epic.as_ref()),
            }
        };
        let end = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(end)) => end,
            Ok(Err(error)) => failed_at(Step::Claim, error.into()),
            Err(_) => failed_at(Step::Claim, Failure::error("git tf has a bug, and panicked").general()),
        };
        self.send(Message::Ended(end));
    }

    fn take(
        &self,
        project: &Project,
        options: &Options,
        train: Option<&Train>,
        id: &TicketId,
        named_at: Option<Timestamp>,
    ) -> Result<End> {
        let (hold, is_named) = (options.invocation.hold, named_at.is_some());
        let mut ticket = match pipeline::try_lock(project, options, id)? {
            TicketLock::Acquired(ticket) => ticket,
            TicketLock::HeldBy(pid) => return Ok(left(format!("another git tf (process {pid}) has it"))),
        };
        // A ticket that a person has stopped waits until they name it in a run that begins after that.
        if let Some(stopped) = stopped_at(&project.store.journal(id)?)
            && named_at.is_none_or(|named| named < stopped)
        {
            return park(&mut ticket, stopped_before_its_turn(id), is_named);
        }
        // Another run may have had it since it was chosen.
        let in_tracker = ticket.in_tracker()?;
        let is_free = in_tracker.state == State::Backlog && project.tracker.blockers(&in_tracker)?.is_empty();
        if !is_free && !may_carry_on(project, id, is_named, hold)? {
            return Ok(left("it was taken or changed meanwhile".into()));
        }
        self.send(Message::Event(QueueEvent::Started { title: in_tracker.title }));
        ticket.record(Event::Enlisted { hold })?;

        let stop = match split(&ticket, &options.decisions) {
            Ok(true) => return Ok(End::Split),
            Ok(false) => pull::take(&mut ticket, options, train, &mut |view, step| self.ask(view, step)),
            Err(error) => Err(error),
        };
        match stop {
            Ok(Stop::Paused) if ticket.state.next == Step::Land => Ok(End::Stopped(QueueEvent::Held)),
            Ok(stop) => Ok(End::Stopped(QueueEvent::of_stop(&stop))),
            Err(error) => {
                let why = Failure::from(error);
                let stopped = if why.kind == Kind::Interrupted { ticket.notice_stop()? } else { None };
                park(&mut ticket, stopped.unwrap_or(why), is_named)
            }
        }
    }

    /// Waits for the scheduler's word on `step`.
    fn ask(&self, view: &TicketView, step: Step) -> Result<bool> {
        let (answer, answered) = mpsc::channel();
        self.send(Message::Checkpoint { step, outlook: pipeline::outlook(view), answer });
        let permit = loop {
            match answered.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => interrupt::check()?,
                answer => break answer.unwrap_or(Permit::Stop),
            }
        };
        if permit == Permit::Hold {
            view.project.store.append(&view.id, &Event::Enlisted { hold: true })?;
        }
        Ok(permit == Permit::GoOn)
    }
}

fn run_sweep(project: &Project, options: &Options, sweep: Sweep, epic: Option<&TicketId>) -> Result<End> {
    match sweep(project, options, epic, options.agents.budget.most_calls / SWEEPS_SHARE)
        .map_err(Failure::from)
    {
        Ok(closed) => {
            for id in closed {
                project.reporter.done(format!("{id} is done: its criteria can now be shown"));
            }
        }
        // A person has stopped the ticket that was being swept.
        Err(why) if why.kind == Kind::Interrupted && !interrupt::requested() => {}
        Err(why) if why.is_general || why.cuts_run_short() => {
            return Ok(End::Failed { why, suspect_step: None });
        }
        Err(why) => project.reporter.warn(format!("the sweep was cut short: {}", why.message)),
    }
    Ok(End::Swept)
}

/// Leaves a ticket that failed for a person.
fn park(ticket: &mut LockedTicket, why: Failure, is_named: bool) -> Result<End> {
    let step = ticket.state.next;
    let is_refused = why.kind == Kind::Refused;
    if is_refused && step == Step::Claim && !is_named && ticket.in_tracker()?.state == State::InProgress {
        // Another clone claimed it first.
        return Ok(left(why.message));
    }
    if !why.cuts_run_short() {
        // On a full disk this fails too, and the first failure is the one to report.
        let _ = ticket.record(Event::Parked { why: why.clone() });
    }
    // An escalation because the agent never answered is seldom the ticket's fault.
    let was_mute = ticket.state.hand_back.as_ref().is_some_and(|last| last.kind == HandBackKind::NoAnswer);
    if is_refused && was_mute && ticket.in_tracker()?.state == State::Backlog {
        return Ok(End::Failed { why, suspect_step: Some(Step::Escalate) });
    }
    Ok(failed_at(step, why))
}

fn failed_at(step: Step, why: Failure) -> End {
    End::Failed { suspect_step: (why.kind == Kind::Error).then_some(step), why }
}

fn left(why: String) -> End {
    End::Stopped(QueueEvent::Left { why })
}
