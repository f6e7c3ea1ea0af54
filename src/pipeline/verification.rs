//! From the branch as it stands to a verdict: build the merge, inspect it, test it, have it reviewed.

use std::path::Path;

use anyhow::{Result, bail};

use super::authorship::author;
use super::options::{Agents, Submitter, Verifying};
use super::review::{self, AskReviewer, Material};
use super::{earlier_checks, first_green};
use crate::agent::Verdict;
use crate::error::Failure;
use crate::exec::{self, Runner};
use crate::guard::audit::Scope;
use crate::landing::candidate::{self, Built, Purpose, code_of};
use crate::landing::{inspect, rebase};
use crate::ledger::{Candidate, VerifiedMerge};
use crate::lifecycle::{Event, ReviewKey};
use crate::project::{Action, LockedTicket, TicketView};
use crate::proof::verdict::{self, Author, Facts, Reviews, Ruling};
use crate::proof::{self, CachePolicy, HandBack, HandBackKind, Submission, Tested};
use crate::repo::{FileChange, Oid};
use crate::specs::pinned;
use crate::store::TrunkStanding;
use crate::workspace::{branch, rewrite};

/// The answer to "would it land?", as `verify --json` prints it.
#[derive(serde::Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Verified {
    Green(Box<VerifiedMerge>),
    /// Green so far. The evidence supposes that the reviewer will agree.
    #[serde(rename = "green")]
    Unreviewed(Box<VerifiedMerge>),
    Red(HandBack),
    TrunkRed(HandBack),
}

/// A merge that has passed inspection, with all that is known about it before any command runs.
struct Work {
    candidate: Candidate,
    /// What differs from trunk, apart from the spec and the stages' documents.
    files: Vec<FileChange>,
    author: Author,
    claims: Verdict,
    is_overruled: bool,
    doubts: Vec<String>,
}

enum Inspected {
    Fit(Box<Work>),
    Unfit(HandBack),
}

/// Verifies the branch for landing, and records the verdict. With no `reviewer`, work that needs one is left waiting.
pub fn verify_and_record(
    ticket: &mut LockedTicket,
    verifying: Verifying,
    agents: &Agents,
    reviewer: Option<AskReviewer>,
) -> Result<()> {
    branch::refuse_if_untidy(ticket, Action::Finish)?;
    if verifying.submitter != Submitter::Person {
        branch::refuse_if_users_files_are_committed(ticket)?;
    }
    if ticket.state.tip_before_agents.is_some() {
        rewrite::sign_new_commits(ticket)?;
    }
    // Asked before any rebase, whose new commits would pass for a person's.
    let author = author(ticket, &ticket.tip()?, verifying.submitter)?;
    let trunk = ticket.target_tip()?;
    let tested_trunk = trunk.as_str().to_owned();
    let built = match rebase::leave_dropped_base(ticket, &trunk)? {
        Some(conflict) => Built::Unmergeable(conflict),
        None => candidate::build(ticket, trunk, ticket.tip()?, Purpose::Landing)?,
    };
    let claims = ticket.state.claims.clone();
    let verified = match inspect_merge(ticket, built, author, claims, verifying.submitter)? {
        Inspected::Fit(work) => test_and_review(ticket, &work, verifying, agents, reviewer)?,
        Inspected::Unfit(hand_back) => Verified::Red(hand_back),
    };
    match verified {
        Verified::Green(verified) => ticket.record(Event::Verified(verified)),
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
            ticket.project.store.set_trunk_standing(&TrunkStanding::Red { commit: tested_trunk })?;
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
        test(view, &work, runner, CachePolicy::ReadOnly, Verifying::default(), agents)
    })?;
    Ok(decide(view, &work, &tested, review_key(view, &work, &tested)?.as_ref()))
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

fn inspect_merge(
    view: &TicketView,
    built: Built,
    author: Author,
    claims: Option<Verdict>,
    submitter: Submitter,
) -> Result<Inspected> {
    let candidate = match built {
        Built::Candidate(candidate) => candidate,
        Built::Unmergeable(hand_back) => return Ok(Inspected::Unfit(hand_back)),
    };
    let target = view.target();
    let branch_tree = view.repo.tree_of(&candidate.tip)?;
    if submitter != Submitter::Person && is_as_rejected(view, &branch_tree)? {
        let summary = "the work is still as it was when a person rejected it";
        let remedy = "Read the reason in the notes, and change the work accordingly.";
        return Ok(Inspected::Unfit(HandBack::new(HandBackKind::Rejected, summary, remedy)));
    }
    // A person who commits a local file by hand means to.
    if author != Author::Person
        && let Some(hand_back) = inspect::local_files_in(view, &candidate.tip, &candidate.trunk)?
    {
        return Ok(Inspected::Unfit(hand_back));
    }

    let mut files = view.repo.changes(&candidate.trunk, &candidate.merge)?;
    let is_overruled = view.state.overruled_tree.as_ref() == Some(&branch_tree);
    let mut doubts = inspect::rule_changes(view, &candidate, &files)?;
    match inspect::junk_in(view, &candidate, &files)? {
        Some(junk) if is_overruled && junk.can_be_overruled() => {
            doubts.push(format!("{} in {}", junk.summary, junk.evidence.join(", ")));
        }
        Some(junk) => return Ok(Inspected::Unfit(junk)),
        None => {}
    }

    let spec = view.claim()?.spec.as_ref().map(|spec| Path::new(&spec.path));
    files.retain(|file| Some(file.path.as_path()) != spec && !target.is_document(&file.path));
    if files.is_empty() {
        return Ok(Inspected::Unfit(HandBack::no_changes(&format!("{} but its spec", target.name))));
    }
    if author == Author::Agent
        && let Some(hand_back) = pinned::edit_in(view, &candidate)?
    {
        return Ok(Inspected::Unfit(hand_back));
    }
    let claims = claims.filter(|_| author != Author::Person).unwrap_or_else(Verdict::bare);
    Ok(Inspected::Fit(Box::new(Work { candidate, files, author, claims, is_overruled, doubts })))
}

fn is_as_rejected(view: &TicketView, tree: &Oid) -> Result<bool> {
    let Some(rejected) = &view.state.rejected_tree else { return Ok(false) };
    let target = view.target();
    Ok(code_of(view.repo, &target, rejected)? == code_of(view.repo, &target, tree)?)
}

fn test_and_review(
    ticket: &mut LockedTicket,
    work: &Work,
    verifying: Verifying,
    agents: &Agents,
    reviewer: Option<AskReviewer>,
) -> Result<Verified> {
    first_green::refuse_if_another_copy_is_tested(ticket, agents)?;
    let policy = if verifying.rerun {
        CachePolicy::Rerun
    } else if ticket.state.is_call_unjudged {
        CachePolicy::RetryFailures
    } else {
        CachePolicy::Normal
    };
    let tested = ticket.watched(Scope::Repository, "its verification", |ticket, runner| {
        test(ticket, work, runner, policy, verifying, agents)
    })?;
    let key = review_key(ticket, work, &tested)?;
    let verified = decide(ticket, work, &tested, key.as_ref());
    let (Verified::Unreviewed(_), Tested::Passed(trial), Some(key), Some(ask)) =
        (&verified, &tested, key, reviewer)
    else {
        return Ok(verified);
    };
    let material =
        Material { candidate: &work.candidate, place: &work.candidate.merge, trial, claims: &work.claims };
    review::review(ticket, agents, ask, key.clone(), material)?;
    Ok(decide(ticket, work, &tested, Some(&key)))
}

fn test(
    view: &TicketView,
    work: &Work,
    runner: &Runner,
    policy: CachePolicy,
    verifying: Verifying,
    agents: &Agents,
) -> Result<Tested> {
    let submission = Submission {
        candidate: &work.candidate,
        code: &code_of(view.repo, &view.target(), &work.candidate.tree)?,
        work: code_of(view.repo, &view.target(), &view.repo.tree_of(&work.candidate.tip)?)?,
        files: work.files.clone(),
        criteria: &view.claim()?.criteria,
        surfaces: &pinned::parsed(view)?.surfaces,
        claims: &work.claims,
        earlier_checks: earlier_checks::touching(view, &work.files)?,
        must_turn_trunk_green: verifying.repair || first_green::has_no_tests_yet(view)?,
    };
    let mut tested =
        proof::with_verifier(runner, policy, &*agents.budget, |verifier| proof::test(verifier, submission))?;
    if let Tested::Passed(trial) = &mut tested {
        trial.doubts.extend(work.doubts.iter().cloned());
    }
    Ok(tested)
}

/// None for work that does not pass, which no reviewer sees.
fn review_key(view: &TicketView, work: &Work, tested: &Tested) -> Result<Option<ReviewKey>> {
    match tested {
        Tested::Passed(trial) => Ok(Some(review::key(view, &work.candidate.tip, trial)?)),
        _ => Ok(None),
    }
}

fn decide(view: &TicketView, work: &Work, tested: &Tested, key: Option<&ReviewKey>) -> Verified {
    let reviews = match (key, tested) {
        (Some(key), Tested::Passed(trial)) => view.state.reviews.of_work(key, &trial.plain_criteria()),
        _ => Reviews::none(),
    };
    let ruling = verdict::decide(Facts {
        tested,
        author: work.author,
        claims: &work.claims,
        reviews: &reviews,
        is_overruled: work.is_overruled,
        trunk: &view.target().name,
    });
    let with_merge = |evidence| Box::new(VerifiedMerge { candidate: work.candidate.clone(), evidence });
    match ruling {
        Ruling::Land(evidence) => Verified::Green(with_merge(evidence)),
        Ruling::NeedsReview(evidence) => Verified::Unreviewed(with_merge(evidence)),
        Ruling::HandBack(hand_back) => Verified::Red(hand_back),
        Ruling::TrunkIsRed(hand_back) => Verified::TrunkRed(hand_back),
    }
}
