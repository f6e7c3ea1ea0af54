//! Many tickets through the one state machine: agents at once, landings one at a time.

mod console;
mod overlap;
mod scheduler;
mod selection;
mod worker;

use anyhow::{Context, Result, bail};

pub use console::{Console, News, Wish};
pub use selection::may_carry_on;

use super::Project;
use super::event::Event;
use super::run::Work;
use super::shift::{Ending, Record, Route, Shift};
use super::tally::Summary;
use crate::error::{Failure, Kind};
use crate::process::interrupt;
use crate::ticket::{State, Ticket, TicketId, Type};
use scheduler::Scheduler;
use selection::Selection;

/// The first of these that a run has met gives its exit code.
const BY_WEIGHT: [Kind; 6] =
    [Kind::Interrupted, Kind::Error, Kind::Usage, Kind::Limit, Kind::Refused, Kind::NeedsPerson];

pub struct Outcome {
    pub summary: Summary,
    pub kind: Option<Kind>,
}

pub fn run(project: &Project, mut shift: Shift, console: &mut dyn Console) -> Result<Outcome> {
    interrupt::catch()?;
    shift.options.is_alone = matches!(shift.route, Route::Ticket(_));
    shift.options.placement.elsewhere = !shift.options.is_alone;
    let (ending, kinds) = work(project, &shift, console).unwrap_or_else(|error| {
        let why = Failure::from(error);
        (Ending::Stopped { why: why.clone() }, vec![why.kind])
    });
    let number = shift.number;
    if let (Err(error), Ending::Finished) = (shift.end(&project.store, &ending), &ending) {
        return Err(error);
    }
    let mut record = Record::numbered(&project.store, number)?.context("the run is gone")?;
    record.ending = Some(ending);
    let summary = Summary::of(project, &record)?;
    Ok(Outcome { summary, kind: BY_WEIGHT.into_iter().find(|kind| kinds.contains(kind)) })
}

fn work(project: &Project, shift: &Shift, console: &mut dyn Console) -> Result<(Ending, Vec<Kind>)> {
    let mut selection = Selection::new(project, &shift.route, shift.options.hold)?;
    // What would fail every ticket is said once.
    if let Some(first) = selection.next(project)?.first() {
        Work::read(project, &first.id, shift.options.clone())?.check_agent_can_start()?;
    }
    let (halt, mut kinds) = Scheduler::run(project, shift, &mut selection, console)?;
    if let Some(why) = halt {
        kinds.push(why.kind);
        return Ok((Ending::Stopped { why }, kinds));
    }
    // One that waits for a ticket of this run adds nothing to what that one says.
    let is_explained = !kinds.is_empty() || shift.options.hold;
    for ticket in selection.untried(project)? {
        let why = why_not_ready(project, shift, &ticket)?;
        kinds.extend((!is_explained).then_some(why.kind));
        project.store.append(&ticket.id, &Event::Parked { why: why.clone() })?;
        console.tell(Some(&ticket.id), News::Parked { why })?;
    }
    // A ticket that waits for one that needs a person is not blocked in its own right.
    if !is_explained && kinds.contains(&Kind::NeedsPerson) {
        kinds.retain(|kind| *kind != Kind::Refused);
    }
    if let Route::Epic(id) = &shift.route {
        super::epics::settle(project, Some(id))?;
    }
    Ok((Ending::Finished, kinds))
}

/// Whether a run of this route would find a ticket to take.
pub fn has_work(project: &Project, route: &Route, hold: bool) -> Result<bool> {
    Ok(!Selection::new(project, route, hold)?.next(project)?.is_empty())
}

fn why_not_ready(project: &Project, shift: &Shift, ticket: &Ticket) -> Result<Failure> {
    let work = Work::read(project, &ticket.id, shift.options.clone())?;
    let taken = || {
        let how =
            if ticket.state == State::Backlog { "was not started" } else { "is held, or in someone's hands" };
        let taken = Failure::needs_person(format!("{} {how}", ticket.id));
        taken.with(work.hint("to carry on with it", "flow"))
    };
    Ok(work
        .check_ready(ticket)
        .err()
        .map(Failure::from)
        .or(parked_for(project, &ticket.id)?)
        .unwrap_or_else(taken))
}

/// Why a queue left the ticket for a person, if nothing has happened to it since.
pub fn parked_for(project: &Project, id: &TicketId) -> Result<Option<Failure>> {
    Ok(match project.store.journal::<Event>(id)?.pop().map(|entry| entry.event) {
        Some(Event::Parked { why }) => Some(why),
        _ => None,
    })
}

/// The open epics that have a ticket to start or carry on, the most urgent first. Those that
/// got stuck the last time come after the rest.
pub fn ready_epics(project: &Project) -> Result<Vec<Ticket>> {
    let all = project.tracker.all()?;
    let (mut epics, mut unstuck): (Vec<&Ticket>, Vec<_>) = Default::default();
    for ticket in Selection::new(project, &Route::Loop, false)?.next(project)? {
        let find = |id: &Option<TicketId>| all.iter().find(|other| Some(&other.id) == id.as_ref());
        let above =
            std::iter::successors(find(&ticket.parent), |parent| find(&parent.parent)).take(all.len());
        let epic = above
            .filter(|epic| {
                epic.kind == Type::Epic && matches!(epic.state, State::Backlog | State::InProgress)
            })
            .last();
        if parked_for(project, &ticket.id)?.is_none() {
            unstuck.extend(epic);
        }
        epics.extend(epic.filter(|epic| !epics.contains(epic)));
    }
    epics.sort_by_key(|epic| (!unstuck.contains(epic), epic.priority));
    Ok(epics.into_iter().cloned().collect())
}

pub fn check_is_epic(project: &Project, epic: &Ticket) -> Result<()> {
    let id = epic.id.as_str();
    if epic.kind != Type::Epic {
        bail!(
            Failure::refused(format!("{id} is a {}, not an epic", epic.kind)).hint("to run it", ["flow", id])
        );
    } else if !project.tracker.all()?.iter().any(|ticket| ticket.parent.as_ref() == Some(&epic.id)) {
        bail!(
            Failure::refused(format!("the epic {id} has no tickets"))
                .hint("to add one", ["new", "TITLE", "--parent", id])
        );
    }
    Ok(())
}
