//! One call to the implementer.

use anyhow::Result;
use serde_json::Value;

use crate::agent::{Access, Answer, Outcome, Status, Template, Verdict};
use crate::lifecycle::Event;
use crate::pipeline::calls::{self, EndedCall, Request};
use crate::pipeline::options::Agents;
use crate::pipeline::{notes, prompt};
use crate::process::Ending;
use crate::project::LockedTicket;
use crate::text;
use crate::workspace::origin::users_files;

pub fn implement(ticket: &mut LockedTicket, agents: &Agents) -> Result<EndedCall> {
    let agent = calls::implementer(ticket)?;
    let notes_read = notes::count(ticket)?;
    let situation = prompt::situation(ticket, &users_files(ticket)?)?;
    let branch = ticket.claim()?.workspace.branch.as_str();
    let blanks = [("branch", branch), ("situation", &situation), ("setup", &prompt::setup(ticket))];
    let request = Request {
        role: "implement",
        doing: "working on",
        access: Access::Write,
        agent: agent.as_ref(),
        tier: prompt::tier(ticket)?,
        tuning: &agents.tuning,
        prompt: &prompt::fill(ticket, Template::IMPLEMENT, agent.as_ref(), &blanks)?,
    };
    work_in_worktree::<Verdict>(ticket, agents, request, notes_read, Outcome::read)
}

/// Makes a call in the ticket's worktree. `notes_read` were counted before the prompt was written, and `verdict_in` finds
/// the verdict in the answer.
pub fn work_in_worktree<A: Answer>(
    ticket: &mut LockedTicket,
    agents: &Agents,
    request: Request,
    notes_read: usize,
    verdict_in: fn(Outcome<Value>) -> Outcome,
) -> Result<EndedCall> {
    let worktree = ticket.claim()?.workspace.worktree.clone();
    let users_files = users_files(ticket)?;
    let tip = ticket.tip()?;
    let (agent, reply) = calls::call::<A>(
        ticket,
        agents,
        request,
        &worktree,
        |call, agent| Event::AgentStarted { call, agent, tip, users_files, notes_read },
        |reply| Event::AgentEnded {
            outcome: verdict_in(reply.outcome.clone()),
            dollars: reply.dollars,
            tokens: reply.tokens,
            seconds: reply.elapsed.as_secs_f64(),
            was_ended: !matches!(reply.ending, Ending::Exited(..128)),
        },
    )?;
    let outcome = verdict_in(reply.outcome.clone());
    if let Outcome::Answered(Verdict { status: Status::Complete, summary, .. }) = &outcome {
        let time = text::duration(reply.elapsed);
        let cost =
            text::cost(reply.dollars, reply.tokens).map(|cost| format!(", {cost}")).unwrap_or_default();
        let summary = text::one_line(summary);
        let claim = format!("The agent claims to be done ({time}{cost}): {}", text::shorten(&summary, 300));
        ticket.reporter.done(claim.trim_end_matches([':', ' ']));
    }
    Ok(EndedCall { agent, outcome, answer: reply.outcome })
}
