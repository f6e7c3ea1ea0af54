//! Whether a ticket waits for a person, and the one command that they should run.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::record::{Ending, RunRecord};
use crate::error::{Failure, Hint, Kind};
use crate::lifecycle::{Event, Step};
use crate::project::{Project, lock_name};
use crate::store::Entry;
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
    let last = Latest::of(project, &ticket.id)?;
    let is_open = state.claim.is_some() || ticket.state.blocks();
    if let Some(why) = last.failure().filter(|_| is_open) {
        if matches!(why.kind, Kind::Refused | Kind::NeedsPerson)
            && !why.is_general
            && has_new_note(project, ticket, &last)?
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
        (State::InProgress, None) if state.next == Step::Verify && !last.is_in_unfinished_run() => waiting(
            "its work has not been verified".into(),
            Vec::new(),
            Hint::tf("to verify and land it", ["finish", id]),
        ),
        _ => Ok(None),
    }
}

/// Whether a person has added a note to a ticket in progress since anything last happened to it.
fn has_new_note(project: &Project, ticket: &Ticket, last: &Latest) -> Result<bool> {
    let is_new = |note: &Note| {
        note.by == Author::Person && last.entry.as_ref().is_none_or(|entry| note.at >= entry.at)
    };
    Ok(ticket.state == State::InProgress && project.tracker.notes(&ticket.id)?.iter().any(is_new))
}

/// The last entry of a ticket's journal, and the run that wrote it.
struct Latest {
    entry: Option<Entry<Event>>,
    run: Option<RunRecord>,
}

impl Latest {
    fn of(project: &Project, id: &TicketId) -> Result<Self> {
        let entry = project.store.journal::<Event>(id)?.pop();
        let run = match entry.as_ref().and_then(|entry| entry.run) {
            Some(number) => RunRecord::numbered(&project.store, number)?,
            None => None,
        };
        Ok(Self { entry, run })
    }

    /// Carrying such a run on takes the ticket up too.
    fn is_in_unfinished_run(&self) -> bool {
        self.run.as_ref().is_some_and(|run| !run.is_finished())
    }

    /// Why the last run left the ticket, if nothing has happened to it since.
    fn failure(&self) -> Option<Failure> {
        if let Event::Parked { why } = &self.entry.as_ref()?.event {
            return Some(why.clone());
        }
        // A run of one ticket keeps the failure as its own ending.
        let run = self.run.as_ref().filter(|run| !run.route.is_queue())?;
        match &run.ending {
            Some(Ending::Stopped { why }) if !why.cuts_run_short() => Some(why.clone()),
            _ => None,
        }
    }
}
