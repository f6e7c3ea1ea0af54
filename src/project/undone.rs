//! An undone landing: one whose work a reset, a rebase or a `git revert` has taken off its branch.
//! The ticket still says Done, so whatever relies on that asks here first.

use std::collections::HashSet;

use anyhow::Result;

use super::{Invocation, Project, TicketView};
use crate::error::Hint;
use crate::ledger::landed_ref;
use crate::repo::Settings;
use crate::ticket::Ticket;

/// How many of the newest landings `UndoneLanding::among` examines.
const MOST_LANDINGS: u32 = 20;

pub struct UndoneLanding {
    pub ticket: Ticket,
    branch: String,
}

impl UndoneLanding {
    pub fn of(project: &Project, settings: &Settings, ticket: &Ticket) -> Result<Option<Self>> {
        if !ticket.state.has_landed() {
            return Ok(None);
        }
        Self::in_view(&TicketView::read(project, settings, &ticket.id, Invocation::default())?, ticket)
    }

    /// The same, for a ticket that has landed and whose journal is already read.
    pub fn in_view(view: &TicketView, ticket: &Ticket) -> Result<Option<Self>> {
        let (Some(landed), target) = (view.state.evidence_for(ticket), view.target()) else {
            return Ok(None);
        };
        // What was merged on the server is missing here only until the next pull.
        if target.is_pull_request() || view.state.merged_as.is_some() {
            return Ok(None);
        }
        let Some(tip) = view.repo.tip(&target.branch)? else { return Ok(None) };
        let is_undone = view.ledger().is_undone(&landed.candidate, &tip)?;
        Ok(is_undone.then(|| Self { ticket: ticket.clone(), branch: target.branch }))
    }

    /// Those among the newest landings. The oldest is first, since later ones may build on it.
    pub fn among(project: &Project, settings: &Settings, tickets: &[Ticket]) -> Result<Vec<Self>> {
        let mut seen = HashSet::new();
        let mut undone = Vec::new();
        for (_, id) in project.store.newest_attested(MOST_LANDINGS)?.into_iter().rev() {
            if let Some(ticket) = tickets.iter().find(|ticket| ticket.id == id)
                && seen.insert(id)
            {
                undone.extend(Self::of(project, settings, ticket)?);
            }
        }
        Ok(undone)
    }

    pub fn message(&self) -> String {
        format!("{} is {}, but {} no longer holds its work", self.ticket.id, self.ticket.state, self.branch)
    }

    /// The command that restores the work. It is a cherry-pick, since a merge would also restore the commits before it.
    pub fn to_get_back(&self) -> Hint {
        let landing = landed_ref(&self.ticket.id);
        Hint::git(
            format!("to get {} back, on {}", self.ticket.id, self.branch),
            ["cherry-pick", "--ff", "-m1", &landing],
        )
    }

    pub fn to_reopen(&self) -> Hint {
        Hint::tf(format!("to reopen {}", self.ticket.id), ["reject", self.ticket.id.as_str(), "REASON"])
    }
}
