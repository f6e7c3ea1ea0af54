//! The Definition of Ready: nothing to wait for, criteria to meet, and no decision left open.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::decisions::{self, Decisions};
use super::find;
use crate::error::{Failure, Hint};
use crate::lifecycle::PinnedSpec;
use crate::project::{TicketView, UndoneLanding};
use crate::ticket::{Criterion, State, Ticket, TicketId, Type};

/// Refuses a ticket whose state, kind or dependencies keep it from starting.
pub fn check_ready(view: &TicketView, ticket: &Ticket) -> Result<()> {
    let id = ticket.id.as_str();
    let failure = match ticket.state {
        _ if ticket.kind == Type::Epic => {
            Failure::refused(format!("{id} is an epic; its children hold the work"))
                .hint("to run them", ["flow", "--epic", id])
        }
        State::Testing | State::Done => Failure::refused(format!("{id} is {}", ticket.state))
            .hint("to reopen it", ["reject", id, "REASON"]),
        State::Inbox | State::Dropped => {
            Failure::refused(format!("{id} is not in the backlog (its state is {})", ticket.state))
                .hint("to put it there", ["move", id, "backlog"])
        }
        State::Backlog | State::InProgress => {
            refuse_if_blocked(view, ticket, |_| true)?;
            return refuse_if_a_need_was_undone(view, ticket);
        }
    };
    Err(failure.into())
}

fn refuse_if_a_need_was_undone(view: &TicketView, ticket: &Ticket) -> Result<()> {
    let id = ticket.id.as_str();
    for need in view.project.tracker.get_many(&ticket.needs)? {
        let without =
            Hint::tf("if that work is there in another form", ["dep", id, "--remove", need.id.as_str()]);
        if let Some(undone) = first_undone(view, need)? {
            let message = format!("{id} builds on {}; {}", undone.ticket.id, undone.message());
            bail!(
                Failure::refused(message).with(without).with(undone.to_reopen()).with(undone.to_get_back())
            );
        }
    }
    Ok(())
}

/// If the landing of `ticket` was undone, the one to get back first: that, or an undone one that it needs.
fn first_undone(view: &TicketView, ticket: Ticket) -> Result<Option<UndoneLanding>> {
    let mut seen = HashSet::new();
    let mut deepest = None;
    let mut candidates = vec![ticket];
    while let Some(candidate) = candidates.pop() {
        if seen.insert(candidate.id.clone())
            && let Some(undone) = UndoneLanding::of(view.project, view.settings, &candidate)?
        {
            candidates = view.project.tracker.get_many(&candidate.needs)?;
            deepest = Some(undone);
        }
    }
    Ok(deepest)
}

/// Refuses if the ticket waits for one that `counts`.
pub fn refuse_if_blocked(view: &TicketView, ticket: &Ticket, counts: impl Fn(&Ticket) -> bool) -> Result<()> {
    let tracker = &view.project.tracker;
    let mut blockers = tracker.get_many(&tracker.blockers(ticket)?)?;
    blockers.retain(counts);
    let Some(first) = blockers.first() else { return Ok(()) };
    let ids: Vec<_> = blockers.iter().map(|blocker| blocker.id.clone()).collect();
    let failure = Failure::refused(format!("{} waits for {}", view.id, TicketId::join(&ids, ", ")));
    let first_id = first.id.as_str();
    bail!(if first.is_escalation() {
        failure
            .hint("to read why", ["show", first_id])
            .hint("when that is settled", ["move", first_id, "done"])
    } else if first.state.has_landed() {
        let purpose = format!("{first_id} landed in another clone; to get it");
        failure.with(view.repo.pull_hint(&purpose, &view.settings.trunk)?)
    } else if first.kind == Type::Epic {
        failure.hint("when that epic is complete", ["move", first_id, "done"])
    } else {
        failure.hint("to land that first", ["flow", first_id])
    })
}

/// The spec with every decision made, if the ticket may start.
pub fn ready_spec(view: &TicketView, ticket: &Ticket, by: &Decisions) -> Result<Option<PinnedSpec>> {
    let id = ticket.id.as_str();
    let spec = find::spec_of(view, ticket)?;
    let parsed = spec.as_ref().map(|spec| find::parse(view, spec)).transpose()?.unwrap_or_default();
    if spec.is_none() && view.project.tracker.markers(ticket)?.awaits_spec {
        bail!(
            Failure::refused(format!("{id} is marked 'spec: pending'"))
                .hint("to have the agent draft it", ["spec", id, "--auto"])
                .hint("to write it", ["spec", id])
        );
    } else if ticket.criteria.is_empty() && parsed.criteria.is_empty() && parsed.sub_items.is_empty() {
        bail!(
            Failure::refused(format!("{id} has no criterion, so nothing could show that it is done"))
                .hint("to have the agent draft some", ["spec", id, "--auto"])
                .hint("to add one", ["edit", id, "--ac", "WHAT MUST HOLD", "--check", "COMMAND"])
        );
    } else if spec.is_none() && ticket.kind == Type::Feature {
        view.reporter.done(format!("{id} is a feature with no spec, so its criteria are all that is asked"));
    }
    if let (None, Decisions::Given(_)) = (&spec, by) {
        bail!(
            Failure::usage(format!("--decisions picks options in a spec, and {id} has none"))
                .hint("to go on without", ["flow", id])
        );
    }
    spec.map(|spec| decisions::decide(view, spec, by)).transpose()
}

/// Adds the spec's criteria to the ticket's.
pub fn merge_criteria(view: &TicketView, spec: &PinnedSpec) -> Result<Ticket> {
    let texts = find::parse(view, spec)?.criteria;
    view.project.tracker.update(&view.id, &mut |ticket| Criterion::merge(&mut ticket.criteria, &texts))
}
