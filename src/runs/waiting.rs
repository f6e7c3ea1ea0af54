//! Whether a ticket waits for a person, and the one command that they should run.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::record::{Ending, RunRecord};
use crate::error::{Failure, Hint, Kind};
use crate::lifecycle::{Event, Step};
use crate::project::{Project, lock_name};
use crate::ticket::{Author, Note, State, Ticket, TicketId};

#[derive(Serialize, Deserialize)]
pub struct Waiting {
    pub ticket: TicketId,
    pub title: String,
    /// A clause.
    pub why: String,
    /// Its checklist, or the evidence of what went wrong.
    pub details: Vec<String>,
    pub next: Hint,
}

/// None for a ticket that is being worked on, is finished, or is in a person's own hands.
pub fn of(project: &Project, ticket: &Ticket) -> Result<Option<Waiting>> {
    let id = ticket.id.as_str();
    if project.store.holder(&lock_name(&ticket.id)).is_some() || ticket.state == State::Dropped {
        return Ok(None);
    }
    let state = project.state(&ticket.id)?;
    let waiting = |why: String, details, next| {
        Ok(Some(Waiting { ticket: ticket.id.clone(), title: ticket.title.clone(), why, details, next }))
    };
    let is_open = state.claim.is_some() || ticket.state.blocks();
    if let Some(why) = last_failure(project, &ticket.id)?.filter(|_| is_open) {
        if matches!(why.kind, Kind::Refused | Kind::NeedsPerson)
            && !why.is_general
            && has_new_note(project, ticket)?
        {
            return waiting("you have answered it".into(), Vec::new(), Hint::tf("to carry on", ["flow", id]));
        }
        let next = why.hints.into_iter().rfind(|hint| !hint.is_follow_up);
        return waiting(
            why.message,
            why.details,
            next.unwrap_or(Hint::tf("to see what happened", ["log", id])),
        );
    }
    match (ticket.state, state.open_pull()) {
        (State::Testing, _) => {
            let steps = state.landed.map(|landed| landed.evidence.checklist()).unwrap_or_default();
            waiting(
                "it has landed, and you have something to check".into(),
                steps,
                Hint::tf("if it is right", ["accept", id]),
            )
        }
        (State::InProgress, Some(pull)) if state.next == Step::Land => waiting(
            format!("{} is ready for review", pull.url),
            Vec::new(),
            Hint::tf("after the review", ["flow", id]),
        ),
        (State::InProgress, None) if state.next == Step::Land => waiting(
            "it is verified, and has not landed".into(),
            Vec::new(),
            Hint::tf("to land it", ["finish", id]),
        ),
        (State::InProgress, None) if state.next == Step::Verify && !is_in_open_run(project, &ticket.id)? => {
            waiting(
                "its work has not been verified".into(),
                Vec::new(),
                Hint::tf("to verify and land it", ["finish", id]),
            )
        }
        _ => Ok(None),
    }
}

/// Whether a person has added a note to a ticket in progress since anything last happened to it.
fn has_new_note(project: &Project, ticket: &Ticket) -> Result<bool> {
    let last_event = project.store.journal::<Event>(&ticket.id)?.pop().map(|last| last.at);
    let is_new = |note: &Note| note.by == Author::Person && Some(note.at) >= last_event;
    Ok(ticket.state == State::InProgress && project.tracker.notes(&ticket.id)?.iter().any(is_new))
}

/// Whether the run that last worked on the ticket has not finished. Carrying that on takes the ticket up too.
fn is_in_open_run(project: &Project, id: &TicketId) -> Result<bool> {
    let number = project.store.journal::<Event>(id)?.pop().and_then(|last| last.run);
    let run = number.map(|number| RunRecord::numbered(&project.store, number)).transpose()?.flatten();
    Ok(run.is_some_and(|run| !run.is_finished()))
}

/// Why the last run left the ticket, if nothing has happened to it since.
fn last_failure(project: &Project, id: &TicketId) -> Result<Option<Failure>> {
    let Some(last) = project.store.journal::<Event>(id)?.pop() else { return Ok(None) };
    if let Event::Parked { why } = last.event {
        return Ok(Some(why));
    }
    // A run of one ticket keeps the failure as its own ending.
    let run = last.run.map(|number| RunRecord::numbered(&project.store, number)).transpose()?.flatten();
    Ok(match run.filter(|run| !run.route.is_queue()).and_then(|run| run.ending) {
        Some(Ending::Stopped { why }) if !why.cuts_run_short() => Some(why),
        _ => None,
    })
}
