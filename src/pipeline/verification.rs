//! From the branch as it stands to a verdict: build the merge, inspect it, test it, have it reviewed.

use anyhow::{Result, bail};

use super::authorship::author;
use super::first_green;
use super::options::{Agents, Submitter, Verifying};
use super::review::{self, AskReviewer, Material};
pub use super::work::Verified;
use super::work::{Inspected, Work, inspect_merge};
use crate::agent::Verdict;
use crate::error::Failure;
use crate::exec;
use crate::guard::audit::Scope;
use crate::landing::candidate::{self, Built, Purpose};
use crate::landing::rebase;
use crate::lifecycle::Event;
use crate::project::{Action, LockedTicket, TicketView};
use crate::proof::verdict::Author;
use crate::proof::{CachePolicy, Tested, Trial};
use crate::repo::Oid;
use crate::workspace::{branch, rewrite};

/// How far the checks and the review have brought work on which the recipe has not run.
pub enum Reviewed {
    /// Only the recipe can still stop the work at `tip`.
    Ready {
        trial: Box<Trial>,
        tip: Oid,
        /// The checks that will then have proven a criterion.
        proofs: Vec<String>,
    },
    HandedBack,
    /// Nothing can be said without the recipe.
    NotYet,
}

/// Verifies the branch for landing, and records the verdict. With no `reviewer`, work that needs one is left waiting.
pub fn verify_and_record(
    ticket: &mut LockedTicket,
    verifying: Verifying,
    agents: &Agents,
    reviewer: Option<AskReviewer>,
) -> Result<()> {
    let trunk = ticket.target_tip()?;
    let verified = match inspect_branch(ticket, &trunk, verifying.submitter, Purpose::Landing)? {
        Inspected::Fit(work) => test_and_review(ticket, &work, verifying, agents, reviewer)?,
        Inspected::Unfit(hand_back) => Verified::Red(hand_back),
    };
    record(ticket, verified, &trunk)
}

/// Does all that does not depend on the ticket's place in the merge train. It records no verdict but a hand-back.
pub fn review_before_the_recipe(
    ticket: &mut LockedTicket,
    verifying: Verifying,
    agents: &Agents,
) -> Result<Reviewed> {
    let trunk = ticket.target_tip()?;
    let work = match inspect_branch(ticket, &trunk, verifying.submitter, Purpose::Preview)? {
        Inspected::Fit(work) => work,
        Inspected::Unfit(fault) => {
            return ticket.record(Event::HandedBack { fault }).map(|()| Reviewed::HandedBack);
        }
    };
    first_green::refuse_if_another_copy_is_tested(ticket, agents)?;
    let policy = cache_policy(ticket, verifying);
    let trial = ticket.watched(Scope::Repository, "its verification", |ticket, runner| {
        work.test_checks_alone(ticket, runner, policy, verifying, agents)
    })?;
    let Some(trial) = trial else { return Ok(Reviewed::NotYet) };
    let tested = Tested::Passed(Box::new(trial));
    match (decide_with_review(ticket, &work, &tested, agents, Some(review::ask))?, tested) {
        (Verified::Red(fault), _) => {
            ticket.record(Event::HandedBack { fault }).map(|()| Reviewed::HandedBack)
        }
        (Verified::Green(green), Tested::Passed(trial)) => {
            Ok(Reviewed::Ready { trial, tip: work.candidate.tip, proofs: green.evidence.proofs() })
        }
        _ => Ok(Reviewed::NotYet),
    }
}

/// Makes the branch ready to land on `trunk`, and inspects its merge.
fn inspect_branch(
    ticket: &LockedTicket,
    trunk: &Oid,
    submitter: Submitter,
    purpose: Purpose,
) -> Result<Inspected> {
    branch::refuse_if_untidy(ticket, Action::Finish)?;
    if submitter != Submitter::Person {
        branch::refuse_if_users_files_are_committed(ticket)?;
    }
    if ticket.state.tip_before_agents.is_some() {
        rewrite::sign_new_commits(ticket)?;
    }
    // Asked before any rebase, whose new commits would pass for a person's.
    let author = author(ticket, &ticket.tip()?, submitter)?;
    let built = match rebase::leave_dropped_base(ticket, trunk)? {
        Some(conflict) => Built::Unmergeable(conflict),
        None => candidate::build(ticket, trunk.clone(), ticket.tip()?, purpose)?,
    };
    inspect_merge(ticket, built, author, ticket.state.claims.clone(), submitter)
}

/// Records the verdict on a merge into `trunk`.
pub fn record(ticket: &mut LockedTicket, verified: Verified, trunk: &Oid) -> Result<()> {
    match verified {
        Verified::Green(mut verified) => {
            verified.candidate = candidate::seal(ticket, verified.candidate, verified.evidence.proofs())?;
            ticket.record(Event::Verified(verified))
        }
        Verified::Unreviewed(_) => ticket.record(Event::AwaitingReview),
        Verified::Red(fault) => ticket.record(Event::HandedBack { fault }),
        Verified::TrunkRed(fault) => {
            let failure = Failure::refused(format!(
                "{}, so {} is not to blame and has not landed",
                fault.summary, ticket.id
            ))
            .general()
            .details(fault.evidence.clone())
            .with(first_green::repair_hint(ticket))
            .hint("otherwise find the cause with", ["verify", "--trunk"])
            .then(ticket.hint("when trunk is green, carry on with", Action::Flow));
            first_green::note_red(ticket, trunk)?;
            ticket.record(Event::TrunkRed { fault })?;
            bail!(failure)
        }
    }
}

/// The verdict that `finish` would reach, with `answer` as the agent's if there is one. Only a review is recorded.
pub fn preview(
    ticket: &mut LockedTicket,
    answer: Option<Verdict>,
    verifying: Verifying,
    agents: &Agents,
) -> Result<Verified> {
    match inspect_for_preview(ticket, answer, verifying.submitter)? {
        Inspected::Fit(work) => test_and_review(ticket, &work, verifying, agents, Some(review::ask)),
        Inspected::Unfit(hand_back) => Ok(Verified::Red(hand_back)),
    }
}

/// The same for an agent that asks during its call. No reviewer is called, and nothing is remembered.
pub fn preview_for_agent(view: &TicketView, answer: Option<Verdict>, agents: &Agents) -> Result<Verified> {
    let work = match inspect_for_preview(view, Some(answer.unwrap_or_else(Verdict::bare)), Submitter::Agent)?
    {
        Inspected::Fit(work) => work,
        Inspected::Unfit(hand_back) => return Ok(Verified::Red(hand_back)),
    };
    let tested = exec::watched(view.host(), &view.id, Scope::Repository, |runner| {
        work.test(view, runner, CachePolicy::ReadOnly, Verifying::default(), agents, None)
    })?;
    work.decide(view, &tested)
}

/// An agent's uncommitted files count, since they will be committed for it.
fn inspect_for_preview(
    view: &TicketView,
    answer: Option<Verdict>,
    submitter: Submitter,
) -> Result<Inspected> {
    view.claim()?;
    view.settings.recipe()?;
    let tip = if answer.is_none() && view.state.open_call.is_none() {
        branch::refuse_if_untidy(view, Action::Verify)?;
        view.tip()?
    } else {
        branch::snapshot(view)?
    };
    let (author, claims) = match answer {
        Some(answer) => (Author::Agent, Some(answer.following(view.state.claims.as_ref()))),
        None => (author(view, &tip, submitter)?, view.state.claims.clone()),
    };
    let built = candidate::build(view, view.target_tip()?, tip, Purpose::Preview)?;
    inspect_merge(view, built, author, claims, submitter)
}

pub fn cache_policy(view: &TicketView, verifying: Verifying) -> CachePolicy {
    if verifying.rerun {
        CachePolicy::Rerun
    } else if view.state.is_call_unjudged {
        CachePolicy::RetryFailures
    } else {
        CachePolicy::Normal
    }
}

fn test_and_review(
    ticket: &mut LockedTicket,
    work: &Work,
    verifying: Verifying,
    agents: &Agents,
    reviewer: Option<AskReviewer>,
) -> Result<Verified> {
    first_green::refuse_if_another_copy_is_tested(ticket, agents)?;
    let policy = cache_policy(ticket, verifying);
    let tested = ticket.watched(Scope::Repository, "its verification", |ticket, runner| {
        work.test(ticket, runner, policy, verifying, agents, None)
    })?;
    decide_with_review(ticket, work, &tested, agents, reviewer)
}

fn decide_with_review(
    ticket: &mut LockedTicket,
    work: &Work,
    tested: &Tested,
    agents: &Agents,
    reviewer: Option<AskReviewer>,
) -> Result<Verified> {
    let verified = work.decide(ticket, tested)?;
    let (Verified::Unreviewed(_), Tested::Passed(trial), Some(ask)) = (&verified, tested, reviewer) else {
        return Ok(verified);
    };
    let key = work.review_key(ticket, trial)?;
    let material =
        Material { candidate: &work.candidate, place: &work.candidate.merge, trial, claims: &work.claims };
    review::review(ticket, agents, ask, key, material)?;
    work.decide(ticket, tested)
}
