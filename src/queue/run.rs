//! A queue from its start to its summary.

use anyhow::Result;

use super::events::{Console, QueueEvent};
use super::follow_up::{wait_for_news, with_open_pull};
use super::scheduler::Scheduler;
use super::selection::Selection;
use super::worker::Sweep;
use crate::error::{Failure, Kind};
use crate::exec::{Host, VerifyCheckout};
use crate::lifecycle::Event;
use crate::pipeline::{self, Options};
use crate::process::interrupt;
use crate::project::{Action, Project, TicketView, epics};
use crate::runs::{Ending, Fate, Line, Route, Run, Summary};
use crate::specs::readiness;
use crate::ticket::{State, Ticket};

/// The first of these that a run has met gives its exit code.
const BY_WEIGHT: [Kind; 6] =
    [Kind::Interrupted, Kind::Error, Kind::Usage, Kind::Limit, Kind::Refused, Kind::NeedsPerson];

pub struct Outcome {
    pub summary: Summary,
    /// None if nothing failed.
    pub kind: Option<Kind>,
}

/// Runs `sweep`, and then the tickets of the run's route.
pub fn run(
    project: &Project,
    run: &Run,
    options: &Options,
    sweep: Sweep,
    console: &mut dyn Console,
) -> Result<Outcome> {
    interrupt::catch()?;
    let earlier = run.summary(project, Ending::Finished)?.tally.tickets;
    let (ending, mut kinds) = work(project, run, options, sweep, console).unwrap_or_else(|error| {
        let why = Failure::from(error);
        (Ending::Stopped { why: why.clone() }, vec![why.kind])
    });
    run.end(project, &ending)?;
    let host = Host {
        repo: &project.repo,
        store: &project.store,
        settings: &options.settings,
        reporter: project.reporter,
    };
    if let Err(error) = VerifyCheckout::remove_spare(host) {
        project.reporter.warn(format!("a spare verification checkout stays: {error:#}"));
    }
    let summary = run.summary(project, ending)?;
    kinds.extend(still_waiting(&earlier, &summary));
    let kind = BY_WEIGHT.into_iter().find(|kind| kinds.contains(kind));
    Ok(Outcome { summary, kind })
}

/// Why the tickets that a run had set aside before it was carried on still wait.
fn still_waiting(earlier: &[Line], summary: &Summary) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for line in &summary.tally.tickets {
        let waited = |was: &Line| was.id == line.id && matches!(was.fate, Fate::Waiting { .. });
        if let Fate::Waiting { why } = &line.fate
            && earlier.iter().any(waited)
        {
            kinds.push(why.kind);
        }
    }
    kinds
}

fn work(
    project: &Project,
    run: &Run,
    options: &Options,
    sweep: Sweep,
    console: &mut dyn Console,
) -> Result<(Ending, Vec<Kind>)> {
    let view = |ticket: &Ticket| {
        TicketView::read(project, &options.settings, &ticket.id, options.invocation.clone())
    };
    let mut selection = Selection::new(project, &run.route, run.plan.hold)?;
    if let Some(first) = project.store.journal_of_run::<Event>(run.number)?.first() {
        selection.run_began_at = first.at;
    }
    // What would fail every ticket is said once.
    if let Some(first) = selection.next(project)?.first() {
        pipeline::check_agent_can_start(&view(first)?)?;
    }
    let mut kinds = Vec::new();
    let proposed = loop {
        let (halt, met) = Scheduler::run(project, run, options, sweep, &mut selection, console)?;
        kinds.extend(met);
        if let Some(why) = halt {
            kinds.push(why.kind);
            return Ok((Ending::Stopped { why }, kinds));
        }
        let proposed = with_open_pull(project, &selection)?;
        if run.route != Route::Loop {
            break proposed;
        }
        let news = wait_for_news(project, run, options, &proposed, console)?;
        if news.is_empty() {
            break proposed;
        }
        selection.tried.retain(|id| !news.contains(id));
    };
    // A ticket that waits for another of this run adds nothing to the exit code that the other gives.
    let is_explained = !kinds.is_empty() || run.plan.hold || !proposed.is_empty();
    for ticket in selection.untried(project)? {
        let why = why_not_started(&view(&ticket)?, &ticket)?;
        if !is_explained {
            kinds.push(why.kind);
        }
        project.store.append(&ticket.id, &Event::Parked { why: why.clone() })?;
        console.tell(Some(&ticket.id), QueueEvent::Parked { why })?;
    }
    if selection.tried.is_empty() {
        for (id, why) in selection.stuck(project)? {
            kinds.push(why.kind);
            project.store.append(&id, &Event::Parked { why: why.clone() })?;
            console.tell(Some(&id), QueueEvent::Parked { why })?;
        }
    }
    // A ticket that waits for one that needs a person is not blocked in its own right.
    if !is_explained && kinds.contains(&Kind::NeedsPerson) {
        kinds.retain(|kind| *kind != Kind::Refused);
    }
    if let Route::Epic(id) = &run.route {
        epics::settle(project, Some(id))?;
    }
    Ok((Ending::Finished, kinds))
}

fn why_not_started(view: &TicketView, ticket: &Ticket) -> Result<Failure> {
    if let Err(error) = readiness::check_ready(view, ticket) {
        return Ok(error.into());
    }
    if let Some(why) = view.project.parked_for(&ticket.id)? {
        return Ok(why);
    }
    let how =
        if ticket.state == State::Backlog { "was not started" } else { "is held, or in someone's hands" };
    Ok(Failure::needs_person(format!("{} {how}", ticket.id))
        .with(view.hint("to carry on with it", Action::Flow)))
}
