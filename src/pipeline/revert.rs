//! Undoing a ticket's landing. A revert is one more landing: it is verified and attested like any other.

use anyhow::{Result, bail};

use super::options::Agents;
use crate::agent::Verdict;
use crate::error::{Failure, Hint};
use crate::guard::audit::Scope;
use crate::landing::trunk::{self, MOST_REPEATS, Moved};
use crate::ledger::{Attestation, Candidate, VerifiedMerge};
use crate::lifecycle::Event;
use crate::project::LockedTicket;
use crate::project::message::Message;
use crate::proof::verdict::{self, Author, Facts, Reviews, Ruling};
use crate::proof::{self, CachePolicy, Submission};
use crate::repo::{Merged, Oid};

/// Lands the reverse of the ticket's last landing, if the recipe passes with it. Returns the commit,
/// which is yet to be deployed, or None if trunk holds nothing of the ticket.
pub fn revert(ticket: &mut LockedTicket, agents: &Agents, reason: &str) -> Result<Option<Oid>> {
    let id = ticket.id.clone();
    let target = ticket.target();
    let without_revert =
        || Hint::tf("to reopen it and have the agent undo it", ["reject", id.as_str(), reason]);
    let retry = |purpose: &str| Hint::tf(purpose, ["reject", id.as_str(), reason, "--revert"]);
    let Some(VerifiedMerge { candidate: landed, .. }) = ticket.state.landed.clone() else {
        let message = format!("git tf landed nothing for {id}, so it has nothing to revert");
        bail!(Failure::refused(message).with(without_revert()));
    };
    let title = ticket.in_tracker()?.title;
    let message = Message {
        plain: format!("Revert {id}: {title}"),
        kind: "revert",
        body: format!("{}\n\nThis reverts {}.", reason.trim(), landed.merge),
        ..Message::chore(title)
    };

    let _lock = ticket.project.store.lock_landing(ticket.reporter)?;
    for _ in 0..=MOST_REPEATS {
        ticket.refuse_standing_findings()?;
        let trunk = ticket.target_tip()?;
        if let Some(earlier) = &ticket.state.undeployed_revert
            && ticket.repo.contains(&trunk, earlier)?
        {
            return Ok(Some(earlier.clone()));
        }
        let tree = match ticket.repo.apply(&landed.merge, &landed.trunk, &trunk)? {
            Merged::Tree(tree) if tree == ticket.repo.tree_of(&trunk)? => return Ok(None),
            Merged::Tree(tree) => tree,
            Merged::Conflict(files) => {
                let message = format!("reverting {id} conflicts with later work on {}", target.name);
                bail!(Failure::refused(message).details(files).with(without_revert()))
            }
        };
        let commit = ticket.repo.commit(&tree, &[&trunk], &message.compose(ticket)?.edited)?;
        let candidate = Candidate { trunk, tip: commit.clone(), merge: commit.clone(), tree };
        let evidence = match judge(ticket, agents, &candidate)? {
            Ruling::Land(evidence) => evidence,
            Ruling::NeedsReview(_) => bail!("a person's revert needs no review"),
            Ruling::HandBack(why) | Ruling::TrunkIsRed(why) => {
                let message = format!("with {id} reverted, {}", why.summary);
                bail!(Failure::refused(message).details(why.evidence).with(without_revert()))
            }
        };
        ticket.record(Event::Reverting { commit: commit.clone() })?;
        let attestation = Attestation {
            format: Attestation::FORMAT,
            ticket: id.clone(),
            base: Some(target.branch.clone()),
            method: None,
            candidate,
            evidence,
            agent: None,
            dollars: None,
            reverts: Some(landed.merge.clone()),
        };
        if trunk::advance(&target, &ticket.ledger(), &attestation, retry("then run"))? == Moved::Yes {
            return Ok(Some(commit));
        }
    }
    bail!(Failure::limit(format!("{} kept moving", target.name)).with(retry("when it is quieter")))
}

/// The verdict on a revert, which is a person's work with no criteria.
fn judge(ticket: &mut LockedTicket, agents: &Agents, candidate: &Candidate) -> Result<Ruling> {
    let claims = Verdict::bare();
    let submission = Submission {
        work: candidate.tree.clone(),
        candidate,
        code: &candidate.tree,
        files: Vec::new(),
        criteria: &[],
        surfaces: &[],
        claims: &claims,
        earlier_checks: Vec::new(),
        must_turn_trunk_green: false,
        known: None,
        on_failure: None,
    };
    // There is no `--rerun` for a revert, so an earlier failure must not bar it for good.
    let policy = CachePolicy::Rerun;
    let tested = ticket.watched(Scope::Repository, "the verification of its revert", |_, runner| {
        proof::with_verifier(runner, policy, &*agents.budget, |verifier| proof::test(verifier, submission))
    })?;
    Ok(verdict::decide(Facts {
        tested: &tested,
        author: Author::Person,
        claims: &claims,
        reviews: &Reviews::none(),
        is_overruled: false,
        trunk: &ticket.target().name,
    }))
}
