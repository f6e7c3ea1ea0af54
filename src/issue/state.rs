//! Reading and recording where an issue's ticket is on its route.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::agent::Stage;
use crate::forge::Pull;
use crate::ledger::Evidence;
use crate::lifecycle::{Event, IssueEvent, IssueState, Position};
use crate::project::{LockedTicket, TicketView};
use crate::ticket::{State, TicketId};

/// The variable by which a person makes a pull request ready without verification.
pub const SKIP: &str = "ISSUE_WORKFLOW_SKIP_CI_GATE";

/// Where the route ended without failing.
#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Reached {
    /// The user read the issue, and said no.
    Declined,
    /// With no evidence if a person skipped the gate.
    Ready {
        ticket: TicketId,
        pull: Pull,
        evidence: Option<Box<Evidence>>,
    },
    Closed {
        ticket: TicketId,
        state: State,
    },
}

/// Only a person can start a flow, so this is a person's word.
pub fn is_skipped() -> bool {
    std::env::var_os(SKIP).is_some_and(|value| value == "1")
}

pub fn issue_state<'t>(ticket: &'t TicketView) -> Result<&'t IssueState> {
    ticket.state.issue.as_deref().with_context(|| format!("{} comes from no issue", ticket.id))
}

pub fn record(ticket: &mut LockedTicket, event: IssueEvent) -> Result<()> {
    ticket.record(Event::Issue(Box::new(event)))
}

pub fn move_to(ticket: &mut LockedTicket, stage: Stage) -> Result<()> {
    record(ticket, IssueEvent::Moved { to: Position::Stage(stage) })
}
