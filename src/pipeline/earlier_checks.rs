//! The checks of Done tickets that a landing could break.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::ledger::EarlierCheck;
use crate::project::{Project, TicketView};
use crate::repo::{FileChange, Oid};
use crate::ticket::{State, Ticket, TicketId};

/// Only this many of the newest landings are looked at, so that a landing's cost has a bound.
const MOST_LANDINGS: u32 = 500;

/// A person's checks of the Done tickets that changed any of `files`, newest first. Those `ahead` in the line,
/// each with its merge, count as Done.
pub fn touching(
    view: &TicketView,
    files: &[FileChange],
    ahead: &[(Oid, TicketId)],
) -> Result<Vec<EarlierCheck>> {
    let ids = tickets_that_changed(view, files, ahead)?;
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let tickets = view.project.tracker.all()?;
    let mut checks = Vec::new();
    for id in ids {
        let is_ahead = ahead.iter().any(|(_, other)| *other == id);
        let counts = |ticket: &&Ticket| ticket.id == id && (is_ahead || ticket.state == State::Done);
        let Some(ticket) = tickets.iter().find(counts) else { continue };
        for criterion in &ticket.criteria {
            let Some(command) = criterion.check.clone() else { continue };
            checks.push(EarlierCheck { ticket: id.clone(), criterion: criterion.id.clone(), command });
        }
    }
    Ok(checks)
}

fn tickets_that_changed(
    view: &TicketView,
    files: &[FileChange],
    ahead: &[(Oid, TicketId)],
) -> Result<Vec<TicketId>> {
    let mut landings: Vec<_> = ahead.iter().map(|(merge, id)| (merge.to_string(), id.clone())).collect();
    landings.extend(view.project.store.newest_attested(MOST_LANDINGS)?);
    landings.retain(|(_, ticket)| *ticket != view.id);
    if landings.is_empty() {
        return Ok(Vec::new());
    }
    let merges: String = landings.iter().map(|(merge, _)| format!("{merge}\n")).collect();
    let diffs =
        view.repo.git(["diff-tree", "--stdin", "-r", "-z", "--name-only", "--diff-merges=first-parent"]);
    let ours: HashSet<_> = files.iter().map(|file| file.path.as_path()).collect();
    let by_merge: HashMap<_, _> = landings.iter().map(|(merge, ticket)| (Path::new(merge), ticket)).collect();
    let mut tickets: Vec<TicketId> = Vec::new();
    let mut current = None;
    // Each merge's id is followed by the paths that it changed.
    for field in diffs.input(merges).paths()? {
        if let Some(ticket) = by_merge.get(field.as_path()) {
            current = Some(*ticket);
        } else if ours.contains(field.as_path()) {
            tickets.extend(current.take().filter(|ticket| !tickets.contains(ticket)).cloned());
        }
    }
    Ok(tickets)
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
