//! A dropped landing: one that its branch no longer holds, as after `git reset --hard origin/main`.
//! The ticket still says Done, so whatever relies on that asks here first.

use anyhow::Result;

use super::{Invocation, Project, TicketView};
use crate::error::{Failure, Hint};
use crate::ledger::landed_ref;
use crate::repo::Settings;
use crate::ticket::Ticket;

/// Says what happened and how to put it right, if the ticket's landing was dropped.
pub fn dropped_landing(project: &Project, settings: &Settings, ticket: &Ticket) -> Result<Option<Failure>> {
    if !ticket.state.has_landed() {
        return Ok(None);
    }
    let view = TicketView::read(project, settings, &ticket.id, Invocation::default())?;
    let (Some(landed), target) = (view.state.evidence_for(ticket), view.target()) else { return Ok(None) };
    // What was merged on the server is missing here only until the next pull.
    if target.is_pull_request() || view.state.merged_as.is_some() {
        return Ok(None);
    }
    let Some(tip) = project.repo.tip(&target.branch)? else { return Ok(None) };
    if !view.ledger().is_dropped(&landed.candidate, &tip)? {
        return Ok(None);
    }
    let (id, branch) = (ticket.id.as_str(), &target.branch);
    let failure =
        Failure::refused(format!("{id} is {}, but {branch} no longer holds its work", ticket.state))
            .hint("to reopen it", ["reject", id, "REASON"])
            .with(Hint::git(format!("to get it back, on {branch}"), ["merge", &landed_ref(&ticket.id)]));
    Ok(Some(failure))
}
