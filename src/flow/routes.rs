//! The commands that move a ticket: each joins the one state machine somewhere and stops somewhere.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::budget::{Budget, Limits};
use super::event::{Event, Green};
use super::machine::{MOST_HAND_BACKS, Step};
use super::readiness::Decisions;
use super::run::Run;
use super::shift::{Ending, Shift};
use super::{Placement, Project};
use crate::agent::{Status, Tuning, Verdict};
use crate::error::{Failure, Kind};
use crate::proof::Deadline;
use crate::repo::Settings;
use crate::text;
use crate::ticket::{State, Ticket, TicketId};

#[derive(Clone, Default)]
pub struct Options {
    pub placement: Placement,
    pub tuning: Tuning,
    pub decisions: Decisions,
    pub limits: Limits,
    /// A run's, which all its tickets share.
    pub budget: Option<Arc<Budget>>,
    /// As a run read them, before any agent started.
    pub settings: Option<Settings>,
    /// It is the run's only ticket, so whatever stands in its way is reported.
    pub is_alone: bool,
    /// For `verify`, in place of the journal's.
    pub verdict: Option<Verdict>,
    /// Stop before landing.
    pub hold: bool,
    /// Run the recipe and checks even if this tree has a result.
    pub rerun: bool,
    /// The file of `finish --verdict`, which is no part of the work even if it lies in the worktree.
    pub verdict_file: Option<PathBuf>,
    /// A person has put the branch forward as it stands.
    pub is_submitted: bool,
    /// For `flow --issue`, the stage to go on at.
    pub stage: Option<crate::agent::Stage>,
}

impl Options {
    /// For a command that works on several tickets outside a run, so that its limits hold for all of them.
    pub fn with_own_budget(self, project: &Project) -> Result<Self> {
        Ok(Self {
            budget: Some(Arc::new(Budget::for_one_command(self.limits, &project.settings()?))),
            ..self
        })
    }
}

pub struct Landing {
    pub ticket: Ticket,
    pub trunk: String,
    pub green: Option<Green>,
    pub dollars: Option<f64>,
}

/// Where a run ended without failing.
pub enum Stop {
    Landed(Landing),
    /// It had landed, or been closed, before this command.
    Already(Landing),
    /// Verified, and waiting for `finish`.
    Held(Landing),
    Paused,
}

/// Claims a ticket and returns its worktree.
pub fn pickup(project: &Project, id: &TicketId, options: Options) -> Result<PathBuf> {
    project.actor.must_be_person("pick up a ticket")?;
    let mut run = Run::begin(project, id, options)?;
    run.notice_lost_worktree()?;
    if !run.next().is_preparation() && run.ticket()?.state != State::Backlog {
        let worktree = run.claim()?.workspace.worktree.to_string_lossy();
        bail!(
            Failure::refused(format!("{id} is already picked up"))
                .with(run.hint("to hand it to the agent", "flow"))
                .with(crate::error::Hint::shell(
                    "to work on it yourself",
                    shell_words::join(["cd", &worktree])
                ))
        );
    }
    carry_on(&mut run, "pickup", |run| {
        run.prepare()?;
        Ok(run.claim()?.workspace.worktree.clone())
    })
}

/// Makes one agent call, and verifies nothing.
pub fn implement(project: &Project, id: &TicketId, options: Options) -> Result<()> {
    project.actor.must_be_person("start an agent")?;
    let mut run = Run::begin(project, id, options)?;
    run.claim()?;
    if run.next().is_after_landing() {
        bail!(Failure::refused(format!("{id} has landed")).with(run.hint("to finish tidying up", "finish")));
    }
    run.check_agent_can_start()?;
    carry_on(&mut run, "implement", |run| {
        run.prepare()?;
        run.take_while(|step| step == Step::Collect)?;
        run.take(Step::Implement)?;
        if run.next() == Step::Verify { Ok(()) } else { Err(run.refusal().into()) }
    })
}

/// Verifies the branch as it stands and lands it. No agent is called.
pub fn finish(project: &Project, id: &TicketId, verdict: Option<Verdict>, options: Options) -> Result<Stop> {
    project.actor.must_be_person("land a ticket")?;
    let mut run = Run::begin(project, id, Options { is_submitted: verdict.is_none(), ..options })?;
    if let Some(stop) = already_landed(&run)? {
        return Ok(stop);
    }
    carry_on(&mut run, "finish", |run| {
        if !run.next().is_after_landing() {
            run.claim()?;
            project.tracker.refuse_if_taken(id)?;
            run.settings.recipe()?;
            run.repo.check_identity()?;
            run.refuse_if_blocked(&run.ticket()?, |blocker| !blocker.is_escalation())?;
            if let Some(verdict) = verdict.as_ref().filter(|verdict| verdict.status != Status::Complete) {
                return Err(run.stopped_by(verdict)?.into());
            }
            run.take_while(Step::is_preparation)?;
            run.record(Event::Submitted { verdict })?;
            run.take_while(|step| matches!(step, Step::Collect | Step::Verify | Step::Land))?;
            if !run.next().is_after_landing() {
                bail!(run.refusal());
            }
        }
        run.take_while(Step::is_after_landing)?;
        Ok(Stop::Landed(run.landing()?))
    })
}

/// Asked before each step up to the landing. False pauses the ticket.
pub type Checkpoint<'a> = &'a mut dyn FnMut(&Run, Step) -> Result<bool>;

/// Takes a ticket from wherever it is to trunk, pausing between phases if there is a person to ask.
pub fn flow(project: &Project, id: &TicketId, shift: Shift) -> Result<Stop> {
    let stop = flow_alone(project, id, shift.options.clone()).map_err(Failure::from);
    let ending = stop.as_ref().map_or_else(|why| Ending::Stopped { why: why.clone() }, |_| Ending::Finished);
    let ended = shift.end(&project.store, &ending);
    ended.and(Ok(stop?))
}

fn flow_alone(project: &Project, id: &TicketId, options: Options) -> Result<Stop> {
    let mut has_agent_started = false;
    drive(&mut Run::begin(project, id, options)?, &mut |run, step| match step {
        Step::Implement
            if !std::mem::replace(&mut has_agent_started, true) && run.progress.fault.is_none() =>
        {
            run.reporter.go_on(&format!("Start the agent on {id}?"))
        }
        Step::Land => run.reporter.go_on(&format!("Land {id} on {}{}?", run.settings.trunk, run.outlook())),
        _ => Ok(true),
    })
}

pub fn drive(run: &mut Run, checkpoint: Checkpoint) -> Result<Stop> {
    if let Some(stop) = already_landed(run)? {
        return Ok(stop);
    }
    carry_on(run, "flow", |run| {
        if !run.next().is_after_landing() {
            if matches!(run.next(), Step::Verify | Step::Land) {
                // Verified again, as anything may have changed since; an unchanged tree costs nothing.
                run.settings.recipe()?;
                run.resume()?;
                run.record(Event::Submitted { verdict: None })?;
            } else if run.next() != Step::Escalate {
                run.check_agent_can_start()?;
                if run.next() == Step::Claim {
                    run.draft_if_missing()?;
                }
                run.prepare()?;
            }
            if let Some(stop) = work_until_landed(run, checkpoint)? {
                return Ok(stop);
            }
        }
        run.take_while(Step::is_after_landing)?;
        Ok(Stop::Landed(run.landing()?))
    })
}

fn work_until_landed(run: &mut Run, checkpoint: Checkpoint) -> Result<Option<Stop>> {
    while !run.next().is_after_landing() {
        let step = run.next();
        if step == Step::Land && run.options.hold {
            return Ok(Some(Stop::Held(run.landing()?)));
        } else if let Some(failure) = run.budget.out_of_time() {
            bail!(failure);
        } else if !checkpoint(run, step)? {
            return Ok(Some(Stop::Paused));
        }
        let tries = run.progress.attempts.len();
        run.take(step)?;
        if let (Step::Implement, Some(fault)) = (run.next(), &run.progress.fault)
            && (run.progress.attempts.len() > tries || matches!(step, Step::Verify | Step::Land))
        {
            let number = run.progress.attempts.len().max(1);
            let evidence = text::last_lines(&fault.evidence.join("\n"), 8)
                .into_iter()
                .map(|line| format!("\n    {line}"));
            run.reporter.done(format!(
                "Handing back ({number} of {MOST_HAND_BACKS}): {}{}",
                fault.summary,
                evidence.collect::<String>()
            ));
        }
    }
    Ok(None)
}

fn already_landed(run: &Run) -> Result<Option<Stop>> {
    let is_over = run.next() == Step::Claim && run.ticket()?.state.has_landed();
    is_over.then(|| run.landing().map(Stop::Already)).transpose()
}

fn carry_on<T>(run: &mut Run, command: &str, steps: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
    run.refuse_if_from_issue()?;
    behind_guard(run, command, steps)
}

/// Runs `steps` behind the guard. An error with no advice of its own gets the one that always holds: run it again.
pub fn behind_guard<T>(run: &mut Run, command: &str, steps: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
    let guarded = run.repair_hooks().and_then(|()| run.refuse_standing_findings());
    guarded.and_then(|()| steps(run)).map_err(|error| {
        let failure = Failure::from(error);
        match failure.kind {
            _ if !failure.hints.is_empty() => failure,
            Kind::Interrupted => failure.with(run.hint("to carry on", command)),
            _ => failure.with(run.hint("when that is put right, carry on with", command)),
        }
        .into()
    })
}

impl Run<'_> {
    fn landing(&self) -> Result<Landing> {
        let ticket = self.ticket()?;
        let green = self.progress.evidence_for(&ticket).cloned();
        Ok(Landing { ticket, trunk: self.settings.trunk.clone(), green, dollars: self.progress.dollars() })
    }

    pub fn outlook(&self) -> String {
        let Some(Green { evidence, .. }) = &self.progress.green else { return String::new() };
        format!(" as {} ({})", evidence.earns(), evidence.size)
    }

    /// The last fault, for a command that does not hand back.
    fn refusal(&self) -> Failure {
        let (summary, evidence) = self
            .progress
            .fault
            .as_ref()
            .map(|fault| (fault.summary.as_str(), fault.for_people()))
            .unwrap_or_default();
        let failure = Failure::refused(format!("{} has not landed: {summary}", self.id)).details(evidence);
        self.with_rerun_hint(failure)
            .with(self.hint("to have the agent put it right", "flow"))
            .with(self.hint("or put it right yourself, commit, and run", "finish"))
    }
}
