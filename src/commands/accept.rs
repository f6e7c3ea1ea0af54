//! `accept`: a person's word that tickets in Testing are Done.

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::Event;
use crate::project::{Project, epics};
use crate::ticket::{State, Ticket, TicketId};

/// Accepts tickets that are in Testing: all of them, or none.
pub fn accept(project: &Project, ids: &[TicketId]) -> Result<Vec<Ticket>> {
    project.actor.must_be_person("accept a ticket")?;
    project.store.atomically(|| {
        // All are judged before any is moved: a write to beads cannot be rolled back.
        let mut tickets = project.tracker.get_many(ids)?;
        if let Some(Ticket { id, state, .. }) = tickets.iter().find(|ticket| !ticket.state.has_landed()) {
            let refusal =
                Failure::refused(format!("{id} is {state}; only a ticket in testing can be accepted"));
            bail!(match project.state(id)?.claim {
                Some(_) => refusal.hint("to verify and land it", ["finish", id.as_str()]),
                None => refusal.hint("to close it with no work", ["move", id.as_str(), "done"]),
            });
        }
        let mut accepted = Vec::new();
        for ticket in tickets.iter_mut().filter(|ticket| ticket.state == State::Testing) {
            *ticket = project.tracker.move_to(&ticket.id, State::Done)?;
            epics::settle_above(project, ticket)?;
            accepted.push(ticket.id.clone());
        }
        for id in &accepted {
            project.store.append(id, &Event::Accepted)?;
        }
        Ok(tickets)
    })
}
