//! Taking in what an agent's call left.

use anyhow::{Result, bail};

use crate::agent::{Outcome, Status};
use crate::lifecycle::Event;
use crate::pipeline::calls::{self, EndedCall};
use crate::pipeline::options::Agents;
use crate::project::LockedTicket;
use crate::workspace::{branch, leftovers, rewrite};

/// Commits the agent's leftovers, and then stops the ticket if `call` ended in a way that allows no next one.
/// `call` is None if an earlier command made it.
pub fn collect(ticket: &mut LockedTicket, agents: &Agents, call: Option<EndedCall>) -> Result<()> {
    let trouble = leftovers::commit_leftovers(ticket)?;
    rewrite::sign_new_commits(ticket)?;
    let tip = ticket.tip()?;
    branch::observe_branch(ticket)?;
    let tries = ticket.state.attempts.len();
    ticket.record(Event::Collected { tip, trouble })?;
    let is_handed_back = ticket.state.attempts.len() > tries;
    let Some(call) = call.filter(|_| !is_handed_back) else { return Ok(()) };
    match call.outcome {
        Outcome::Answered(verdict) if verdict.status != Status::Complete => {
            bail!(calls::agent_gave_up(ticket, &verdict)?)
        }
        other => calls::stop_if_unable(ticket, agents, other, &call.agent),
    }
}
