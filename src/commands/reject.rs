//! `reject`: sending work back with a reason that the next agent reads, and perhaps reverting it.

use anyhow::{Result, bail};

use super::{abandon, options};
use crate::error::{Failure, Hint};
use crate::landing::deploy::deploy;
use crate::lifecycle::{Event, Goal};
use crate::pipeline::{self, revert};
use crate::project::{Action, Project, epics};
use crate::proof::{HandBack, HandBackKind};
use crate::repo::Oid;
use crate::ticket::{Author, State, TicketId};

/// Returns the commit that reverts the ticket's landing, if one is on trunk now. `then` is Backlog or Dropped.
pub fn reject(
    project: &Project,
    id: &TicketId,
    reason: &str,
    reverts: bool,
    then: State,
) -> Result<Option<Oid>> {
    project.actor.must_be_person("reject a ticket")?;
    if reason.trim().is_empty() {
        bail!(
            Failure::usage("give a reason: the next agent works from it")
                .hint("for example", ["reject", id.as_str(), "The menu still overlaps"])
        );
    }
    let options = options::plain(project)?;
    let mut ticket = pipeline::lock(project, &options, id)?;
    pipeline::drive(&mut ticket, &options, Goal::TidiedUp)?;
    let add_note = || project.tracker.add_note(id, Author::Person, &format!("Rejected: {reason}"));

    if ticket.state.claim.is_some() && then == State::Dropped && !reverts {
        add_note()?;
        abandon::put_away(&mut ticket, then)?;
        return epics::settle_above(project, &ticket.in_tracker()?).map(|()| None);
    }
    if ticket.state.claim.is_some() && !ticket.state.next.is_preparation() && !reverts {
        let fault =
            HandBack::new(HandBackKind::Rejected, "a person rejected the work", "Change it accordingly.")
                .showing(vec![reason.into()]);
        let tree = ticket.repo.tree_of(&ticket.tip()?)?;
        ticket.record_with(|_| {
            add_note()?;
            Ok(Event::SentBack { fault, tree })
        })?;
        return Ok(None);
    }
    if reverts && ticket.state.claim.is_some() && ticket.state.landed.is_some() {
        bail!(
            Failure::refused(format!("{id} is picked up again, on top of its landing"))
                .with(ticket.hint("to archive that work first", Action::Abandon))
        );
    }
    let state = ticket.in_tracker()?.state;
    let is_rejected = matches!(state, State::Backlog | State::Dropped) && ticket.state.landed.is_some();
    if !(state.has_landed() || (is_rejected && (reverts || then == State::Dropped))) {
        bail!(
            Failure::refused(format!("{id} is {state}, and has no landed work to reject"))
                .hint("to leave a note", ["note", id.as_str(), reason])
        );
    }

    let revert = if reverts { revert::revert(&mut ticket, &options.agents, reason)? } else { None };
    ticket.record_with(|_| {
        add_note()?;
        epics::settle_above(project, &project.tracker.move_to(id, then)?)?;
        Ok(Event::Rejected { reason: reason.into(), revert: revert.clone() })
    })?;
    if revert.is_some() {
        let drop = (then == State::Dropped).then_some("--drop");
        let retry =
            Hint::tf("to deploy again", ["reject", id.as_str(), reason, "--revert"].into_iter().chain(drop));
        deploy(&ticket, &format!("{id} is reverted"), retry)?;
        ticket.record(Event::Deployed)?;
    }
    Ok(revert)
}
