//! The agent call of a stage: its prompt, its model, and its answer.

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::Value;

use super::state::{issue_state, record};
use crate::agent::{Access, Agent, Outcome, Review, Stage, StageAnswer, Status, Template, Tuning};
use crate::error::Failure;
use crate::lifecycle::{Goal, IssueEvent, Position, Response, Step};
use crate::pipeline::calls::{self, EndedCall, Request};
use crate::pipeline::{self, Agents, Options, Supervisor, prompt};
use crate::project::{Action, LockedTicket, TicketView};
use crate::repo::Oid;
use crate::text;

/// In characters. The agent can read the rest itself.
const LONGEST_DOCUMENT: usize = 20_000;

/// All that a stage's call is made of.
struct StageCall {
    stage: Stage,
    agent: Box<dyn Agent>,
    tuning: Tuning,
    prompt: String,
}

impl StageCall {
    fn new(ticket: &TicketView, agents: &Agents, stage: Stage, situation: &str) -> Result<Self> {
        let agent =
            if stage == Stage::Review { calls::reviewer(ticket)? } else { calls::implementer(ticket)? };
        let mut job = fill(ticket, stage.job(), stage, agent.as_ref(), &[])?;
        if stage.access() == Access::Write {
            job = format!("{job}\n{}", fill(ticket, Stage::WORKING, stage, agent.as_ref(), &[])?);
        }
        let blanks = [("job", job.as_str()), ("documents", &documents(ticket)?), ("situation", situation)];
        let prompt = fill(ticket, Stage::FRAME, stage, agent.as_ref(), &blanks)?;
        Ok(Self { stage, agent, tuning: tuning_of(ticket, agents, stage)?, prompt })
    }

    fn request(&self) -> Request<'_> {
        Request {
            role: self.stage.into(),
            doing: self.stage.doing(),
            access: self.stage.access(),
            agent: self.agent.as_ref(),
            tier: self.stage.tier(),
            tuning: &self.tuning,
            prompt: &self.prompt,
        }
    }
}

/// The call of a stage that only reads.
pub fn ask(ticket: &mut LockedTicket, agents: &Agents, stage: Stage, situation: &str) -> Result<StageAnswer> {
    let call = StageCall::new(ticket, agents, stage, situation)?;
    let tip = ticket.tip()?;
    let mut answer = match calls::consult::<StageAnswer>(ticket, agents, &tip, call.request())? {
        Response::Given(answer) => answer,
        Response::Unusable(why) => bail!(
            Failure::refused(format!("the {stage} stage has no document: the agent {why}"))
                .with(ticket.hint("to see what it said", Action::Log))
                .with(ticket.hint("to try again", Action::Flow))
        ),
    };
    if let Some(verdict) = answer.verdict.take().filter(|verdict| verdict.status != Status::Complete) {
        bail!(calls::agent_gave_up(ticket, &verdict)?);
    }
    Ok(answer)
}

/// Has the driver call the implementer with a stage's prompt, and keeps the stage's answer.
struct WorkingStage {
    call: StageCall,
    notes_read: usize,
    answer: Option<StageAnswer>,
}

impl Supervisor<'_> for WorkingStage {
    fn call_implementer(&mut self, ticket: &mut LockedTicket, agents: &Agents) -> Result<EndedCall> {
        let ended = pipeline::work_in_worktree::<StageAnswer>(
            ticket,
            agents,
            self.call.request(),
            self.notes_read,
            verdict_in,
        )?;
        if let Outcome::Answered(answer) = ended.answer.clone().read() {
            self.answer = Some(answer);
        }
        Ok(ended)
    }
}

fn verdict_in(outcome: Outcome<Value>) -> Outcome {
    match outcome.clone().read() {
        Outcome::Answered(StageAnswer { verdict: Some(verdict), .. }) => Outcome::Answered(verdict),
        _ => outcome.read(),
    }
}

/// The call of a stage that changes code. None if the work has come back to it.
pub fn work_on(ticket: &mut LockedTicket, options: &Options, stage: Stage) -> Result<Option<StageAnswer>> {
    let notes_read = pipeline::notes::count(ticket)?;
    let call = StageCall::new(ticket, &options.agents, stage, &prompt::situation(ticket, &[])?)?;
    let tip = ticket.tip()?;
    record(ticket, IssueEvent::Lent { tip })?;
    let mut working = WorkingStage { call, notes_read, answer: None };
    pipeline::drive_from(ticket, options, Step::Implement, Goal::Collected, &mut working)?;
    if let (Some(answer), Step::Verify) = (working.answer, ticket.state.next) {
        return Ok(Some(StageAnswer { verdict: ticket.state.claims.clone(), ..answer }));
    }
    if let Some(hand_back) = &ticket.state.hand_back {
        ticket.reporter.warn(&hand_back.summary);
    }
    Ok(None)
}

/// The reviewer's usual call, which here also yields the review stage's document.
pub fn review_as_stage(
    ticket: &mut LockedTicket,
    agents: &Agents,
    place: &Oid,
    usual: Request,
) -> Result<Response<Review>> {
    let stage = Stage::Review;
    let prompt = format!("{}{}", usual.prompt, fill(ticket, Stage::AFTER_REVIEW, stage, usual.agent, &[])?);
    let request =
        Request { prompt: &prompt, tuning: &tuning_of(ticket, agents, stage)?, tier: stage.tier(), ..usual };
    let (answer, review) = match calls::consult::<StageAnswer>(ticket, agents, place, request)? {
        Response::Given(answer) => match answer.review.clone() {
            Some(review) => (answer, Response::Given(review)),
            None => (answer, Response::Unusable("did not say whether it approves".into())),
        },
        Response::Unusable(why) => {
            (StageAnswer::saying(format!("There is no review: the reviewer {why}.")), Response::Unusable(why))
        }
    };
    if issue_state(ticket)?.at == Position::Stage(stage) {
        record(ticket, IssueEvent::Answered { stage, answer: StageAnswer { verdict: None, ..answer } })?;
    }
    Ok(review)
}

/// `template` with the blanks that every stage has, and with `more`.
fn fill(
    ticket: &TicketView,
    template: Template,
    stage: Stage,
    agent: &dyn Agent,
    more: &[(&str, &str)],
) -> Result<String> {
    let state = issue_state(ticket)?;
    let ways: Vec<_> = state.ways_from(stage).iter().map(|way| format!("`{}`", way.name())).collect();
    let next = match &ways[..] {
        [usual, others @ ..] if !others.is_empty() => format!(
            "The next stage is {usual}. If there is good reason, add `\"next\"` to your answer with one of: {}.",
            others.join(", ")
        ),
        _ => String::new(),
    };
    let own = [
        ("stage", stage.to_string()),
        ("number", state.issue.number.to_string()),
        ("issue", text::quoted(&state.issue.text())),
        ("folder", state.folder()),
        ("file", state.document(stage)),
        ("next", next),
        ("setup", prompt::setup(ticket)),
    ];
    let blanks: Vec<_> = own.iter().map(|(name, text)| (*name, text.as_str())).chain(more.to_vec()).collect();
    prompt::fill(ticket, template, agent, &blanks)
}

fn tuning_of(ticket: &TicketView, agents: &Agents, stage: Stage) -> Result<Tuning> {
    // A model's name means nothing to another agent.
    let is_same_agent = stage != Stage::Review || ticket.settings.reviewer == ticket.settings.agent;
    stage.tuning(is_same_agent.then_some(&agents.tuning))
}

fn documents(ticket: &TicketView) -> Result<String> {
    let state = issue_state(ticket)?;
    let tip = ticket.tip()?;
    let mut out = String::new();
    for path in Stage::value_variants().iter().map(|stage| state.document(*stage)) {
        let document = ticket.repo.read_text(&tip, &path)?;
        // A later run adds to the end.
        let start = document.char_indices().rev().nth(LONGEST_DOCUMENT).map_or(0, |(index, _)| index);
        let part = if start > 0 { ", its end only" } else { "" };
        if !document.is_empty() {
            out += &format!("`{path}`{part}:\n\n{}\n\n", text::quoted(&document[start..]));
        }
    }
    Ok(if out.is_empty() { "None.\n".into() } else { out })
}
