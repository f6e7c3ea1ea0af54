//! The one verdict: hand back, Testing or Done. No I/O, so the same facts always get the same answer.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::hand_back::HandBack;
use super::result::CommandResult;
use super::trial::{Canary, Reach, Tested, Trial, TriedCriterion, TrunkTests, TrunkTestsOutcome};
use crate::agent::{ChangedTest, Verdict};
use crate::ledger::{Before, EarlierCheck, Evidence, FlakeCause, Judged, Reviewed, Shortfall, TestCounts};
use crate::text;
use crate::ticket::{Criterion, DoneBy, Standing, State, Ticket, checklist};

/// The reason of a criterion that only a doubt holds back.
const IN_DOUBT: &str = "the checklist has a question about this change, which only you can answer";

/// Who wrote the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Person,
    Agent,
    /// An agent began it, and a person has added commits and puts it forward.
    AgentThenPerson,
}

/// All that reviewers have said about the work.
#[derive(Clone, Debug)]
pub struct Reviews {
    /// The review of this very work and these very checks. `Pending` if there has been none.
    pub current: Reviewed,
    /// What a reviewer objected to in this very work. No later review takes it back.
    pub objections: Option<Vec<String>>,
    /// A reviewer objected to an earlier version, and none has approved since.
    pub has_open_objection: bool,
    /// The ids of the criteria whose present check a reviewer found not to show them, with its words.
    pub not_shown: BTreeMap<String, String>,
    /// The ids of the criteria that ask for docs or tests, and that the current review finds met.
    pub confirmed: BTreeSet<String>,
}

impl Reviews {
    pub fn none() -> Self {
        Self {
            current: Reviewed::Pending,
            objections: None,
            has_open_objection: false,
            not_shown: BTreeMap::new(),
            confirmed: BTreeSet::new(),
        }
    }
}

/// All that a verdict depends on.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    pub tested: &'a Tested,
    pub author: Author,
    /// What agents have said about the work.
    pub claims: &'a Verdict,
    pub reviews: &'a Reviews,
    /// A person has said that this work is to land whatever the objections.
    pub is_overruled: bool,
    /// The name of the branch that it lands on, for messages.
    pub trunk: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    HandBack(HandBack),
    /// Trunk fails too, so the work neither lands nor is to blame.
    TrunkIsRed(HandBack),
    /// A reviewer must see it first. The evidence supposes that the reviewer will agree.
    NeedsReview(Evidence),
    /// It may land, as Done or Testing: see [`Evidence::earns`].
    Land(Evidence),
}

pub fn decide(facts: Facts) -> Ruling {
    let trial = match facts.tested {
        Tested::Passed(trial) => trial,
        Tested::Failed(failure) => return Ruling::HandBack(HandBack::red(failure, facts.trunk)),
        Tested::BreaksSetup(setup) => return Ruling::HandBack(HandBack::breaks_setup(setup, facts.trunk)),
        Tested::LacksTests(surfaces) => return Ruling::HandBack(HandBack::untested(surfaces.clone())),
        Tested::TrunkFails(failure) => {
            return Ruling::TrunkIsRed(HandBack::trunk_is_red(failure, facts.trunk));
        }
    };
    let mut doubts = trial.doubts.clone();
    let is_agents_to_mend = facts.author == Author::Agent && !facts.is_overruled;

    for flake in trial.flakes.iter().filter(|flake| !flake.cause.clears_the_change()) {
        if flake.cause == FlakeCause::OwnTest && is_agents_to_mend {
            return Ruling::HandBack(HandBack::flaky(flake));
        }
        doubts.push(flake.to_string());
    }

    let edits = trial.trunk_tests.edits();
    if let Some(failure) = trial.trunk_tests.breakage() {
        let declared = declaration(&trial.trunk_tests, facts.claims);
        if declared.is_none() && is_agents_to_mend {
            return Ruling::HandBack(HandBack::undeclared(&edits, failure));
        }
        let mut doubt = format!("it {}, and trunk's tests fail with the new code", edits.join(", "));
        if let Some(test) = declared {
            doubt += &format!(" (the agent says: {})", text::shorten(&text::one_line(&test.why), 300));
        }
        doubts.push(doubt);
    }
    if matches!(trial.trunk_tests.outcome, TrunkTestsOutcome::NotSetUp) {
        doubts.push(format!("it {}, and trunk's versions could not be set up to run", edits.join(", ")));
    }

    for broken in &trial.broken_checks {
        let EarlierCheck { ticket, criterion, command } = &broken.check;
        let names_it = |test: &ChangedTest| test.path == ticket.as_str() || command.contains(&test.path);
        if is_agents_to_mend && !facts.claims.changed_tests.iter().any(names_it) {
            return Ruling::HandBack(HandBack::breaks_done_ticket(broken));
        }
        doubts.push(format!(
            "it breaks `{command}`, the check of {ticket}'s {criterion}, which accepting retires"
        ));
    }

    let mut review = facts.reviews.current.clone();
    if let Some(objections) = &facts.reviews.objections {
        if !facts.is_overruled {
            return Ruling::HandBack(HandBack::objected(objections.clone()));
        }
        let said = text::one_line(&objections.join("; "));
        doubts.push(format!("a person overruled the reviewer's objection ({})", text::shorten(&said, 400)));
        review = Reviewed::Skipped { why: "a person overruled the reviewer".into() };
    } else if review == Reviewed::Pending && facts.author == Author::Person {
        review = Reviewed::Skipped { why: "it is all a person's own work".into() };
    } else if review == Reviewed::Pending && facts.is_overruled {
        doubts.push("it holds an agent's work, and a person landed it without a review".into());
        review = Reviewed::Skipped { why: "a person overruled the reviewer".into() };
    }
    if matches!(review, Reviewed::Skipped { .. }) {
        doubts.extend(trial.trunk_tests.questions());
        if facts.reviews.has_open_objection
            && facts.reviews.objections.is_none()
            && facts.author != Author::Person
        {
            doubts.push("the reviewer objected to an earlier version, and has not seen this one".into());
        }
    }

    let evidence = evidence(trial, review, facts.reviews, doubts);
    if evidence.review == Reviewed::Pending { Ruling::NeedsReview(evidence) } else { Ruling::Land(evidence) }
}

/// The entry by which the agent said that it changed one of the tests.
fn declaration<'a>(tests: &TrunkTests, claims: &'a Verdict) -> Option<&'a ChangedTest> {
    claims.changed_tests.iter().find(|test| {
        let file = test.path.split("::").next().unwrap_or(&test.path);
        let path = Path::new(file.trim_start_matches("./"));
        tests.changed.iter().any(|changed| path.ends_with(&changed.path))
    })
}

fn evidence(trial: &Trial, review: Reviewed, reviews: &Reviews, doubts: Vec<String>) -> Evidence {
    let mut criteria = Vec::new();
    for tried in &trial.criteria {
        let mut earned = standing_of(tried, trial.reach, &review, reviews);
        if earned.is_ok() && !doubts.is_empty() {
            earned = Err((Shortfall::InDoubt, IN_DOUBT.into()));
        }
        let status = *earned.as_ref().unwrap_or(&Standing::Residual);
        let (shortfall, reason) = earned.err().unzip();
        criteria.push(Judged {
            criterion: Criterion { status, ..tried.criterion.clone() },
            ran: tried.after.as_ref().map(|after| after.ran.clone()),
            before: tried.before.as_ref().map(|before| before.outcome),
            reason,
            shortfall,
            manual: tried.manual.clone(),
        });
    }
    Evidence {
        recipe: trial.recipe.ran.clone(),
        criteria,
        doubts,
        change_is_untested: trial.reach == Reach::Code
            && trial.criteria.iter().any(|tried| tried.canary == Some(Canary::CheckPasses)),
        flakes: trial.flakes.clone(),
        broken_tests: trial
            .trunk_tests
            .breakage()
            .map(|failure| failure.failures.clone())
            .unwrap_or_default(),
        broken_checks: trial.broken_checks.iter().map(|broken| broken.check.clone()).collect(),
        review,
        size: trial.size,
        sandbox: trial.sandbox,
    }
}

/// What a criterion earns, or else what it lacks and why, as a clause.
fn standing_of(
    tried: &TriedCriterion,
    reach: Reach,
    review: &Reviewed,
    reviews: &Reviews,
) -> Result<Standing, (Shortfall, String)> {
    let missing = shortfall_of_commands(tried).or_else(|| shortfall_of_review(tried, review, reviews));
    if reach == Reach::Code {
        return match missing {
            None => Ok(Standing::Proven),
            Some((shortfall, why)) if reviews.confirmed.contains(&tried.criterion.id) => Err((
                shortfall,
                format!(
                    "{why}, and the reviewer's word is enough only for a change to prose or added tests alone"
                ),
            )),
            Some(missing) => Err(missing),
        };
    }
    // No behaviour has changed, so there is nothing for a check to prove.
    let is_confirmed = *review == Reviewed::Pending || reviews.confirmed.contains(&tried.criterion.id);
    let is_disputed = reviews.not_shown.contains_key(&tried.criterion.id);
    let has_sound_check = tried.after.as_ref().is_none_or(|after| after.problem().is_none());
    match missing {
        _ if is_confirmed && !is_disputed && has_sound_check => Ok(Standing::Reviewed),
        Some(missing) => Err(missing),
        None if tried.has_persons_check() => Ok(Standing::Proven),
        None => Err((
            Shortfall::NotConfirmed,
            "no behaviour has changed, and no reviewer has confirmed it".into(),
        )),
    }
}

/// Why the commands alone rule out a proof.
fn shortfall_of_commands(tried: &TriedCriterion) -> Option<(Shortfall, String)> {
    let Some(after) = &tried.after else { return Some((Shortfall::NoCheck, "no check decides it".into())) };
    if after.ran.ran_no_tests {
        return Some((Shortfall::RanNoTests, "it ran no tests".into()));
    }
    if let Some(counts) = after.ran.tests.filter(TestCounts::is_mostly_skipped) {
        return Some((Shortfall::MostlySkipped, format!("it skipped most of its tests ({counts})")));
    }
    if tried.needs_canary() {
        let why = match tried.canary {
            Some(Canary::CheckFails) => return None,
            Some(Canary::CheckPasses) => "it still passes with the changed files broken on purpose",
            Some(Canary::Inconclusive) | None => {
                "it was not seen to fail with the changed files broken on purpose"
            }
        };
        return Some((Shortfall::ChangeUntested, format!("{why}, so it may not test them")));
    }
    if tried.has_persons_check() {
        return None;
    }
    let why = match tried.before.as_ref().map(|before| before.outcome) {
        Some(before) if before.is_failure() && !tried.criterion.is_about_no_change() => return None,
        Some(Before::Passed) => "it passes without the change too".into(),
        Some(before) => format!("without the change it {before}"),
        None => "it was not run without the change".into(),
    };
    Some((Shortfall::WrongBefore, why))
}

fn shortfall_of_review(
    tried: &TriedCriterion,
    review: &Reviewed,
    reviews: &Reviews,
) -> Option<(Shortfall, String)> {
    if let Some(said) = reviews.not_shown.get(&tried.criterion.id) {
        let said = text::one_line(said);
        let why = format!("the reviewer finds that it does not show this ({})", text::shorten(&said, 400));
        return Some((Shortfall::NotShown, why));
    }
    if matches!(review, Reviewed::Skipped { .. }) && !tried.has_persons_check() {
        return Some((Shortfall::Unreviewed, "no reviewer has agreed that it shows this".into()));
    }
    None
}

/// Whether evidence still holds on a later commit, on which its commands gave `results`.
pub fn still_holds(results: &[CommandResult]) -> bool {
    results.iter().all(|result| result.problem().is_none())
}

/// Adds a doubt that has come up since the verdict. No criterion is settled while there is one.
pub fn add_doubt(evidence: &mut Evidence, doubt: String) {
    evidence.doubts.push(doubt);
    for judged in evidence.criteria.iter_mut().filter(|judged| judged.criterion.status.is_settled()) {
        judged.criterion.status = Standing::Residual;
        judged.shortfall = Some(Shortfall::InDoubt);
        judged.reason = Some(IN_DOUBT.into());
    }
}

/// Moves a ticket whose work has landed to Done or Testing. No other code makes a ticket Done by
/// its criteria. With no `evidence`, git tf has not seen the work pass.
pub fn close(ticket: &mut Ticket, evidence: Option<&Evidence>) {
    let judged = evidence.map_or(&[][..], |evidence| &evidence.criteria);
    for criterion in &mut ticket.criteria {
        // A criterion that was added or changed since the verdict has no evidence.
        let same = judged.iter().find(|judged| judged.is_about(criterion));
        criterion.status = same.map_or(Standing::Residual, |judged| judged.criterion.status);
    }
    let all_settled = ticket.criteria.iter().all(|criterion| criterion.status.is_settled());
    if all_settled && evidence.is_some_and(|evidence| evidence.earns() == State::Done) {
        let done_by = if judged.iter().any(|judged| judged.criterion.status == Standing::Reviewed) {
            DoneBy::Reviewed
        } else if judged.iter().all(|judged| judged.before.is_some()) {
            DoneBy::Proven
        } else {
            DoneBy::Checked
        };
        ticket.move_to(State::Done);
        ticket.done_by = Some(done_by);
        return;
    }
    let steps = match evidence {
        Some(evidence) => evidence.checklist(),
        None => {
            let step = |Criterion { id, text, .. }: &Criterion| {
                format!("Confirm {id}, which was merged unverified: {text}")
            };
            ticket.criteria.iter().map(step).collect()
        }
    };
    ticket.move_to(State::Testing);
    ticket.description = checklist::with(&ticket.description, &ticket.title, steps.into_iter());
}
