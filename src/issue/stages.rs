//! One run of a stage, and the way on from it.

use anyhow::{Result, bail};

use super::approval::{approve, interview};
use super::documents::file_documents;
use super::gate::{Tried, send_back, try_commands};
use super::integrate::integrate;
use super::pull::{explain_draft, open_draft};
use super::stage_call::{ask, review_as_stage, work_on};
use super::state::{issue_state, record};
use crate::agent::{Review, Stage, StageAnswer};
use crate::error::Failure;
use crate::lifecycle::{Event, IssueEvent, Position, Step};
use crate::pipeline::Options;
use crate::project::{Action, LockedTicket, TicketView};
use crate::proof::{Deadline, HandBack};
use crate::specs::Decisions;
use crate::text;
use crate::workspace::branch::refuse_if_untidy;

const MOST_RUNS_A_STAGE: usize = 5;
const MOST_RUNS: usize = 25;

/// Ends with the stage's answer recorded and filed, unless the stage has to be taken again.
pub fn take_stage(ticket: &mut LockedTicket, options: &Options, stage: Stage) -> Result<()> {
    if let Some(failure) = options.agents.budget.out_of_time() {
        bail!(failure);
    }
    if let Some(failure) = limit_on(ticket, stage)? {
        explain_draft(ticket, &failure);
        bail!(failure);
    }
    if issue_state(ticket)?.lent_at.is_none() {
        refuse_if_untidy(ticket, Action::Flow)?;
    }
    if stage >= Stage::Execute {
        open_draft(ticket)?;
    }
    match issue_state(ticket)?.runs_of(stage) + 1 {
        1 => ticket.reporter.done(format!("Stage: {stage}")),
        run => ticket.reporter.done(format!("Stage: {stage}, run {run}")),
    }
    let answered = run_stage(ticket, options, stage);
    // Also after a failure: what an agent wrote among the documents must be undone.
    let filed = file_documents(ticket);
    answered.and(filed)
}

fn run_stage(ticket: &mut LockedTicket, options: &Options, stage: Stage) -> Result<()> {
    let answer = match stage {
        Stage::Execute | Stage::Debug => work_on(ticket, options, stage)?,
        Stage::Integrate => integrate(ticket, options)?,
        Stage::Verify => Some(verify_stage(ticket, options)?),
        Stage::Review => review_stage(ticket, options)?,
        _ => Some(ask(ticket, &options.agents, stage, "")?),
    };
    match answer {
        Some(answer) => record(ticket, IssueEvent::Answered { stage, answer }),
        None => Ok(()),
    }
}

fn verify_stage(ticket: &mut LockedTicket, options: &Options) -> Result<StageAnswer> {
    let recipe = text::one_line(ticket.settings.recipe()?);
    let (seen, details) = match try_commands(ticket, options, None)? {
        Tried::Skipped => ("A person skipped the gate, so git tf ran nothing.".into(), String::new()),
        Tried::Passed => (format!("git tf saw the checks pass, and the recipe: {recipe}"), String::new()),
        Tried::Failed(hand_back) => {
            (format!("git tf saw that {}.", hand_back.summary), text::quoted(&hand_back.evidence.join("\n")))
        }
    };
    let situation = format!("\n# What `git tf` saw\n\n{}\n\n{details}\n", text::quoted(&seen));
    let answer = ask(ticket, &options.agents, Stage::Verify, &situation)?;
    // A command's output can hold secrets, so it stays out of the document.
    Ok(StageAnswer { document: format!("{seen}\n\n{}", answer.document), ..answer })
}

/// None if the reviewer was called, since that records the stage's answer.
fn review_stage(ticket: &mut LockedTicket, options: &Options) -> Result<Option<StageAnswer>> {
    let tried = try_commands(ticket, options, Some(review_as_stage))?;
    if issue_state(ticket)?.answer.is_some() {
        return Ok(None);
    }
    Ok(Some(match tried {
        Tried::Passed => StageAnswer::saying("The code is as it was at the last review, which stands."),
        Tried::Failed(hand_back) => {
            StageAnswer::saying(format!("There is no new review: {}.", hand_back.summary))
        }
        Tried::Skipped => {
            let answer = ask(ticket, &options.agents, Stage::Review, "")?;
            if let Some(objections) = answer.review.as_ref().and_then(Review::objections) {
                ticket.record(Event::HandedBack { fault: HandBack::objected(objections) })?;
            }
            answer
        }
    }))
}

/// Does what the answer of `stage` calls for, and moves on.
pub fn leave(
    ticket: &mut LockedTicket,
    stage: Stage,
    answer: &StageAnswer,
    decisions: &Decisions,
) -> Result<()> {
    if matches!(stage, Stage::Verify | Stage::Review)
        && matches!(ticket.state.next, Step::Implement | Step::Escalate)
    {
        return send_back(ticket);
    }
    let ways = issue_state(ticket)?.ways_from(stage);
    let asked = answer.next.as_deref().map(str::trim).filter(|name| !name.is_empty());
    let named = asked.and_then(|name| ways.iter().find(|way| way.name().eq_ignore_ascii_case(name)));
    let to = *named.unwrap_or(&ways[0]);
    if let (Some(name), None) = (asked, named) {
        let name = text::shorten(name, 40);
        ticket.reporter.warn(format!("{stage} cannot lead to '{name}'; going on to {}", to.name()));
    }
    if stage < Stage::Execute {
        interview(ticket, stage, &answer.decisions, decisions)?;
    }
    if (stage, to) == (Stage::Plan, Position::Stage(Stage::Execute)) {
        approve(ticket, answer, decisions)?;
    }
    record(ticket, IssueEvent::Moved { to })
}

/// The counts are the journal's, so running the command again resets neither.
fn limit_on(ticket: &TicketView, stage: Stage) -> Result<Option<Failure>> {
    let state = issue_state(ticket)?;
    let number = state.issue.number;
    let runs = state.runs_of(stage);
    let afresh = ticket.hint("to archive the work and start afresh", Action::Abandon);
    if state.runs.values().sum::<usize>() >= MOST_RUNS {
        return Ok(Some(
            Failure::limit(format!("issue {number} has had its {MOST_RUNS} stage runs"))
                .with(ticket.hint("to see where they went", Action::Log))
                .with(afresh),
        ));
    }
    let options = ["No".into(), "Yes".into()];
    let reached = format!("the {stage} stage of issue {number} has run {runs} times");
    let question = format!("{}. Once more?", text::capitalized(&reached));
    if runs >= MOST_RUNS_A_STAGE && ticket.reporter.choose(&question, &options, 0)? != Some(1) {
        return Ok(Some(
            Failure::limit(reached)
                .with(afresh)
                .with(state.hint("to go on at another stage", &["--resume", "STAGE"]))
                .with(state.hint("to allow one more, run on a terminal", &[])),
        ));
    }
    Ok(None)
}
