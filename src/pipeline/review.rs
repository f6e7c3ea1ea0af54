//! Having a fresh agent judge the change and its checks.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::calls::{self, Request};
use super::options::Agents;
use super::prompt;
use super::review_diff::diff_for_review;
use crate::agent::{self, Access, Review, Template, Tuning, Verdict};
use crate::landing::candidate::code_of;
use crate::ledger::Candidate;
use crate::lifecycle::{Event, Response, ReviewKey, ReviewRecord};
use crate::process::sandbox::Level;
use crate::project::{LockedTicket, TicketView};
use crate::proof::{self, HandBackKind, Trial};
use crate::repo::{self, Oid};
use crate::specs::find;
use crate::text;
use crate::ticket::spec::Tier;

/// How many earlier objections the reviewer is shown.
const MOST_OBJECTIONS: usize = 4;
const MAY_ONLY_READ: &str = "Read what you need and change nothing.";
const MAY_RUN: &str = "Read what you need. You may run the code with inputs of your own: the checkout is in a sandbox, \
    and is thrown away with all that you change in it.";

/// Puts the request to the reviewer, in a checkout of the given commit.
pub type AskReviewer = fn(&mut LockedTicket, &Agents, &Oid, Request) -> Result<Response<Review>>;

/// The usual way to ask.
pub fn ask(
    ticket: &mut LockedTicket,
    agents: &Agents,
    place: &Oid,
    request: Request,
) -> Result<Response<Review>> {
    calls::consult(ticket, agents, place, request)
}

/// What the reviewer is given.
pub struct Material<'a> {
    /// Its change is the one to review.
    pub candidate: &'a Candidate,
    /// The commit that the reviewer finds checked out.
    pub place: &'a Oid,
    pub trial: &'a Trial,
    pub claims: &'a Verdict,
}

/// What a review of the work at `tip` would be about. `change` stands for that work whatever it is based on.
pub fn key(view: &TicketView, tip: &Oid, change: &Oid, trial: &Trial) -> Result<ReviewKey> {
    let code = code_of(view.repo, &view.target(), &view.repo.tree_of(tip)?)?;
    let mut as_asked = Vec::new();
    let mut as_checked = Vec::new();
    let mut checks = BTreeMap::new();
    for tried in &trial.criteria {
        let command = tried.after.as_ref().map(|after| &after.task.command);
        as_asked.push((&tried.criterion.text, &tried.criterion.check));
        as_checked.push((&tried.criterion.text, command));
        if let Some(command) = command {
            checks.insert(tried.criterion.id.clone(), command.clone());
        }
    }
    let mut questions = trial.trunk_tests.questions();
    // An approval does not cover a note that came after it.
    questions.extend((1..=view.state.notes_read).map(|number| format!("note {number}")));
    Ok(ReviewKey {
        subject: repo::digest(&serde_json::to_vec(&(&code, as_checked, questions))?)?,
        work: Some(repo::digest(&serde_json::to_vec(&(change, as_asked))?)?),
        checks,
    })
}

/// Calls the reviewer, and records what it says under `key`.
pub fn review(
    ticket: &mut LockedTicket,
    agents: &Agents,
    ask: AskReviewer,
    key: ReviewKey,
    material: Material,
) -> Result<()> {
    if ticket.settings.reviewer.is_none() && agent::installed().is_none() {
        let answer = Response::Unusable("is not set".into());
        return ticket.record(Event::Reviewed(ReviewRecord { key, by: String::new(), answer }));
    }
    let agent = calls::reviewer(ticket)?;
    let Candidate { trunk, merge, .. } = material.candidate;
    let may_run = ticket.settings.sandbox.level() != Level::None;
    let blanks = [
        ("rights", if may_run { MAY_RUN } else { MAY_ONLY_READ }.into()),
        ("history", history(ticket, material.claims)?),
        ("results", proof::trial_report(material.trial)?),
        ("range", format!("{} {}", trunk.short(), merge.short())),
        ("diff", diff_for_review(ticket.repo, trunk, merge, &shown_elsewhere(ticket, merge)?)?),
    ];
    let blanks = blanks.each_ref().map(|(name, text)| (*name, text.as_str()));
    let mut tier = Tier::Contained;
    if ticket.state.claim.is_some() {
        tier = tier.max(prompt::tier(ticket)?);
    }
    // A model's name means nothing to another agent.
    let is_same_agent = ticket.settings.reviewer == ticket.settings.agent;
    let request = Request {
        role: "review",
        doing: "reviewing",
        access: if may_run { Access::Run } else { Access::Read },
        agent: agent.as_ref(),
        tier,
        tuning: &if is_same_agent { agents.tuning.clone() } else { Tuning::default() },
        prompt: &prompt::fill(ticket, Template::REVIEW, agent.as_ref(), &blanks)?,
    };
    let answer = ask(ticket, agents, material.place, request)?;
    let by = ticket.state.consulted.clone().unwrap_or_else(|| agent.name().into());
    match &answer {
        Response::Given(review) if review.objections().is_none() => {
            ticket.reporter.done("The reviewer approves")
        }
        Response::Given(_) => {}
        Response::Unusable(why) => {
            ticket.reporter.warn(format!("the reviewer {why}, so nothing that needs its word is proven"))
        }
    }
    ticket.record(Event::Reviewed(ReviewRecord { key, by, answer }))
}

/// The paths that the diff leaves out: an issue's documents, and the spec if the prompt has it as it is at `merge`.
fn shown_elsewhere(view: &TicketView, merge: &Oid) -> Result<Vec<String>> {
    let mut paths = Vec::from_iter(view.target().documents().map(str::to_owned));
    if let Some(spec) = find::current(view, &view.in_tracker()?)?
        && view.repo.read_text(merge, &spec.path)? == spec.text
    {
        paths.push(spec.path);
    }
    Ok(paths)
}

/// What the implementer said, and what came back to it before.
fn history(view: &TicketView, claims: &Verdict) -> Result<String> {
    let mut out = prompt::requests(view);
    if !claims.summary.is_empty() {
        let mut said = claims.summary.clone();
        for test in &claims.changed_tests {
            write!(said, "\nChanged {}: {}", test.path, test.why)?;
        }
        writeln!(out, "\n## The implementer says\n\n{}", text::quoted(&said))?;
    }
    for attempt in view.state.attempts.iter().filter(|attempt| attempt.hand_back.kind != HandBackKind::Review)
    {
        writeln!(
            out,
            "\nAn earlier try went back, because:\n\n{}",
            text::quoted(&attempt.hand_back.summary)
        )?;
    }
    let objections = view.state.reviews.open_objections();
    for objection in &objections[objections.len().saturating_sub(MOST_OBJECTIONS)..] {
        writeln!(out, "\nA reviewer objected to an earlier version. Block again if this still holds:")?;
        writeln!(out, "\n{}", text::quoted(&objection.join("\n")))?;
    }
    Ok(out)
}
