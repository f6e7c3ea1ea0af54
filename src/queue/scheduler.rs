//! When each ticket of a queue starts, takes its next step and lands, and when the run stops.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::thread::Scope;
use std::time::Duration;

use anyhow::Result;

use super::events::{Console, Control, QueueEvent};
use super::overlap::{named_files, overlap};
use super::selection::Selection;
use super::worker::{End, Job, Message, Permit, Sweep, WorkerLink};
use crate::error::{Failure, Kind};
use crate::lifecycle::Step;
use crate::pipeline::{Options, Train};
use crate::process::interrupt;
use crate::project::{Invocation, Project, TicketView, request_stop};
use crate::runs::{Route, Run};
use crate::ticket::{Ticket, TicketId};

const TICK: Duration = Duration::from_millis(100);
/// Bounded, so that a flood of event slows its source.
const MOST_UNREAD: usize = 256;
/// This many errors at the same step, with no landing between them, stop the run.
const FAILURES_ALIKE: usize = 3;
/// To implement and to review.
const CALLS_A_TICKET: u32 = 2;

struct Active {
    title: String,
    files: Vec<String>,
    /// It is verified or in the line, so that the next ticket's agent may start.
    is_verified: bool,
    /// In the merge train, from 1.
    place: Option<usize>,
}

struct Waiter {
    id: TicketId,
    step: Step,
    outlook: String,
    answer: Sender<Permit>,
}

pub struct Scheduler<'s, 'e> {
    scope: &'s Scope<'s, 'e>,
    project: &'s Project<'s>,
    run: &'s Run,
    options: &'e Options,
    selection: &'s mut Selection,
    console: &'s mut dyn Console,
    sender: SyncSender<(Option<TicketId>, Message)>,
    /// None when a ticket has ended since the tracker was last asked.
    candidates: Option<Vec<Ticket>>,
    files: HashMap<TicketId, Vec<String>>,
    active: HashMap<TicketId, Active>,
    is_sweeping: bool,
    waiting: VecDeque<Waiter>,
    /// None if the queue takes one ticket at a time.
    train: Option<&'e Train>,
    /// None until the consolidated checkpoint is answered.
    may_land: Option<bool>,
    halt: Option<Failure>,
    /// The step at which each ticket since the last landing met an error.
    errors: Vec<Step>,
    kinds: Vec<Kind>,
}

impl Scheduler<'_, '_> {
    /// Returns why the run stopped early, if it did, and the kinds of failure that its tickets met.
    pub fn run(
        project: &Project,
        run: &Run,
        options: &Options,
        sweep: Sweep,
        selection: &mut Selection,
        console: &mut dyn Console,
    ) -> Result<(Option<Failure>, Vec<Kind>)> {
        let is_parallel = run.plan.jobs > 1 && !run.plan.hold;
        let train =
            is_parallel.then(|| Train::new(&project.repo, &options.settings, run.plan.jobs)).transpose()?;
        std::thread::scope(|scope| {
            let (sender, messages) = mpsc::sync_channel(MOST_UNREAD);
            // A loop is for walking away from, so it never stops to ask.
            let asks = console.asks() && run.plan.jobs > 1 && run.route != Route::Loop;
            let mut scheduler = Scheduler {
                scope,
                project,
                run,
                options,
                selection,
                console,
                sender,
                candidates: None,
                files: HashMap::new(),
                active: HashMap::new(),
                is_sweeping: true,
                waiting: VecDeque::new(),
                train: train.as_ref(),
                may_land: (!asks).then_some(true),
                halt: None,
                errors: Vec::new(),
                kinds: Vec::new(),
            };
            let epic = if let Route::Epic(id) = &run.route { Some(id.clone()) } else { None };
            scheduler.spawn(Job::Sweep { sweep, epic });
            loop {
                let is_over = scheduler.advance().unwrap_or_else(|error| {
                    scheduler.halt.get_or_insert(error.into());
                    scheduler.waiting.clear();
                    scheduler.train.iter().for_each(|train| train.stop());
                    scheduler.is_idle()
                });
                if is_over {
                    return Ok((scheduler.halt, scheduler.kinds));
                }
                let first = messages.recv_timeout(TICK).ok();
                for (id, message) in first.into_iter().chain(messages.try_iter().take(MOST_UNREAD)) {
                    if let Err(error) = scheduler.receive(id, message) {
                        scheduler.halt.get_or_insert(error.into());
                    }
                }
            }
        })
    }

    fn is_idle(&self) -> bool {
        self.active.is_empty() && !self.is_sweeping
    }

    fn spawn(&self, job: Job) {
        let link = WorkerLink::new(&job, self.sender.clone());
        let (run, options, train) = (self.run.number, self.options, self.train);
        self.scope.spawn(move || link.work(job, run, options, train));
    }

    /// Opens or stops the train, and tells of each ticket whose place in it has changed.
    fn follow_train(&mut self) -> Result<()> {
        let Some(train) = self.train else { return Ok(()) };
        if self.is_stopped() {
            train.stop();
        } else if self.may_land == Some(true) {
            train.open();
        }
        let line = train.places(&self.project.repo)?;
        for (id, active) in &mut self.active {
            let place = line.iter().position(|other| other == id).map(|index| index + 1);
            if place != active.place {
                active.place = place;
                active.is_verified |= place.is_some();
                self.console.tell(Some(id), QueueEvent::Place { place })?;
            }
        }
        Ok(())
    }

    /// Lets everything go on that may. Returns whether the run is over.
    fn advance(&mut self) -> Result<bool> {
        let control = self.console.poll(&self.run.budget)?;
        if control == Control::Quit {
            interrupt::request();
        }
        if let Some(id) = self.console.take_stop().filter(|id| self.active.contains_key(id)) {
            request_stop(&self.project.store, &id)?;
        }
        if interrupt::requested() {
            self.halt = Some(Failure::interrupted());
        }
        self.follow_train()?;
        if control == Control::Pause && self.halt.is_none() {
            return Ok(false);
        }
        if self.halt.is_none() && !self.is_sweeping && self.may_land != Some(false) {
            self.start_tickets()?;
        }
        let is_all_verified = self.waiting.len() == self.active.len()
            && self.waiting.iter().all(|waiter| waiter.step == Step::Land);
        if self.may_land.is_none() && is_all_verified && !self.waiting.is_empty() && !self.is_stopped() {
            let line = |waiter: &Waiter| {
                format!("{}{}: {}", waiter.id, waiter.outlook, self.active[&waiter.id].title)
            };
            self.may_land = Some(self.console.may_land(&self.waiting.iter().map(line).collect::<Vec<_>>())?);
        }
        for waiter in std::mem::take(&mut self.waiting) {
            let permit = match (waiter.step, self.may_land) {
                _ if self.is_stopped() => Permit::Stop,
                (Step::Land, Some(false)) => Permit::Hold,
                (Step::Land, None) => {
                    self.waiting.push_back(waiter);
                    continue;
                }
                _ => Permit::GoOn,
            };
            let _ = waiter.answer.send(permit);
        }
        Ok(self.is_idle())
    }

    /// At a limit, work that is paid for still lands.
    fn is_stopped(&self) -> bool {
        self.halt.as_ref().is_some_and(|why| why.kind != Kind::Limit)
    }

    fn has_room(&self) -> bool {
        let jobs = self.run.plan.jobs;
        let budget = &self.run.budget;
        let working = self.active.values().filter(|active| !active.is_verified).count();
        // Far ahead of the landings, agents would work on a trunk that is out of date.
        let most_active = match self.may_land {
            _ if jobs == 1 => 1,
            None => usize::MAX,
            Some(_) => jobs * 2,
        };
        let calls_wanted = budget.spend().calls + CALLS_A_TICKET * (working as u32 + 1);
        working < jobs
            && self.active.len() < most_active
            && (working == 0 || calls_wanted <= budget.most_calls)
    }

    fn start_tickets(&mut self) -> Result<()> {
        if !self.has_room() {
            return Ok(());
        }
        let candidates = match self.candidates.take() {
            Some(candidates) => candidates,
            None => self.selection.next(self.project)?,
        };
        let mut left = Vec::new();
        for ticket in candidates {
            if !self.has_room() || self.halt.is_some() {
                left.push(ticket);
                continue;
            }
            let needs_agent = || {
                self.project
                    .state(&ticket.id)
                    .map(|state| state.next.is_preparation() || state.next == Step::Implement)
            };
            if let Some(limit) = self.run.budget.refusal()
                && needs_agent()?
            {
                self.halt = Some(limit);
                continue;
            }
            if !self.files.contains_key(&ticket.id) && self.run.plan.jobs > 1 {
                let view = TicketView::read(
                    self.project,
                    &self.options.settings,
                    &ticket.id,
                    Invocation::default(),
                )?;
                self.files.insert(ticket.id.clone(), named_files(&view, &ticket));
            }
            let files = self.files.get(&ticket.id).cloned().unwrap_or_default();
            if self.active.values().any(|active| overlap(&active.files, &files)) {
                left.push(ticket);
                continue;
            }
            self.selection.tried.insert(ticket.id.clone());
            self.active.insert(
                ticket.id.clone(),
                Active { title: ticket.title, files, is_verified: false, place: None },
            );
            let named_at = self.selection.is_named(&ticket.id).then_some(self.selection.run_began_at);
            self.spawn(Job::Ticket { id: ticket.id, named_at });
        }
        self.candidates = Some(left);
        Ok(())
    }

    fn receive(&mut self, id: Option<TicketId>, message: Message) -> Result<()> {
        let event = match (message, &id) {
            (Message::Event(event), _) => event,
            (Message::Checkpoint { step, outlook, answer }, id) => {
                let Some((id, active)) =
                    id.as_ref().and_then(|id| Some((id.clone(), self.active.get_mut(id)?)))
                else {
                    return Ok(());
                };
                active.is_verified = step == Step::Land;
                self.waiting.push_back(Waiter { id, step, outlook, answer });
                if step != Step::Land {
                    return Ok(());
                }
                QueueEvent::Phase { phase: "verified".into() }
            }
            (Message::Ended(end), id) => {
                self.is_sweeping &= id.is_some();
                if let Some(id) = id {
                    self.active.remove(id);
                    self.waiting.retain(|waiter| waiter.id != *id);
                }
                self.candidates = None;
                let Some(event) = self.ended(end) else { return Ok(()) };
                event
            }
        };
        self.console.tell(id.as_ref(), event)
    }

    fn ended(&mut self, end: End) -> Option<QueueEvent> {
        match end {
            End::Swept => None,
            End::Split => {
                self.selection.forget_parents();
                Some(QueueEvent::Left { why: "its sub-items take its place".into() })
            }
            End::Stopped(event) => {
                if matches!(event, QueueEvent::Landed { .. }) {
                    self.errors.clear();
                }
                Some(event)
            }
            End::Failed { why, suspect_step } => {
                if why.cuts_run_short() {
                    self.halt.get_or_insert(why.clone());
                } else {
                    self.kinds.push(why.kind);
                    self.halt_if_general(&why, suspect_step);
                }
                Some(QueueEvent::of_failure(why))
            }
        }
    }

    /// Stops the run if the failure would meet every other ticket too.
    fn halt_if_general(&mut self, why: &Failure, suspect_step: Option<Step>) {
        if self.is_stopped() {
            return;
        }
        self.errors.extend(suspect_step);
        if self.errors.iter().filter(|step| Some(**step) == suspect_step).count() >= FAILURES_ALIKE {
            let message = format!("{FAILURES_ALIKE} tickets failed alike: {}", why.message);
            self.halt = Some(Failure { message, ..why.clone() });
        } else if why.is_general {
            self.halt = Some(why.clone());
        }
    }
}
