//! The route from a GitHub issue to a ready pull request.
//!
//! `course` adds the stages to the state machine. They pick up, implement, verify and review with the
//! steps of any other ticket, against the remote's trunk. GitHub does the landing.

mod approval;
mod body;
mod consent;
mod course;
mod documents;
mod gate;
mod intake;
mod integrate;
mod merged;
mod pull;
mod stages;

use anyhow::{Context, Result, bail};
use serde::Serialize;

pub use course::{Course, Milestone};
pub use merged::close_merged;

use super::machine::Step;
use super::run::{Run, Work};
use super::shift::{Ending, Shift};
use super::{Event, Options, Project, routes};
use crate::agent::Stage;
use crate::error::{Failure, Hint, Kind};
use crate::github::Pull;
use crate::ledger::Evidence;
use crate::process::interrupt;
use crate::ticket::{State, TicketId};
use course::Target;

/// Where the route ended without failing.
#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Reached {
    /// The user read the issue, and said no.
    Declined,
    /// With no evidence if a person skipped the gate.
    Ready {
        ticket: TicketId,
        pull: Pull,
        evidence: Option<Box<Evidence>>,
    },
    Closed {
        ticket: TicketId,
        state: State,
    },
}

/// Takes issue `number` from wherever it is to a ready pull request, or closes its ticket once that is merged.
/// `is_agreed` is consent, given beforehand, to publishing the branch.
pub fn flow(project: &Project, number: u32, mut shift: Shift, is_agreed: bool) -> Result<Reached> {
    shift.options.placement.elsewhere = true;
    let reached = follow(project, number, shift.options.clone(), is_agreed).map_err(|error| {
        let failure = Failure::from(error);
        let carry_on = again(number, "then carry on with", &[]);
        let says_so = failure.hints.iter().any(|hint| hint.command.starts_with("git tf flow"));
        if says_so { failure } else { failure.with(carry_on) }
    });
    let ending =
        reached.as_ref().map_or_else(|why| Ending::Stopped { why: why.clone() }, |_| Ending::Finished);
    shift.end(&project.store, &ending).and(Ok(reached?))
}

fn follow(project: &Project, number: u32, options: Options, is_agreed: bool) -> Result<Reached> {
    let mut run = match intake::take_up(project, number, options)? {
        Ok(run) => run,
        Err(reached) => return Ok(reached),
    };
    routes::behind_guard(&mut run, "flow", |run| {
        if let Some(closed) = run.close_if_merged()? {
            return Ok(closed);
        }
        run.check_agent_can_start()?;
        run.prepare()?;
        run.take_while(|step| step == Step::Collect)?;
        run.file_documents()?;
        if is_agreed {
            run.agree_to_publish()?;
        }
        if let Some(stage) = run.options.stage {
            run.resume_at(stage)?;
        }
        run.take_stages().map_err(|error| {
            let failure = Failure::from(error);
            if failure.kind != Kind::Interrupted {
                run.leave_as_draft();
            }
            if failure.kind == Kind::Refused {
                run.explain_draft(&failure);
            }
            failure.into()
        })
    })
}

fn again(number: u32, purpose: &str, flags: &[&str]) -> Hint {
    Hint::tf(purpose, ["flow", "--issue", &number.to_string()].iter().chain(flags).copied())
}

impl Course {
    /// What stands for `git tf COMMAND <id>` on this route, if that would move the ticket.
    pub fn hint(&self, purpose: &str, command: &str) -> Option<Hint> {
        match command {
            "flow" | "finish" | "pickup" => Some(self.again(purpose, &[])),
            "implement" => Some(self.again(purpose, &["--resume", "debug"])),
            _ => None,
        }
    }

    fn again(&self, purpose: &str, flags: &[&str]) -> Hint {
        again(self.issue.number, purpose, flags)
    }
}

impl Work<'_> {
    fn course(&self) -> Result<&Course> {
        self.progress.course.as_deref().with_context(|| format!("{} comes from no issue", self.id))
    }

    /// The other routes would land it on the local trunk.
    pub fn refuse_if_from_issue(&self) -> Result<()> {
        let Some(course) = &self.progress.course else { return Ok(()) };
        bail!(
            Failure::refused(format!(
                "{} is issue {}, and lands by a pull request",
                self.id, course.issue.number
            ))
            .with(course.again("to carry on with it", &[]))
        )
    }
}

impl Run<'_> {
    fn pass(&mut self, milestone: Milestone) -> Result<()> {
        self.record(Event::Issue(Box::new(milestone)))
    }

    fn move_to(&mut self, stage: Stage) -> Result<()> {
        self.pass(Milestone::Moved { to: Target::Stage(stage) })
    }

    fn take_stages(&mut self) -> Result<Reached> {
        // Picks by position can only be meant for questions that the user has seen.
        let mut decisions = self.options.decisions.clone();
        loop {
            interrupt::check()?;
            let course = self.course()?;
            match (course.at, course.paper.clone()) {
                (Target::Stage(stage), Some(paper)) => self.leave(stage, &paper, &decisions)?,
                _ if self.next() == Step::Escalate => bail!(self.give_up()?),
                (Target::Stage(stage), None) => self.take_stage(stage)?,
                (Target::Gate, _) => {
                    if let Some(ready) = self.gate()? {
                        return Ok(ready);
                    }
                }
            }
            decisions = decisions.for_others();
        }
    }

    fn resume_at(&mut self, stage: Stage) -> Result<()> {
        let course = self.course()?;
        let number = course.issue.number;
        if stage < Stage::Execute && course.has_executed {
            bail!(
                Failure::refused(format!(
                    "work on issue {number} has begun, so there is no way back to {stage}"
                ))
                .with(self.hint("to archive that work and start afresh", "abandon"))
                .with(course.again("to go on from the plan", &["--resume", "execute"]))
            );
        } else if stage >= Stage::Execute && !course.is_approved {
            bail!(
                Failure::refused(format!("issue {number} has no approved plan, so {stage} cannot start"))
                    .with(course.again("to get there", &[]))
            );
        }
        self.move_to(stage)
    }
}
