//! Landing a verified merge.

use anyhow::{Context, Result, bail};

use crate::error::Failure;
use crate::landing::trunk::{self, MOST_REPEATS, Moved};
use crate::ledger::{Attestation, VerifiedMerge};
use crate::lifecycle::{Event, Goal, Step};
use crate::pipeline::options::{Agents, Verifying};
use crate::pipeline::{notes, verification};
use crate::project::{Action, LockedTicket};

/// Moves trunk to the verified merge. If that is out of date, it is built and verified again with the
/// landing lock held, so that other landings cannot keep it waiting for ever. No agent is called meanwhile.
pub fn land(ticket: &mut LockedTicket, goal: Goal, verifying: Verifying, agents: &Agents) -> Result<()> {
    let _lock = ticket.project.store.lock_landing(ticket.reporter)?;
    let trunk = ticket.target().name;
    for repeat in 0..=MOST_REPEATS {
        ticket.refresh()?;
        ticket.refuse_standing_findings()?;
        let verified = ticket.state.verified.clone().context("nothing is verified")?;
        if trunk::is_current(ticket, &verified)? {
            // In one transaction, so that a note either holds the landing or is known to be too late for it.
            ticket.record_with(|view| match goal.heeds_notes() && notes::has_unread(view)? {
                true => Ok(Event::HeldForNote),
                false => Ok(Event::Landing { merge: verified.candidate.merge.clone() }),
            })?;
            if ticket.state.next != Step::Land || move_trunk(ticket, verified)? == Moved::Yes {
                return Ok(());
            }
        }
        if repeat < MOST_REPEATS {
            ticket.reporter.done(format!("{trunk} or the ticket changed meanwhile; verifying again"));
            verification::verify_and_record(ticket, verifying, agents, None)?;
            if ticket.state.next != Step::Land {
                return Ok(());
            }
        }
    }
    let message = format!("{trunk} moved during each of {} verifications", MOST_REPEATS + 1);
    bail!(Failure::limit(message).with(ticket.hint("when it is quieter", Action::Finish)))
}

fn move_trunk(
    ticket: &mut LockedTicket,
    VerifiedMerge { candidate, evidence }: VerifiedMerge,
) -> Result<Moved> {
    let attestation = Attestation {
        format: Attestation::FORMAT,
        ticket: ticket.id.clone(),
        base: Some(ticket.target().branch),
        method: Some(
            if ticket.repo.parents(&candidate.merge)?.len() > 1 { "merge" } else { "squash" }.into(),
        ),
        candidate,
        evidence,
        agent: ticket.state.agent.clone(),
        dollars: ticket.state.dollars(),
        reverts: None,
    };
    let retry = ticket.hint("then run", Action::Finish);
    let moved = trunk::advance(&ticket.target(), &ticket.ledger(), &attestation, retry)?;
    if moved == Moved::Yes {
        trunk::record_landing(ticket, attestation.candidate)?;
    }
    Ok(moved)
}
