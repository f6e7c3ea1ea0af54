//! `flow --issue`: from wherever an issue is to a ready pull request, or to a closed ticket once that is merged.

use anyhow::{Result, bail};

use super::documents::file_documents;
use super::gate::{gate, give_up};
use super::intake::{self, TakenUp};
use super::pull::{explain_draft, leave_as_draft};
use super::stages::{leave, take_stage};
use super::state::{Reached, issue_state, move_to};
use crate::agent::Stage;
use crate::error::{Failure, Kind};
use crate::lifecycle::{Goal, IssueState, Position, Step};
use crate::pipeline::{self, Options};
use crate::process::interrupt;
use crate::project::{Action, LockedTicket, Project};
use crate::pull::consent::ask_to_publish;
use crate::pull::merged::close_if_merged;

/// `resume_at` is the stage of `--resume`.
pub fn flow(project: &Project, options: &Options, number: u32, resume_at: Option<Stage>) -> Result<Reached> {
    follow(project, options, number, resume_at).map_err(|error| {
        let failure = Failure::from(error);
        let carry_on = IssueState::hint_for(number, "then carry on with", &[]);
        let has_way_on = failure.hints.iter().any(|hint| hint.command.starts_with("git tf flow"));
        if has_way_on { failure.into() } else { failure.then(carry_on).into() }
    })
}

fn follow(project: &Project, options: &Options, number: u32, resume_at: Option<Stage>) -> Result<Reached> {
    let mut ticket = match intake::take_up(project, number, options, resume_at)? {
        TakenUp::Ticket(ticket) => ticket,
        TakenUp::NothingToDo(reached) => return Ok(reached),
    };
    pipeline::behind_guard(&mut ticket, Action::Flow, |ticket| {
        if close_if_merged(ticket, options)? {
            return Ok(Reached::Closed { ticket: ticket.id.clone(), state: ticket.in_tracker()?.state });
        }
        pipeline::check_agent_can_start(ticket)?;
        pipeline::first_green::wait_for(ticket, options)?;
        pipeline::prepare(ticket, options)?;
        pipeline::drive(ticket, options, Goal::Collected)?;
        file_documents(ticket)?;
        if ticket.invocation.may_publish {
            ask_to_publish(ticket, Action::Flow)?;
        }
        if let Some(stage) = resume_at {
            resume(ticket, stage)?;
        }
        take_stages(ticket, options).map_err(|error| {
            let failure = Failure::from(error);
            if failure.kind != Kind::Interrupted {
                leave_as_draft(ticket);
            }
            if failure.kind == Kind::Refused {
                explain_draft(ticket, &failure);
            }
            failure.into()
        })
    })
}

fn take_stages(ticket: &mut LockedTicket, options: &Options) -> Result<Reached> {
    // Picks by position can only be meant for questions that the user has seen.
    let mut decisions = options.decisions.clone();
    loop {
        interrupt::check()?;
        let state = issue_state(ticket)?;
        match (state.at, state.answer.clone()) {
            (Position::Stage(stage), Some(answer)) => leave(ticket, stage, &answer, &decisions)?,
            _ if ticket.state.next == Step::Escalate => bail!(give_up(ticket)?),
            (Position::Stage(stage), None) => take_stage(ticket, options, stage)?,
            (Position::Gate, _) => {
                if let Some(ready) = gate(ticket, options)? {
                    return Ok(ready);
                }
            }
        }
        decisions = decisions.for_others();
    }
}

fn resume(ticket: &mut LockedTicket, stage: Stage) -> Result<()> {
    let state = issue_state(ticket)?;
    let number = state.issue.number;
    if stage < Stage::Execute && state.has_executed {
        bail!(
            Failure::refused(format!("work on issue {number} has begun, so there is no way back to {stage}"))
                .with(ticket.hint("to archive that work and start afresh", Action::Abandon))
                .with(state.hint("to go on from the plan", &["--resume", "execute"]))
        );
    } else if stage >= Stage::Execute && !state.is_approved {
        bail!(
            Failure::refused(format!("issue {number} has no approved plan, so {stage} cannot start"))
                .with(state.hint("to get there", &[]))
        );
    }
    move_to(ticket, stage)
}
