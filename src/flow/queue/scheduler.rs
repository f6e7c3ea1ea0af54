//! When each ticket of a queue starts, takes its next step and lands, and when the run stops.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::thread::Scope;
use std::time::Duration;

use anyhow::Result;

use super::console::{Console, News, Wish};
use super::overlap::{named_files, overlap};
use super::selection::Selection;
use super::worker::{End, Job, Leave, Message, Wire};
use crate::error::{Failure, Kind};
use crate::flow::Project;
use crate::flow::machine::Step;
use crate::flow::shift::{Route, Shift};
use crate::process::interrupt;
use crate::ticket::{Ticket, TicketId};

const TICK: Duration = Duration::from_millis(100);
/// Bounded, so that a flood of news slows its source.
const MOST_UNREAD: usize = 256;
const FAILURES_ALIKE: usize = 3;
/// To implement and to review.
const CALLS_A_TICKET: u32 = 2;

struct Active {
    title: String,
    files: Vec<String>,
    /// It is verified, so its place is free for the next ticket.
    is_verified: bool,
}

struct Waiter {
    id: TicketId,
    step: Step,
    outlook: String,
    answer: Sender<Leave>,
}

pub struct Scheduler<'s, 'e> {
    scope: &'s Scope<'s, 'e>,
    project: &'s Project<'s>,
    shift: &'s Shift,
    selection: &'s mut Selection,
    console: &'s mut dyn Console,
    sender: SyncSender<(Option<TicketId>, Message)>,
    /// None when a ticket has ended since the tracker was last asked.
    candidates: Option<Vec<Ticket>>,
    files: HashMap<TicketId, Vec<String>>,
    active: HashMap<TicketId, Active>,
    is_sweeping: bool,
    waiting: VecDeque<Waiter>,
    /// The ticket whose turn it is to land and deploy.
    landing: Option<TicketId>,
    /// None until the consolidated checkpoint is answered.
    may_land: Option<bool>,
    halt: Option<Failure>,
    /// Since the last landing, with all that tells one ticket's from another's taken out.
    errors: Vec<String>,
    kinds: Vec<Kind>,
}

impl Scheduler<'_, '_> {
    /// Returns why the run stopped early, if it did, and the kinds of failure that its tickets met.
    pub fn run(
        project: &Project,
        shift: &Shift,
        selection: &mut Selection,
        console: &mut dyn Console,
    ) -> Result<(Option<Failure>, Vec<Kind>)> {
        std::thread::scope(|scope| {
            let (sender, messages) = mpsc::sync_channel(MOST_UNREAD);
            // A loop is for walking away from, so it never stops to ask.
            let asks = console.asks() && shift.jobs > 1 && shift.route != Route::Loop;
            let mut scheduler = Scheduler {
                scope,
                project,
                shift,
                selection,
                console,
                sender,
                candidates: None,
                files: HashMap::new(),
                active: HashMap::new(),
                is_sweeping: !shift.options.is_alone,
                waiting: VecDeque::new(),
                landing: None,
                may_land: (!asks).then_some(true),
                halt: None,
                errors: Vec::new(),
                kinds: Vec::new(),
            };
            if scheduler.is_sweeping {
                scheduler.spawn(None);
            }
            loop {
                let is_over = scheduler.advance().unwrap_or_else(|error| {
                    scheduler.halt.get_or_insert(error.into());
                    scheduler.waiting.clear();
                    scheduler.is_idle()
                });
                if is_over {
                    return Ok((scheduler.halt, scheduler.kinds));
                }
                let first = messages.recv_timeout(TICK).ok();
                for (id, message) in first.into_iter().chain(messages.try_iter().take(MOST_UNREAD)) {
                    if let Err(error) = scheduler.hear(id, message) {
                        scheduler.halt.get_or_insert(error.into());
                    }
                }
            }
        })
    }

    fn is_idle(&self) -> bool {
        self.active.is_empty() && !self.is_sweeping
    }

    fn spawn(&self, ticket: Option<TicketId>) {
        let wire = Wire::new(ticket, self.sender.clone());
        let is_named = wire.ticket.as_ref().is_some_and(|id| self.selection.is_named(id));
        let job = Job { shift: self.shift.number, options: self.shift.options.clone(), is_named };
        self.scope.spawn(move || wire.work(job));
    }

    /// Lets everything go on that may. Returns whether the run is over.
    fn advance(&mut self) -> Result<bool> {
        let wish = self.console.poll(&self.shift.budget)?;
        if wish == Wish::Quit {
            interrupt::request();
        }
        if interrupt::requested() {
            self.halt = Some(Failure::interrupted());
        }
        if wish == Wish::Pause && self.halt.is_none() {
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
            let leave = match (waiter.step, self.may_land) {
                _ if self.is_stopped() => Leave::Stop,
                (Step::Land, Some(false)) => Leave::Hold,
                (Step::Land, Some(true)) if self.landing.is_none() => {
                    self.landing = Some(waiter.id.clone());
                    Leave::GoOn
                }
                (Step::Land, _) => {
                    self.waiting.push_back(waiter);
                    continue;
                }
                _ => Leave::GoOn,
            };
            let _ = waiter.answer.send(leave);
        }
        Ok(self.is_idle())
    }

    /// At a limit, work that is paid for still lands.
    fn is_stopped(&self) -> bool {
        self.halt.as_ref().is_some_and(|why| why.kind != Kind::Limit)
    }

    fn has_room(&self) -> bool {
        let (jobs, budget) = (self.shift.jobs, &self.shift.budget);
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
        let candidates = match (self.candidates.take(), &self.shift.route) {
            (None, Route::Ticket(id)) if self.selection.tried.is_empty() => {
                vec![self.project.tracker.get(id)?]
            }
            (None, _) => self.selection.next(self.project)?,
            (Some(candidates), _) => candidates,
        };
        let mut left = Vec::new();
        for ticket in candidates {
            if !self.has_room() || self.halt.is_some() {
                left.push(ticket);
                continue;
            }
            let needs_agent = || {
                self.project
                    .progress(&ticket.id)
                    .map(|progress| progress.next.is_preparation() || progress.next == Step::Implement)
            };
            if let Some(limit) = self.shift.budget.refusal()
                && needs_agent()?
            {
                self.halt = Some(limit);
                continue;
            }
            if !self.files.contains_key(&ticket.id) && self.shift.jobs > 1 {
                self.files
                    .insert(ticket.id.clone(), named_files(self.project, &ticket, &self.shift.options)?);
            }
            let files = self.files.get(&ticket.id).cloned().unwrap_or_default();
            if self.active.values().any(|active| overlap(&active.files, &files)) {
                left.push(ticket);
                continue;
            }
            self.selection.tried.insert(ticket.id.clone());
            self.active.insert(ticket.id.clone(), Active { title: ticket.title, files, is_verified: false });
            self.spawn(Some(ticket.id));
        }
        self.candidates = Some(left);
        Ok(())
    }

    fn hear(&mut self, id: Option<TicketId>, message: Message) -> Result<()> {
        if !matches!(message, Message::News(_)) {
            self.landing.take_if(|landing| Some(&*landing) == id.as_ref());
        }
        let news = match (message, &id) {
            (Message::News(news), _) => news,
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
                News::Phase { phase: "verified".into() }
            }
            (Message::Ended(end), _) => {
                self.is_sweeping &= id.is_some();
                id.iter().for_each(|id| drop(self.active.remove(id)));
                self.candidates = None;
                let Some(news) = self.ended(id.as_ref(), end) else { return Ok(()) };
                news
            }
        };
        self.console.tell(id.as_ref(), news)
    }

    fn ended(&mut self, id: Option<&TicketId>, end: End) -> Option<News> {
        Some(match end {
            End::Swept => return None,
            End::Split => {
                self.selection.forget_parents();
                News::Left { why: "its sub-items take its place".into() }
            }
            End::Landed { state, merge } => {
                self.errors.clear();
                News::Landed { state, merge }
            }
            End::Held => News::Held,
            End::Left(why) => News::Left { why },
            End::Failed(why) if why.cuts_run_short() => {
                let left = News::Left { why: why.message.clone() };
                self.halt.get_or_insert(why);
                left
            }
            End::Failed(why) => self.parked(id, why.kind == Kind::Error, why),
            End::Mute(why) => self.parked(id, true, why),
        })
    }

    /// `may_recur` if the cause may well lie outside the ticket.
    fn parked(&mut self, id: Option<&TicketId>, may_recur: bool, why: Failure) -> News {
        self.kinds.push(why.kind);
        let is_disk_full = why.kind == Kind::Error
            && ["No space left on device", "disk is full"].iter().any(|words| why.message.contains(words));
        let mut general = (why.is_general || is_disk_full).then(|| why.clone());
        if may_recur {
            let is_particular = |word: &&str| {
                word.contains('/')
                    || id.is_some_and(|id| word.contains(id.as_str()))
                    || word.contains(|c: char| c.is_ascii_digit())
            };
            let gist =
                why.message.split(' ').filter(|word| !is_particular(word)).collect::<Vec<_>>().join(" ");
            self.errors.push(gist.clone());
            if self.errors.iter().filter(|earlier| **earlier == gist).count() >= FAILURES_ALIKE {
                general = Some(Failure {
                    message: format!("{FAILURES_ALIKE} tickets failed alike: {}", why.message),
                    ..why.clone()
                });
            }
        }
        if !self.is_stopped() && general.is_some() {
            self.halt = general;
        }
        News::Parked { why }
    }
}
