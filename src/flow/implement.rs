//! One call to the implementer.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use super::calls::Request;
use super::event::Event;
use super::machine::Step;
use super::run::{Run, Work};
use crate::agent::{Access, Answer, Outcome, Reply, Status, Template, Verdict};
use crate::error::Failure;
use crate::process::Ending;
use crate::text;
use crate::ticket::Author;
use crate::ticket::spec::Tier;

impl Work<'_> {
    /// Finds what is missing before anything is claimed or paid for.
    pub fn check_agent_can_start(&self) -> Result<()> {
        self.settings.recipe()?;
        self.trunk_tip()?;
        self.repo.check_identity()?;
        if self.settings.reviewer != self.settings.agent {
            self.agent(self.settings.reviewer.as_deref())?;
        }
        self.agent(self.settings.agent.as_deref()).map(drop)
    }

    /// One higher for each try that has failed.
    pub fn tier(&self) -> Result<Tier> {
        let tier = Tier::of(&self.ticket()?, &self.claim()?.criteria, &self.pinned_spec()?);
        Ok(tier.raised(self.progress.attempts.len()))
    }

    /// What the implementer needs to know besides the ticket.
    pub fn situation(&self, users_files: &[String]) -> Result<String> {
        let mut out = super::context::for_prompt(self.project, &self.ticket()?)?;
        let surfaces = self.pinned_spec()?.surfaces;
        if !surfaces.is_empty() {
            let surfaces = text::quoted(&surfaces.join("\n"));
            writeln!(
                out,
                "\n## Testable surfaces\n\nNothing lands until each of these has a test file with its name:\n\n{surfaces}"
            )?;
        }
        if !users_files.is_empty() {
            let files = text::quoted(&users_files.join("\n"));
            writeln!(
                out,
                "\n## Not yours\n\nThese files hold someone else's uncommitted edits. Do not change or commit them.\n\n{files}"
            )?;
        }
        let claim = self.claim()?;
        if self.progress.agent.is_some() || claim.spec.is_none() && self.tip()? != claim.base {
            let trunk = self.trunk_name();
            writeln!(
                out,
                "\n## Earlier work\n\nWork on this ticket has begun. Read `git log {trunk}..` and `git status`, and carry on from there."
            )?;
        }
        if let Some(fault) = &self.progress.fault {
            writeln!(out, "\n# Why it came back\n\n{}", fault.to_markdown())?;
        }
        Ok(out)
    }
}

impl Run<'_> {
    pub fn implement(&mut self) -> Result<()> {
        self.notice_lost_worktree()?;
        self.take_while(Step::is_preparation)?;
        let agent = self.agent(self.settings.agent.as_deref())?;
        let situation = self.situation(&self.users_files()?)?;
        let blanks = [("branch", self.claim()?.workspace.branch.as_str()), ("situation", &situation)];
        let request = Request {
            role: "implement",
            doing: "working on",
            access: Access::Write,
            agent: agent.as_ref(),
            tier: self.tier()?,
            tuning: &self.options.tuning.clone(),
            prompt: &self.prompt(Template::IMPLEMENT, agent.as_ref(), &blanks)?,
        };
        self.attempt::<Verdict>(request, Outcome::read).map(drop)
    }

    /// Makes a call in the worktree and commits what it leaves. `verdict_in` finds the verdict in its answer.
    pub fn attempt<A: Answer>(
        &mut self,
        request: Request,
        verdict_in: impl Fn(Outcome<Value>) -> Outcome,
    ) -> Result<Outcome<Value>> {
        let (agent, workspace) = (request.agent, self.claim()?.workspace.clone());
        let (users_files, tip) = (self.users_files()?, self.tip()?);
        let Reply { outcome: answer, dollars, elapsed, .. } = self.call::<A>(
            request,
            &workspace.worktree,
            |call| Event::AgentStarted { call, agent: agent.name().into(), tip, users_files },
            |reply| Event::AgentEnded {
                outcome: verdict_in(reply.outcome.clone()),
                dollars: reply.dollars,
                seconds: reply.elapsed.as_secs_f64(),
                was_ended: !matches!(reply.ending, Ending::Exited(..128)),
            },
        )?;
        let outcome = verdict_in(answer.clone());
        if let Outcome::Answered(Verdict { status: Status::Complete, summary, .. }) = &outcome {
            let cost = dollars.map(|dollars| format!(", {}", text::dollars(dollars))).unwrap_or_default();
            let summary = text::one_line(summary);
            let claim = format!(
                "The agent claims to be done ({}{cost}): {}",
                text::duration(elapsed),
                text::shorten(&summary, 300)
            );
            self.reporter.done(claim.trim_end_matches([':', ' ']));
        }
        let tries = self.progress.attempts.len();
        self.collect()?;
        let failure = match outcome {
            _ if self.progress.attempts.len() > tries => None,
            Outcome::Answered(verdict) if verdict.status != Status::Complete => {
                Some(self.stopped_by(&verdict)?)
            }
            other => self.stop_after(other, agent)?,
        };
        failure.map_or(Ok(answer), |failure| Err(failure.into()))
    }

    /// Notes on the ticket why the agent gave up.
    pub fn stopped_by(&self, verdict: &Verdict) -> Result<Failure> {
        let reasons: Vec<_> = [&verdict.summary]
            .into_iter()
            .chain(&verdict.blockers)
            .filter(|text| !text.is_empty())
            .cloned()
            .collect();
        let (word, failure) = match verdict.status {
            Status::Eject => {
                ("Needs a person", Failure::needs_person(format!("the agent of {} needs a person", self.id)))
            }
            _ => ("Blocked", Failure::refused(format!("the agent of {} is blocked", self.id))),
        };
        self.project.tracker.add_note(&self.id, Author::Agent, &format!("{word}: {}", reasons.join("\n")))?;
        Ok(failure
            .details(reasons)
            .hint("to answer it", ["note", self.id.as_str(), "TEXT"])
            .with(self.hint("then", "flow")))
    }
}
