//! Which epics a queue can take.

use anyhow::{Result, bail};

use super::selection::Selection;
use crate::error::Failure;
use crate::project::Project;
use crate::runs::Route;
use crate::ticket::{State, Ticket, TicketId, Type};

/// The open epics that have a ticket to start or carry on, the most urgent first. Those that
/// got stuck the last time come after the rest.
pub fn ready_epics(project: &Project) -> Result<Vec<Ticket>> {
    let all = project.tracker.all()?;
    let mut epics: Vec<&Ticket> = Vec::new();
    let mut unstuck = Vec::new();
    for ticket in Selection::new(project, &Route::Loop, false)?.next(project)? {
        let find = |id: &Option<TicketId>| all.iter().find(|other| Some(&other.id) == id.as_ref());
        let above =
            std::iter::successors(find(&ticket.parent), |parent| find(&parent.parent)).take(all.len());
        let epic = above
            .filter(|epic| {
                epic.kind == Type::Epic && matches!(epic.state, State::Backlog | State::InProgress)
            })
            .last();
        if project.parked_for(&ticket.id)?.is_none() {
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
