//! An agent call in any role: within the budget, in the journal, and under the audit.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;

use super::options::Agents;
use crate::agent::{
    self, Access, Agent, Answer, Call, Meter, Outcome, Reply, Status, Transcript, Tuning, Verdict,
};
use crate::error::{Failure, Hint};
use crate::exec;
use crate::guard::audit::Scope;
use crate::lifecycle::{Event, Response};
use crate::process::Ending;
use crate::process::sandbox::Level;
use crate::project::{Action, LockedTicket, TicketView};
use crate::repo::Oid;
use crate::report::Report;
use crate::runs::{Budget, Refusal, Remedy, Reservation};
use crate::text;
use crate::ticket::Author;
use crate::ticket::spec::Tier;

#[derive(Clone, Copy)]
pub struct Request<'r> {
    /// The value of `GIT_TF_ROLE`.
    pub role: &'r str,
    /// Completes "claude is … drip-7".
    pub doing: &'r str,
    pub access: Access,
    pub agent: &'r dyn Agent,
    pub tier: Tier,
    pub tuning: &'r Tuning,
    pub prompt: &'r str,
}

/// The agent that took a call.
pub struct Called {
    name: String,
    is_fallback: bool,
}

/// A call in the worktree that is over.
pub struct EndedCall {
    pub agent: Called,
    pub outcome: Outcome,
    /// The answer as it was given, which may hold more than a verdict.
    pub answer: Outcome<Value>,
}

/// Charges a running call's cost to the run and the ticket as it rises.
struct CostMeter<'m> {
    view: &'m TicketView<'m>,
    budget: &'m Budget,
    reservation: &'m mut Reservation,
}

impl Meter for CostMeter<'_> {
    fn spent(&mut self, dollars: f64) -> Result<()> {
        self.reservation.charge(dollars);
        self.view.reporter.report(Report::Spent(self.view.state.dollars().unwrap_or(0.0) + dollars));
        self.view.project.store.append(&self.view.id, &Event::Spent { dollars })
    }

    fn is_exhausted(&self) -> bool {
        self.budget.exhausted().is_some()
    }
}

pub fn implementer(view: &TicketView) -> Result<Box<dyn Agent>> {
    resolve(view, view.settings.agent.as_deref())
}

pub fn reviewer(view: &TicketView) -> Result<Box<dyn Agent>> {
    resolve(view, view.settings.reviewer.as_deref())
}

pub fn fallback(view: &TicketView) -> Result<Option<Box<dyn Agent>>> {
    view.settings.fallback.as_deref().map(|setting| resolve(view, Some(setting))).transpose()
}

fn resolve(view: &TicketView, setting: Option<&str>) -> Result<Box<dyn Agent>> {
    agent::resolve(setting, view.user_checkout()?.as_deref().unwrap_or(view.repo.home()))
}

/// Makes one call in `dir`, between the events that `started` and `ended` give. `started` gets the call's number and
/// the name of the agent, which may be the fallback.
pub fn call<A: Answer>(
    ticket: &mut LockedTicket,
    agents: &Agents,
    request: Request,
    dir: &Path,
    started: impl FnOnce(u32, String) -> Event,
    ended: impl FnOnce(&Reply) -> Event,
) -> Result<(Called, Reply)> {
    let Request { role, doing, access, tier, .. } = request;
    let budget = &agents.budget;
    let reporter = ticket.reporter;
    let mut reservation = budget.reserve(reporter)?;
    if budget.take_end_of_wait() {
        agents.extension.usage_limit_ended();
    }
    let fallback = if budget.is_replaced(request.agent.name()) { fallback(ticket)? } else { None };
    let agent = fallback.as_deref().unwrap_or(request.agent);
    // A model's name means nothing to another agent.
    let tuning = &if fallback.is_some() { Tuning::default() } else { request.tuning.clone() };
    let prompt =
        &fitted(ticket, &request.prompt.replace(request.agent.how_to_answer(), agent.how_to_answer()))?;
    let reply = ticket.watched(Scope::WithCheckout, "the agent's call", |ticket, runner| {
        ticket.record(started(ticket.state.calls + 1, agent.name().into()))?;
        let user_checkout = ticket.user_checkout()?;
        let transcript = Transcript::of(ticket.project.store.dir(), &ticket.id, ticket.state.calls);
        let call = Call {
            ticket: &ticket.id,
            role,
            access,
            tier,
            prompt,
            site: ticket.repo.site(dir, user_checkout.as_deref()),
            worktree_root: &ticket.repo.worktree_root(ticket.settings)?,
            tuning,
            timeout: ticket.settings.timeout,
            dollars_left: budget.dollars_left(),
            transcript: &transcript,
            is_sandboxed: ticket.settings.sandbox.level() != Level::None,
        };
        reporter.report(Report::Phase(role));
        let reply = reporter.while_busy(&format!("{} is {doing} {}", agent.name(), ticket.id), || {
            if let Some(earlier) = ticket.state.dollars().filter(|dollars| *dollars > 0.0) {
                reporter.report(Report::Spent(earlier));
            }
            runner.call_agent::<A>(
                agent,
                &call,
                &mut CostMeter { view: ticket, budget, reservation: &mut reservation },
            )
        })?;
        if let Some(cost) = reply.dollars {
            reservation.charge(cost);
        }
        reservation.close(reply.outcome.was_turned_away(), reply.tokens);
        ticket.record(ended(&reply))?;
        if let Some(total) = ticket.state.dollars() {
            reporter.report(Report::Spent(total));
        }
        if reply.ending == Ending::Lingered {
            reporter.done("The agent did not exit after its answer, and was ended");
        }
        if let Some(checkout) = &user_checkout
            && agent.shows_its_actions()
            && !mentions_checkout(&transcript.text(None)?, dir, checkout)
        {
            runner.clear_users_checkout();
        }
        Ok(reply)
    })?;
    if reply.outcome == Outcome::PromptTooLong {
        ticket.refused_prompt_length = Some(prompt.len());
    }
    Ok((Called { name: agent.name().into(), is_fallback: fallback.is_some() }, reply))
}

/// `prompt`, cut to half of one that the model has found too long. Such a prompt is never sent again.
fn fitted(ticket: &LockedTicket, prompt: &str) -> Result<String> {
    let Some(refused) = ticket.refused_prompt_length else { return Ok(prompt.into()) };
    let shorter = agent::shortened(prompt, refused / 2);
    if shorter.len() >= refused {
        bail!(
            Failure::needs_person(format!(
                "{} is too much for the model, and its prompt cannot be cut any further",
                ticket.id
            ))
            .hint(
                "split the ticket, or name a model with more room",
                ["flow", ticket.id.as_str(), "--model", "NAME"]
            )
        );
    }
    Ok(shorter)
}

/// Whether the `actions` of an agent that worked in `dir` may have reached the user's `checkout`.
fn mentions_checkout(actions: &str, dir: &Path, checkout: &Path) -> bool {
    let elsewhere = actions.replace(&*dir.to_string_lossy(), "");
    elsewhere.contains(&*checkout.to_string_lossy()) || elsewhere.contains("../")
}

/// Asks a question in a checkout of `commit` that is nobody's worktree, so that nothing written there is
/// kept. An agent that gives no usable answer is asked once more.
pub fn consult<A: Answer>(
    ticket: &mut LockedTicket,
    agents: &Agents,
    commit: &Oid,
    request: Request,
) -> Result<Response<A>> {
    let checkout = exec::checkout_to_read(ticket.host(), commit)?;
    let mut reminder = String::new();
    loop {
        let prompt = format!("{}{reminder}", request.prompt);
        let (called, reply) = call::<A>(
            ticket,
            agents,
            Request { prompt: &prompt, ..request },
            checkout.dir(),
            |call, agent| Event::Consulting { call, role: request.role.into(), agent },
            |reply| Event::Consulted {
                outcome: reply.outcome.clone(),
                dollars: reply.dollars,
                tokens: reply.tokens,
                seconds: reply.elapsed.as_secs_f64(),
            },
        )?;
        match reply.outcome.read::<A>() {
            Outcome::Answered(answer) => return Ok(Response::Given(answer)),
            Outcome::Unanswered { why } if !reminder.is_empty() => return Ok(Response::Unusable(why)),
            Outcome::Unanswered { why } => {
                let why = text::quoted(&format!("It {why}."));
                reminder =
                    format!("\nEnd with an answer of that shape. The last agent to try did not:\n\n{why}\n");
            }
            other => stop_if_unable(ticket, agents, other, &called)?,
        }
    }
}

/// Fails if no further call can follow one that ended in `outcome`.
pub fn stop_if_unable<A>(
    view: &TicketView,
    agents: &Agents,
    outcome: Outcome<A>,
    called: &Called,
) -> Result<()> {
    let (budget, name) = (&agents.budget, &called.name);
    let can_go_on = |refusal| -> Result<bool> {
        let is_replaceable = view.settings.fallback.is_some() && !called.is_fallback;
        let remedy = budget.meet(refusal, is_replaceable.then_some(name))?;
        if remedy == Remedy::FallBack {
            let why =
                if refusal == Refusal::Outage { "cannot reach its model" } else { "is at its usage limit" };
            view.reporter.done(format!("{name} {why}, so the fallback agent takes over"));
        }
        Ok(remedy != Remedy::None)
    };
    let failure = match outcome {
        Outcome::Answered(_) | Outcome::Unanswered { .. } => return Ok(()),
        Outcome::Interrupted => Failure::interrupted(),
        Outcome::OutOfBudget => budget.exhausted().unwrap_or_else(|| budget.out_of_money()),
        Outcome::Crashed { why, said } => Failure::error(format!("the agent ({name}) {why}"))
            .details(said)
            .hint("if the command itself is wrong", ["init", "--agent", "COMMAND"])
            .with(view.hint("to carry on", Action::Flow)),
        Outcome::Unavailable { why, said, fix } => {
            let mut failure = Failure::error(format!("the agent ({name}) {why}")).details(said);
            if let Some(login) = fix {
                failure = failure.with(Hint::shell("to log in", login));
            }
            failure.with(view.hint("to carry on", Action::Flow))
        }
        Outcome::PromptTooLong => {
            view.reporter.done("The model found the prompt too long, so the next one is cut down");
            return Ok(());
        }
        Outcome::Outage { .. } if can_go_on(Refusal::Outage)? => return Ok(()),
        Outcome::Outage { why, said } => {
            let failure = Failure::error(format!("the agent ({name}) {why}")).general().details(said);
            failure.with(view.hint("to try again", Action::Flow))
        }
        Outcome::UsageLimit { resets_at } => {
            agents.extension.usage_limit_met(resets_at);
            if can_go_on(Refusal::UsageLimit { resets_at })? {
                return Ok(());
            }
            let until =
                resets_at.map(|time| format!(" until {}", text::local_time(time))).unwrap_or_default();
            let purpose = "to carry on once that has ended";
            let retry = budget.hint(purpose, []).unwrap_or_else(|| view.hint(purpose, Action::Flow));
            Failure::limit(format!("{name} is at its usage limit{until}")).general().with(retry)
        }
    };
    bail!(failure)
}

/// Notes on the ticket why the agent answered `blocked` or `eject`, and returns the failure that says so.
pub fn agent_gave_up(view: &TicketView, verdict: &Verdict) -> Result<Failure> {
    let mut reasons = vec![verdict.summary.clone()];
    reasons.extend(verdict.blockers.iter().cloned());
    reasons.retain(|reason| !reason.is_empty());
    let (heading, failure) = match verdict.status {
        Status::Eject => {
            ("Needs a person", Failure::needs_person(format!("the agent of {} needs a person", view.id)))
        }
        _ => ("Blocked", Failure::refused(format!("the agent of {} is blocked", view.id))),
    };
    view.project.tracker.add_note(&view.id, Author::Agent, &format!("{heading}: {}", reasons.join("\n")))?;
    Ok(failure
        .details(reasons)
        .hint("to answer it", ["note", view.id.as_str(), "TEXT"])
        .then(view.hint("then", Action::Flow)))
}
