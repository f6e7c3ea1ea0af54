//! Which tickets a run takes, and in what order.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

use crate::error::{Failure, Kind};
use crate::lifecycle::{Event, Step, TicketState};
use crate::project::Project;
use crate::runs::Route;
use crate::store::Entry;
use crate::ticket::{Author, State, Ticket, TicketId, Type};

pub struct Selection {
    /// None is every ticket. An epic stands for all that is in it.
    wanted: Option<Vec<TicketId>>,
    /// The user gave `wanted`.
    is_given: bool,
    /// When the run began, however often it has been carried on since.
    pub run_began_at: Timestamp,
    hold: bool,
    /// A run gives each ticket one go.
    pub tried: HashSet<TicketId>,
    epic_of: HashMap<TicketId, Option<Ticket>>,
}

impl Selection {
    pub fn new(project: &Project, route: &Route, hold: bool) -> Result<Self> {
        let is_given = !matches!(route, Route::Ready | Route::Loop);
        let mut selection = Self {
            wanted: None,
            is_given,
            run_began_at: Timestamp::now(),
            hold,
            tried: HashSet::new(),
            epic_of: HashMap::new(),
        };
        selection.wanted = match route {
            Route::Ticket(id) | Route::Epic(id) => Some(vec![id.clone()]),
            Route::Tickets(ids) => Some(ids.clone()),
            Route::Ready => Some(selection.next(project)?.into_iter().map(|ticket| ticket.id).collect()),
            Route::Loop => None,
            Route::Issue(_) => Some(Vec::new()),
        };
        Ok(selection)
    }

    /// What can start now: first what a run had begun, then by urgency, or in the order given.
    pub fn next(&mut self, project: &Project) -> Result<Vec<Ticket>> {
        let mut begun = Vec::new();
        for (id, _) in project.store.workspaces()?.into_iter().filter(|(id, _)| !self.tried.contains(id)) {
            if may_carry_on(project, &id, self.is_named(&id), self.hold)? {
                begun.push(id);
            }
        }
        let mut ranked = Vec::new();
        let ready = project.tracker.ready()?.into_iter().filter(|ticket| !begun.contains(&ticket.id));
        for ticket in project.tracker.get_many(&begun)?.into_iter().chain(ready) {
            if !self.tried.contains(&ticket.id) {
                ranked.extend(self.rank(project, &ticket)?.map(|rank| (rank, ticket)));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, ticket)| ticket).collect())
    }

    /// The wanted tickets that have not landed and were never tried.
    pub fn untried(&mut self, project: &Project) -> Result<Vec<Ticket>> {
        let mut untried = Vec::new();
        for ticket in if self.wanted.is_some() { project.tracker.all()? } else { Vec::new() } {
            let is_missed = match ticket.state {
                State::Backlog => true,
                State::Inbox | State::InProgress => self.is_given,
                State::Dropped => self.is_named(&ticket.id),
                State::Testing | State::Done => false,
            };
            if is_missed
                && ticket.kind != Type::Epic
                && !self.tried.contains(&ticket.id)
                && self.rank(project, &ticket)?.is_some()
            {
                untried.push(ticket);
            }
        }
        Ok(untried)
    }

    /// The tickets that an earlier run left for a person, and that this run would take if it could.
    pub fn stuck(&self, project: &Project) -> Result<Vec<(TicketId, Failure)>> {
        let mut stuck = Vec::new();
        for (id, _) in if self.is_given { Vec::new() } else { project.store.workspaces()? } {
            if !self.tried.contains(&id)
                && let Some(why) = project.parked_for(&id)?
                && project.tracker.get(&id)?.state == State::InProgress
            {
                stuck.push((id, why));
            }
        }
        Ok(stuck)
    }

    fn rank(&mut self, project: &Project, ticket: &Ticket) -> Result<Option<usize>> {
        let Some(wanted) = &self.wanted else { return Ok(Some(0)) };
        let mut lineage = vec![ticket.id.clone()];
        let mut parent = ticket.parent.clone();
        let mut seen = HashSet::new();
        while let Some(id) = parent.filter(|id| seen.insert(id.clone())) {
            if !self.epic_of.contains_key(&id) {
                self.epic_of.insert(id.clone(), project.tracker.get_many(std::slice::from_ref(&id))?.pop());
            }
            let above = self.epic_of[&id].as_ref();
            lineage.extend(above.filter(|above| above.kind == Type::Epic).map(|epic| epic.id.clone()));
            parent = above.and_then(|above| above.parent.clone());
        }
        Ok(wanted.iter().position(|id| lineage.contains(id)))
    }

    /// A ticket whose own id the user typed is tried whatever became of it before.
    pub fn is_named(&self, id: &TicketId) -> bool {
        self.is_given && self.wanted.iter().flatten().any(|wanted| wanted == id)
    }

    /// After a ticket has become an epic.
    pub fn forget_parents(&mut self) {
        self.epic_of.clear();
    }
}

/// Whether a queue may take up a ticket that has a branch. One that a person picked up is theirs,
/// and one whose agent asked for a person waits for their note.
pub fn may_carry_on(project: &Project, id: &TicketId, is_named: bool, hold: bool) -> Result<bool> {
    let mut state = TicketState::default();
    let mut is_enlisted = false;
    let mut asked_at = None;
    let journal = project.store.journal::<Event>(id)?;
    let was_stopped = stopped_at(&journal).is_some();
    for entry in journal {
        match &entry.event {
            Event::Enlisted { hold: was_held } => {
                is_enlisted = hold || !was_held;
                asked_at = None;
            }
            Event::Parked { why } if matches!(why.kind, Kind::Refused | Kind::NeedsPerson) => {
                asked_at = (!why.is_general && state.next != Step::Land).then_some(entry.at);
            }
            Event::Claimed(_) | Event::AgentStarted { .. } | Event::Submitted { .. }
                if entry.run.is_none() =>
            {
                is_enlisted = false
            }
            Event::Released { .. } | Event::Abandoned { .. } | Event::Stopped => is_enlisted = false,
            _ => {}
        }
        state.apply(entry.event);
    }
    // An agent's pull request is followed up, whichever command opened it.
    is_enlisted |= state.open_pull().is_some()
        && !was_stopped
        && state.issue.is_none()
        && state.agent.is_some()
        && state.next == Step::Land;
    if state.next.is_after_landing() {
        return Ok(true);
    } else if !(is_enlisted || is_named && (state.agent.is_some() || was_stopped))
        || project.tracker.get(id)?.state != State::InProgress
    {
        return Ok(false);
    }
    let Some(asked_at) = asked_at.filter(|_| !is_named) else { return Ok(true) };
    Ok(project.tracker.notes(id)?.iter().any(|note| note.by == Author::Person && note.at >= asked_at))
}

/// When a person stopped the ticket, if it has not been taken up since.
pub fn stopped_at(journal: &[Entry<Event>]) -> Option<Timestamp> {
    let last = journal.iter().rfind(|entry| !matches!(entry.event, Event::Parked { .. }));
    last.filter(|last| last.event == Event::Stopped).map(|last| last.at)
}

pub fn stopped_before_its_turn(id: &TicketId) -> Failure {
    Failure::needs_person(format!("{id} was stopped")).hint("to carry on", ["flow", id.as_str()])
}

/// Whether a run of this route would find a ticket to take.
pub fn has_work(project: &Project, route: &Route, hold: bool) -> Result<bool> {
    Ok(!Selection::new(project, route, hold)?.next(project)?.is_empty())
}
