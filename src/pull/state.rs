//! Reading and recording how far a ticket's pull request is.

use anyhow::{Context, Result};

use crate::forge::Pull;
use crate::lifecycle::{Event, PullEvent, PullState};
use crate::project::{LockedTicket, TicketView};
use crate::publish::Upstream;
use crate::repo::Oid;

pub fn pull_state<'t>(ticket: &'t TicketView) -> Result<&'t PullState> {
    ticket.state.pull.as_deref().with_context(|| format!("{} lands by no pull request", ticket.id))
}

pub fn record_pull(ticket: &mut LockedTicket, event: PullEvent) -> Result<()> {
    ticket.record(Event::Pull(Box::new(event)))
}

/// An issue's pull request goes to the repository in which the issue was read.
pub fn upstream<'a>(ticket: &TicketView<'a>) -> Result<Upstream<'a>> {
    match ticket.state.issue {
        Some(_) => Upstream::of(ticket.repo, &ticket.target().branch, ticket.reporter),
        None => Upstream::for_pull_request(ticket.repo, &ticket.target().branch, ticket.reporter),
    }
}

pub fn pull_of(ticket: &TicketView) -> Result<Pull> {
    pull_state(ticket)?.pull.clone().context("there is no pull request")
}

/// Has the work judged against `trunk` from now on.
pub fn base_on(ticket: &mut LockedTicket, trunk: &Oid) -> Result<()> {
    if pull_state(ticket)?.trunk == *trunk {
        return Ok(());
    }
    record_pull(ticket, PullEvent::Based { trunk: trunk.clone() })
}
