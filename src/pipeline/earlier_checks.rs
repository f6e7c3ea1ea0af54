//! The checks of Done tickets that a landing could break.

use std::cmp::Reverse;

use anyhow::Result;

use crate::ledger::{EarlierCheck, VerifiedMerge};
use crate::project::{Project, TicketView};
use crate::repo::FileChange;
use crate::ticket::{State, Ticket};

/// Only this many of the newest Done tickets with a check are looked at, so that a landing's cost has a bound.
const MOST_TICKETS: usize = 200;

/// A person's checks of the Done tickets that changed any of `files`, newest first.
pub fn touching(view: &TicketView, files: &[FileChange]) -> Result<Vec<EarlierCheck>> {
    let mut done = view.project.tracker.all()?;
    done.retain(|ticket| {
        ticket.state == State::Done && ticket.criteria.iter().any(|criterion| criterion.check.is_some())
    });
    done.sort_by_key(|ticket| Reverse(ticket.created_at));
    let mut checks = Vec::new();
    for ticket in done.into_iter().take(MOST_TICKETS) {
        let Some(VerifiedMerge { candidate, .. }) = view.project.state(&ticket.id)?.landed else { continue };
        if !view.repo.has(&candidate.merge)? {
            continue;
        }
        let its_files = view.repo.changes(&candidate.trunk, &candidate.merge)?;
        if its_files.iter().any(|theirs| files.iter().any(|ours| ours.path == theirs.path)) {
            for criterion in ticket.criteria {
                let Some(command) = criterion.check else { continue };
                checks.push(EarlierCheck { ticket: ticket.id.clone(), criterion: criterion.id, command });
            }
        }
    }
    Ok(checks)
}

/// The checks that no longer count, because a person has accepted the ticket that broke them.
pub fn retired(project: &Project, tickets: &[Ticket]) -> Result<Vec<EarlierCheck>> {
    let mut retired = Vec::new();
    for ticket in tickets.iter().filter(|ticket| ticket.state == State::Done) {
        if let Some(landing) = project.state(&ticket.id)?.landed {
            retired.extend(landing.evidence.broken_checks);
        }
    }
    Ok(retired)
}
