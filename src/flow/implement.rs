//! One agent call.

use anyhow::{Result, bail};

use super::event::Event;
use super::machine::Step;
use super::run::Run;
use crate::agent::{self, Agent, Brief, Call, Outcome, Reply, Status, Transcript, Verdict};
use crate::error::{Failure, Hint};
use crate::guard::audit::Scope;
use crate::process::Ending;
use crate::report::Report;
use crate::text;
use crate::ticket::Author;

impl Run<'_> {
    /// Finds what is missing before anything is claimed or paid for.
    pub fn check_agent_can_start(&self) -> Result<()> {
        self.settings.recipe()?;
        self.trunk_tip()?;
        self.repo.check_identity()?;
        self.agent().map(drop)
    }

    fn agent(&self) -> Result<Box<dyn Agent>> {
        let user_checkout = self.user_checkout()?;
        agent::resolve(self.settings.agent.as_deref(), user_checkout.as_deref().unwrap_or(self.repo.home()))
    }

    pub fn implement(&mut self) -> Result<()> {
        self.notice_lost_worktree()?;
        self.take_while(Step::is_preparation)?;
        let agent = self.agent()?;
        if self.dollars_left() <= 0.0 {
            bail!(self.out_of_money());
        }
        let users_files = self.users_files()?;
        let prompt = self.prompt(agent.as_ref(), &users_files)?;
        let (call, tip) = (self.progress.calls + 1, self.tip()?);
        self.begin_watch(Scope::WithCheckout)?;
        self.record(Event::AgentStarted { call, agent: agent.name().into(), tip, users_files })?;
        let Reply { outcome, dollars, elapsed, ending } = self.call(agent.as_ref(), &prompt)?;
        let was_ended = !matches!(ending, Ending::Exited(..128));
        self.record(Event::AgentEnded {
            outcome: outcome.clone(),
            dollars,
            seconds: elapsed.as_secs_f64(),
            was_ended,
        })?;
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
        if ending == Ending::Lingered {
            self.reporter.done("The agent did not exit after its answer, and was ended");
        }
        self.end_watch(self.reach_of(agent.as_ref())?, "the agent's call")?;
        let tries = self.progress.attempts.len();
        self.collect()?;
        let is_handed_back = self.progress.attempts.len() > tries;
        match self.stop_after(outcome, agent.as_ref())? {
            Some(failure) if !is_handed_back => Err(failure.into()),
            _ => Ok(()),
        }
    }

    /// Edits in the user's checkout are the user's if the agent shows all that it does, and never went there.
    fn reach_of(&self, agent: &dyn Agent) -> Result<Scope> {
        let Some(checkout) = self.user_checkout()?.filter(|_| agent.shows_its_actions()) else {
            return Ok(Scope::WithCheckout);
        };
        let actions = Transcript::of(self.project.store.dir(), &self.id, self.progress.calls).text(None)?;
        let elsewhere = actions.replace(&*self.claim()?.workspace.worktree.to_string_lossy(), "");
        let went_there = [&checkout.to_string_lossy(), "../"].iter().any(|path| elsewhere.contains(path));
        Ok(if went_there { Scope::WithCheckout } else { Scope::Repository })
    }

    fn prompt(&self, agent: &dyn Agent, users_files: &[String]) -> Result<String> {
        let claim = self.claim()?;
        let brief = Brief {
            ticket: &self.ticket()?,
            criteria: &claim.criteria,
            notes: &self.project.tracker.notes(&self.id)?,
            context: &super::context::for_prompt(self.project, &self.ticket()?)?,
            branch: &claim.workspace.branch,
            trunk: &self.settings.trunk,
            recipe: self.settings.recipe()?,
            users_files,
            hand_back: self.progress.fault.as_ref().map(|fault| fault.to_markdown()),
            follows_earlier_work: self.progress.agent.is_some() || self.tip()? != claim.base,
        };
        brief.prompt(agent)
    }

    fn call(&self, agent: &dyn Agent, prompt: &str) -> Result<Reply> {
        let store = &self.project.store;
        let user_checkout = self.user_checkout()?;
        let call = Call {
            ticket: &self.id,
            prompt,
            site: self.repo.site(&self.claim()?.workspace.worktree, user_checkout.as_deref()),
            tuning: &self.options.tuning,
            timeout: self.settings.timeout,
            dollars_left: self.dollars_left(),
            transcript: &Transcript::of(store.dir(), &self.id, self.progress.calls),
        };
        let earlier = self.progress.dollars();
        let mut on_spend = |dollars| {
            self.reporter.report(Report::Spent(earlier.unwrap_or(0.0) + dollars));
            store.append(&self.id, &Event::Spent { dollars })
        };
        self.reporter.while_busy(&format!("{} is working on {}", agent.name(), self.id), || {
            earlier
                .into_iter()
                .filter(|dollars| *dollars > 0.0)
                .for_each(|dollars| self.reporter.report(Report::Spent(dollars)));
            agent::call(agent, &call, self.reporter, &mut on_spend)
        })
    }

    /// Why the run cannot go on after a call that ended so.
    fn stop_after(&self, outcome: Outcome, agent: &dyn Agent) -> Result<Option<Failure>> {
        let name = agent.name();
        Ok(Some(match outcome {
            Outcome::Answered(Verdict { status: Status::Complete, .. }) | Outcome::Unanswered { .. } => {
                return Ok(None);
            }
            Outcome::Answered(verdict) => self.stopped_by(&verdict)?,
            Outcome::Interrupted => Failure::interrupted(),
            Outcome::OutOfMoney => self.out_of_money(),
            Outcome::Crashed { why, said } => Failure::error(format!("the agent ({name}) {why}"))
                .details(said)
                .hint("if the command itself is wrong", ["init", "--agent", "COMMAND"])
                .with(self.hint("to carry on", "flow")),
            Outcome::Unavailable { why, said, fix } => {
                let hints = fix.map(|command| Hint::shell("to log in", command)).into_iter().collect();
                Failure { hints, ..Failure::error(format!("the agent ({name}) {why}")).details(said) }
                    .with(self.hint("to carry on", "flow"))
            }
            Outcome::UsageLimit { resets_at } => {
                let until =
                    resets_at.map(|time| format!(" until {}", text::local_time(time))).unwrap_or_default();
                Failure::limit(format!("{name} is at its usage limit{until}"))
                    .with(self.hint("to carry on after that", "flow"))
            }
        }))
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

    fn max_cost(&self) -> f64 {
        self.options.max_cost.unwrap_or(self.settings.max_cost)
    }

    fn dollars_left(&self) -> f64 {
        self.max_cost() - self.progress.dollars().unwrap_or(0.0)
    }

    fn out_of_money(&self) -> Failure {
        let spent = self.progress.dollars().unwrap_or(0.0);
        let higher = format!("{}", (spent + self.max_cost()).ceil());
        Failure::limit(format!(
            "{} has cost {}, and the limit is {}",
            self.id,
            text::dollars(spent),
            text::dollars(self.max_cost())
        ))
        .hint(
            "to allow more",
            ["flow", self.id.as_str(), "--max-cost", &higher]
                .into_iter()
                .chain(self.options.hold.then_some("--hold")),
        )
    }
}
