//! Moving trunk to a verified commit, once.

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::guard::hooks;
use crate::ledger::{Attestation, Candidate, Ledger, VerifiedMerge, landed_ref};
use crate::lifecycle::{Event, Target};
use crate::process::sandbox::Level;
use crate::project::{LockedTicket, TicketView};
use crate::repo::{Advance, Merged, Oid, skip_hook_files_from_now_on};

/// How often a landing is built and verified again because trunk moved on.
pub const MOST_REPEATS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moved {
    Yes,
    /// Someone else moved it first, so the landing has to be built again.
    BySomeoneElse,
}

/// Attests a verified commit and moves the target to it. The caller holds the landing lock.
/// `retry` is the command that carries on if the user's checkout is in the way.
pub fn advance(target: &Target, ledger: &Ledger, attestation: &Attestation, retry: Hint) -> Result<Moved> {
    ledger.attest(attestation)?;
    let Candidate { trunk: from, merge: to, .. } = &attestation.candidate;
    if attestation.evidence.sandbox != Level::None {
        let files = ledger.repo.changes(from, to)?;
        if hooks::has_hook_source(ledger.repo, files.iter().map(|file| file.path.as_path())) {
            skip_hook_files_from_now_on();
        }
    }
    let verb = if attestation.reverts.is_some() { "revert" } else { "land" };
    let action = format!("{verb} {}", attestation.ticket);
    let (failure, cure) = match ledger.repo.advance(&target.name, from, to, &format!("git tf: {action}"))? {
        Advance::Done => return Ok(Moved::Yes),
        Advance::Moved => return Ok(Moved::BySomeoneElse),
        Advance::InTheWay { checkout, files } => {
            let message = format!(
                "cannot {action} yet: it would overwrite your uncommitted files in {}",
                checkout.display()
            );
            (Failure::needs_person(message).details(files), "commit, stash or move them")
        }
        Advance::Busy { checkout, operation } => {
            let message = format!(
                "cannot {action} yet: {} is in the middle of a {operation} in {}",
                target.name,
                checkout.display()
            );
            (Failure::needs_person(message), "finish or abort that")
        }
        Advance::Locked { lock_file } => {
            let message = format!("cannot {action} yet: another git command holds a lock");
            (
                Failure::needs_person(message).details([lock_file.display().to_string()]),
                "let it end, or remove the lock if none is running",
            )
        }
    };
    bail!(failure.with(Hint { purpose: format!("{cure}, {}", retry.purpose), ..retry }))
}

/// Whether `verified` is still about this trunk, this branch and these criteria.
pub fn is_current(view: &TicketView, VerifiedMerge { candidate, evidence }: &VerifiedMerge) -> Result<bool> {
    let pinned = &view.claim()?.criteria;
    let has_same_criteria = pinned.len() == evidence.criteria.len()
        && evidence.criteria.iter().zip(pinned).all(|(judged, criterion)| judged.is_about(criterion));
    Ok(has_same_criteria && candidate.trunk == view.target_tip()? && candidate.tip == view.tip()?)
}

/// Records that trunk has moved to `candidate`.
pub fn record_landing(
    ticket: &mut LockedTicket,
    Candidate { trunk, tip, merge, .. }: Candidate,
) -> Result<()> {
    ticket.ledger().mark_landed(&trunk, &[merge.clone(), tip])?;
    ticket.repo.set_ref(&landed_ref(&ticket.id), &merge, "git tf: landed")?;
    ticket.record(Event::Landed { merge })
}

/// The commit that stands for the ticket's last landing now. A rebase, or a merge on the server, makes a new one.
pub fn present_commit(view: &TicketView) -> Result<Option<Oid>> {
    let landed = view.state.landed.as_ref().map(|landed| &landed.candidate.merge);
    let Some(commit) = view.state.merged_as.as_ref().or(landed) else { return Ok(None) };
    let Some(tip) = view.repo.tip(&view.target().branch)? else { return Ok(Some(commit.clone())) };
    Ok(view.ledger().follow(commit, &tip)?.or(Some(commit.clone())))
}

/// Catches up with a landing that moved trunk and was killed before it could say so.
pub fn notice_landing(ticket: &mut LockedTicket) -> Result<()> {
    let Some(VerifiedMerge { candidate, .. }) = ticket.state.landing.clone() else { return Ok(()) };
    if ticket.repo.contains(&ticket.target_tip()?, &candidate.merge)?
        || landed_and_was_rebased(ticket, &candidate)?
    {
        record_landing(ticket, candidate)?;
    }
    Ok(())
}

/// A `pull --rebase` drops the merge from trunk, and keeps the work.
fn landed_and_was_rebased(view: &TicketView, candidate: &Candidate) -> Result<bool> {
    if !view.repo.former_tips(&view.target().branch, 0)?.contains(&candidate.merge) {
        return Ok(false);
    }
    let trunk = view.target_tip()?;
    Ok(match view.repo.merge(&trunk, &candidate.tip)? {
        Merged::Tree(tree) => tree == view.repo.tree_of(&trunk)?,
        Merged::Conflict(_) => false,
    })
}
