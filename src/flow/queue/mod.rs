//! Many tickets through the one state machine: agents at once, landings one at a time.

mod console;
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
    let record = Record::numbered(&project.store, number)?.context("the run is gone")?;
    let summary = Summary { ending: Some(ending), ..Summary::of(project, &record)? };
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
    let untried = selection.untried(project)?;
    // One that waits for a ticket of this run adds nothing to what that one says.
    kinds.extend((kinds.is_empty() && !untried.is_empty() && !shift.options.hold).then_some(Kind::Refused));
    for ticket in untried {
        let why = why_not_ready(project, shift, &ticket)?;
        project.store.append(&ticket.id, &Event::Parked { why: why.clone() })?;
        console.tell(Some(&ticket.id), News::Parked { why })?;
    }
    if let Route::Epic(id) = &shift.route {
        super::epics::settle(project, &project.tracker.get(id)?)?;
    }
    Ok((Ending::Finished, kinds))
}

fn why_not_ready(project: &Project, shift: &Shift, ticket: &Ticket) -> Result<Failure> {
    let work = Work::read(project, &ticket.id, shift.options.clone())?;
    let taken = || {
        Failure::refused(format!("{} is in someone's hands", ticket.id))
            .with(work.hint("to give it to the agent", "flow"))
    };
    Ok(work.check_ready(ticket).err().map_or_else(taken, Failure::from))
}

/// The open epics that have a ticket to start or carry on, the most urgent first.
pub fn ready_epics(project: &Project) -> Result<Vec<Ticket>> {
    let all = project.tracker.all()?;
    let mut epics: Vec<&Ticket> = Vec::new();
    for ticket in Selection::new(project, &Route::Loop, false)?.next(project)? {
        let find = |id: &Option<TicketId>| all.iter().find(|other| Some(&other.id) == id.as_ref());
        let above =
            std::iter::successors(find(&ticket.parent), |parent| find(&parent.parent)).take(all.len());
        let epic = above
            .filter(|epic| {
                epic.kind == Type::Epic && matches!(epic.state, State::Backlog | State::InProgress)
            })
            .last();
        epics.extend(epic.filter(|epic| !epics.contains(epic)));
    }
    epics.sort_by_key(|epic| epic.priority);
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
