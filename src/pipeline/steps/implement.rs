//! One call to the implementer.

use anyhow::Result;
use serde_json::Value;

use crate::agent::{Access, Answer, Outcome, Status, Template, Verdict};
use crate::lifecycle::Event;
use crate::pipeline::calls::{self, EndedCall, Request};
use crate::pipeline::options::Agents;
use crate::pipeline::prompt;
use crate::process::Ending;
use crate::project::LockedTicket;
use crate::text;
use crate::workspace::origin::users_files;

pub fn implement(ticket: &mut LockedTicket, agents: &Agents) -> Result<EndedCall> {
    let agent = calls::implementer(ticket)?;
    let situation = prompt::situation(ticket, &users_files(ticket)?)?;
    let blanks = [("branch", ticket.claim()?.workspace.branch.as_str()), ("situation", &situation)];
    let request = Request {
        role: "implement",
        doing: "working on",
        access: Access::Write,
        agent: agent.as_ref(),
        tier: prompt::tier(ticket)?,
        tuning: &agents.tuning,
        prompt: &prompt::fill(ticket, Template::IMPLEMENT, agent.as_ref(), &blanks)?,
    };
    work_in_worktree::<Verdict>(ticket, agents, request, Outcome::read)
}

/// Makes a call in the ticket's worktree. `verdict_in` finds the verdict in its answer.
pub fn work_in_worktree<A: Answer>(
    ticket: &mut LockedTicket,
    agents: &Agents,
    request: Request,
    verdict_in: fn(Outcome<Value>) -> Outcome,
) -> Result<EndedCall> {
    let agent = request.agent.name().to_owned();
    let worktree = ticket.claim()?.workspace.worktree.clone();
    let users_files = users_files(ticket)?;
    let tip = ticket.tip()?;
    let reply = calls::call::<A>(
        ticket,
        agents,
        request,
        &worktree,
        |call| Event::AgentStarted { call, agent: agent.clone(), tip, users_files },
        |reply| Event::AgentEnded {
            outcome: verdict_in(reply.outcome.clone()),
            dollars: reply.dollars,
            seconds: reply.elapsed.as_secs_f64(),
            was_ended: !matches!(reply.ending, Ending::Exited(..128)),
        },
    )?;
    let outcome = verdict_in(reply.outcome.clone());
    if let Outcome::Answered(Verdict { status: Status::Complete, summary, .. }) = &outcome {
        let time = text::duration(reply.elapsed);
        let cost = reply.dollars.map(|dollars| format!(", {}", text::dollars(dollars))).unwrap_or_default();
        let summary = text::one_line(summary);
        let claim = format!("The agent claims to be done ({time}{cost}): {}", text::shorten(&summary, 300));
        ticket.reporter.done(claim.trim_end_matches([':', ' ']));
    }
    Ok(EndedCall { agent, outcome, answer: reply.outcome })
}
