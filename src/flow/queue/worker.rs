//! One ticket of a queue, on a thread of its own.

use std::cell::Cell;
use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::console::News;
use super::selection::may_carry_on;
use crate::error::{Failure, Kind};
use crate::flow::event::Event;
use crate::flow::fault::FaultKind;
use crate::flow::machine::Step;
use crate::flow::routes::{self, Stop};
use crate::flow::run::Run;
use crate::flow::sweep::{self, Finding};
use crate::flow::{Options, Project};
use crate::report::{Report, Reporter};
use crate::text;
use crate::ticket::{State, TicketId};

/// The transcript has the rest.
const MOST_LINES_A_SECOND: u32 = 40;
/// The sweep may use one call in this many.
const SWEEPS_SHARE: u32 = 5;
const LONGEST_LINE: usize = 500;

pub enum Message {
    News(News),
    /// The ticket waits before this step until it is told whether to take it.
    Checkpoint {
        step: Step,
        outlook: String,
        answer: Sender<Leave>,
    },
    Ended(End),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leave {
    GoOn,
    /// The run is stopping; the next one carries on.
    Stop,
    /// A person said no to the landing.
    Hold,
}

pub enum End {
    Landed {
        state: State,
        merge: Option<String>,
    },
    Held,
    /// Its sub-items have taken its place.
    Split,
    Left(String),
    Failed(Failure),
    /// Escalated because the agent never answered, which is seldom the ticket's fault.
    Mute(Failure),
    Swept,
}

/// A thread's line to the scheduler. With no ticket, it is the sweep's.
pub struct Wire {
    pub ticket: Option<TicketId>,
    sender: SyncSender<(Option<TicketId>, Message)>,
    burst: Cell<(Instant, u32)>,
}

pub struct Job {
    pub shift: i64,
    pub options: Options,
    pub is_named: bool,
}

impl Wire {
    pub fn new(ticket: Option<TicketId>, sender: SyncSender<(Option<TicketId>, Message)>) -> Self {
        Self { ticket, sender, burst: Cell::new((Instant::now(), 0)) }
    }

    fn send(&self, message: Message) {
        // With the scheduler gone, the next checkpoint says no.
        let _ = self.sender.send((self.ticket.clone(), message));
    }

    /// Does the job, and tells the scheduler how it ended, even after a panic.
    pub fn work(&self, job: Job) {
        let work = || -> Result<End> {
            let project = Project::open(self)?;
            project.store.join_shift(job.shift);
            match &self.ticket {
                Some(id) => self.take(&project, id, &job),
                None => self.sweep(&project, &job),
            }
        };
        let end = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
            Ok(end) => end.unwrap_or_else(|error| End::Failed(error.into())),
            Err(_) => End::Failed(Failure::error("git tf has a bug, and panicked").general()),
        };
        self.send(Message::Ended(end));
    }

    fn sweep(&self, project: &Project, job: &Job) -> Result<End> {
        let most_calls = job.options.budget.as_ref().map_or(0, |budget| budget.most_calls / SWEEPS_SHARE);
        let swept = match sweep::sweep(project, most_calls, &job.options).map_err(Failure::from) {
            Ok(swept) => swept,
            Err(why) if why.is_general || why.cuts_run_short() => {
                return Ok(End::Failed(why));
            }
            Err(why) => {
                project.reporter.warn(format!("the sweep was cut short: {}", why.message));
                Vec::new()
            }
        };
        for swept in swept {
            if matches!(swept.result, Finding::Closed) {
                project.reporter.done(format!("{} is done: its criteria can now be shown", swept.id));
            }
        }
        Ok(End::Swept)
    }

    fn take(&self, project: &Project, id: &TicketId, job: &Job) -> Result<End> {
        let mut run = match Run::try_begin(project, id, job.options.clone())? {
            Ok(run) => run,
            Err(pid) => return Ok(End::Left(format!("another git tf (process {pid}) has it"))),
        };
        // Another run may have had it since it was chosen.
        let ticket = run.ticket()?;
        let is_free = ticket.state == State::Backlog && project.tracker.blockers(&ticket)?.is_empty();
        if !is_free && !may_carry_on(project, id, job.is_named, job.options.hold)? && !job.options.is_alone {
            return Ok(End::Left("it was taken or changed meanwhile".into()));
        }
        self.send(Message::News(News::Started { title: ticket.title }));
        run.record(Event::Enlisted { hold: job.options.hold })?;
        let mut checkpoint = |run: &Run, step| {
            let (answer, answered) = mpsc::channel();
            self.send(Message::Checkpoint { step, outlook: run.outlook(), answer });
            let leave = answered.recv().unwrap_or(Leave::Stop);
            if leave == Leave::Hold {
                project.store.append(id, &Event::Enlisted { hold: true })?;
            }
            Ok(leave == Leave::GoOn)
        };
        let stop = run
            .split()
            .and_then(|is_epic| (!is_epic).then(|| routes::drive(&mut run, &mut checkpoint)).transpose());
        Ok(match stop {
            Ok(None) => End::Split,
            Ok(Some(Stop::Landed(landing) | Stop::Already(landing))) => End::Landed {
                state: landing.ticket.state,
                merge: landing.green.map(|green| green.candidate.merge.to_string()),
            },
            Ok(Some(Stop::Held(_))) => End::Held,
            Ok(Some(Stop::Paused)) if run.next() == Step::Land => End::Held,
            Ok(Some(Stop::Paused)) => End::Left("the run stopped first".into()),
            Err(error) => {
                let why = Failure::from(error);
                if run.next() == Step::Claim
                    && why.kind == Kind::Refused
                    && run.ticket()?.state == State::InProgress
                    && !job.is_named
                {
                    return Ok(End::Left(why.message));
                } else if !why.cuts_run_short() {
                    // On a full disk this fails too, and the first failure is the one to report.
                    let _ = run.record(Event::Parked { why: why.clone() });
                }
                let is_mute =
                    run.progress.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::NoAnswer);
                if is_mute && why.kind == Kind::Refused && run.ticket()?.state == State::Backlog {
                    End::Mute(why)
                } else {
                    End::Failed(why)
                }
            }
        })
    }
}

impl Reporter for Wire {
    fn report(&self, report: Report<'_>) {
        let news = match report {
            Report::Done(text) => News::Message { text: text.into() },
            Report::Warning(text) => News::Warning { text: text.into() },
            Report::Busy(text) => News::Busy { text: text.into() },
            Report::Phase(phase) => News::Phase { phase: phase.into() },
            Report::Spent(dollars) => News::Spent { dollars },
            Report::Activity(line) => {
                let (since, lines) = Some(self.burst.get())
                    .filter(|(since, _)| since.elapsed() < Duration::from_secs(1))
                    .unwrap_or((Instant::now(), 0));
                self.burst.set((since, lines.saturating_add(1)));
                if lines >= MOST_LINES_A_SECOND {
                    return;
                }
                News::Activity { text: text::shorten(line, LONGEST_LINE).into() }
            }
            Report::Idle | Report::Progress { .. } => return,
        };
        self.send(Message::News(news));
    }

    fn go_on(&self, _question: &str) -> Result<bool> {
        Ok(true)
    }
}
