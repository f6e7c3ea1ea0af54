//! An agent call in any role: within the budget, in the journal, and under the audit.

use std::path::Path;

use anyhow::{Result, bail};

use super::budget::Tab;
use super::event::Event;
use super::logs;
use super::run::{Run, Work};
use crate::agent::{
    self, Access, Agent, Answer, Brief, Call, Meter, Outcome, Reply, Template, Transcript, Tuning,
};
use crate::error::{Failure, Hint};
use crate::guard::audit::Scope;
use crate::process::Ending;
use crate::proof::Bench;
use crate::repo::Oid;
use crate::report::Report;
use crate::text;
use crate::ticket::spec::Tier;

#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub role: &'r str,
    /// Completes "claude is … drip-7".
    pub doing: &'r str,
    pub access: Access,
    pub agent: &'r dyn Agent,
    pub tier: Tier,
    pub tuning: &'r Tuning,
    pub prompt: &'r str,
}

struct Till<'t> {
    work: &'t Work<'t>,
    tab: &'t mut Tab,
}

impl Meter for Till<'_> {
    fn spent(&mut self, dollars: f64) -> Result<()> {
        self.tab.charge(dollars);
        self.work.reporter.report(Report::Spent(self.work.progress.dollars().unwrap_or(0.0) + dollars));
        self.work.project.store.append(&self.work.id, &Event::Spent { dollars })
    }

    fn is_exhausted(&self) -> bool {
        self.work.budget.exhaustion().is_some()
    }
}

impl Work<'_> {
    /// The agent that a setting names.
    pub fn agent(&self, setting: Option<&str>) -> Result<Box<dyn Agent>> {
        agent::resolve(setting, self.user_checkout()?.as_deref().unwrap_or(self.repo.home()))
    }

    pub fn prompt(&self, template: Template, agent: &dyn Agent, blanks: &[(&str, &str)]) -> Result<String> {
        let (ticket, claim) = (self.ticket()?, self.progress.claim.as_ref());
        let spec = match claim {
            Some(claim) => claim.spec.clone(),
            None => self.find_spec(&ticket)?,
        };
        let brief = Brief {
            criteria: claim.map_or(&ticket.criteria, |claim| &claim.criteria),
            ticket: &ticket,
            spec: spec.as_ref().map(|spec| spec.text.as_str()),
            notes: &self.project.tracker.notes(&self.id)?,
            trunk: self.trunk_name(),
            recipe: self.settings.recipe()?,
        };
        brief.prompt(template, agent, blanks)
    }

    /// Why the run cannot go on after a call that ended so.
    pub fn stop_after<A>(&self, outcome: Outcome<A>, agent: &dyn Agent) -> Result<Option<Failure>> {
        let name = agent.name();
        Ok(Some(match outcome {
            Outcome::Answered(_) | Outcome::Unanswered { .. } => return Ok(None),
            Outcome::Interrupted => Failure::interrupted(),
            Outcome::OutOfBudget => self.budget.exhaustion().unwrap_or_else(|| self.budget.out_of_money()),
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
                logs::quota("StopFailure", "rate_limit", resets_at);
                if self.budget.wait_out(resets_at)? {
                    return Ok(None);
                }
                let until =
                    resets_at.map(|time| format!(" until {}", text::local_time(time))).unwrap_or_default();
                let purpose = "to carry on after that";
                let again = self.budget.hint(purpose, []).unwrap_or_else(|| self.hint(purpose, "flow"));
                Failure::limit(format!("{name} is at its usage limit{until}")).general().with(again)
            }
        }))
    }

    /// Edits in the user's checkout are the user's if the agent shows all that it does, and never went there.
    fn reach_of(&self, agent: &dyn Agent, dir: &Path) -> Result<Scope> {
        let Some(checkout) = self.user_checkout()?.filter(|_| agent.shows_its_actions()) else {
            return Ok(Scope::WithCheckout);
        };
        let actions = Transcript::of(self.project.store.dir(), &self.id, self.progress.calls).text(None)?;
        let elsewhere = actions.replace(&*dir.to_string_lossy(), "");
        let went_there = [&checkout.to_string_lossy(), "../"].iter().any(|path| elsewhere.contains(path));
        Ok(if went_there { Scope::WithCheckout } else { Scope::Repository })
    }
}

impl Run<'_> {
    /// Makes one call in `dir`, between the events that `started` and `ended` give.
    pub fn call<A: Answer>(
        &mut self,
        request: Request,
        dir: &Path,
        started: impl FnOnce(u32) -> Event,
        ended: impl FnOnce(&Reply) -> Event,
    ) -> Result<Reply> {
        let Request { role, doing, access, agent, tier, tuning, prompt } = request;
        let mut tab = self.budget.open_tab(self.reporter)?;
        if self.budget.take_end_of_wait() {
            logs::quota("Notification", "quota_auto_resume_fired", None);
        }
        self.begin_watch(Scope::WithCheckout)?;
        self.record(started(self.progress.calls + 1))?;
        let user_checkout = self.user_checkout()?;
        let call = Call {
            ticket: &self.id,
            role,
            access,
            tier,
            prompt,
            site: self.repo.site(dir, user_checkout.as_deref()),
            worktree_root: &self.repo.worktree_root(&self.settings)?,
            tuning,
            timeout: self.settings.timeout,
            dollars_left: self.budget.dollars_left(),
            transcript: &Transcript::of(self.project.store.dir(), &self.id, self.progress.calls),
        };
        self.reporter.report(Report::Phase(role));
        let reply = self.reporter.while_busy(&format!("{} is {doing} {}", agent.name(), self.id), || {
            let earlier = self.progress.dollars().filter(|dollars| *dollars > 0.0);
            earlier.into_iter().for_each(|dollars| self.reporter.report(Report::Spent(dollars)));
            agent::call::<A>(agent, &call, self.reporter, &mut Till { work: self, tab: &mut tab })
        })?;
        reply.dollars.into_iter().for_each(|dollars| tab.charge(dollars));
        tab.close(matches!(reply.outcome, Outcome::UsageLimit { .. }));
        self.record(ended(&reply))?;
        self.progress.dollars().into_iter().for_each(|dollars| self.reporter.report(Report::Spent(dollars)));
        if reply.ending == Ending::Lingered {
            self.reporter.done("The agent did not exit after its answer, and was ended");
        }
        self.end_watch(self.reach_of(agent, dir)?, "the agent's call")?;
        Ok(reply)
    }

    /// Asks in a checkout of `commit` that is nobody's worktree, so that nothing written there is kept.
    pub fn consult_at<A: Answer>(&mut self, commit: &Oid, request: Request) -> Result<Result<A, String>> {
        let bench = Bench::holding(commit, self.repo, &self.project.store, &self.settings, self.reporter)?;
        self.consult(request, bench.site().dir)
    }

    /// Asks until there is an answer, twice at most. The error completes "the agent …".
    pub fn consult<A: Answer>(&mut self, request: Request, dir: &Path) -> Result<Result<A, String>> {
        let mut reminder = String::new();
        loop {
            let prompt = format!("{}{reminder}", request.prompt);
            let reply = self.call::<A>(
                Request { prompt: &prompt, ..request },
                dir,
                |call| Event::Consulting {
                    call,
                    role: request.role.into(),
                    agent: request.agent.name().into(),
                },
                |Reply { outcome, dollars, elapsed, .. }| Event::Consulted {
                    outcome: outcome.clone(),
                    dollars: *dollars,
                    seconds: elapsed.as_secs_f64(),
                },
            )?;
            match reply.outcome.read::<A>() {
                Outcome::Answered(answer) => return Ok(Ok(answer)),
                Outcome::Unanswered { why } if !reminder.is_empty() => return Ok(Err(why)),
                Outcome::Unanswered { why } => {
                    reminder = format!(
                        "\nEnd with an answer of that shape. The last agent to try did not:\n\n{}\n",
                        text::quoted(&format!("It {why}."))
                    );
                }
                other => {
                    if let Some(failure) = self.stop_after(other, request.agent)? {
                        bail!(failure);
                    }
                }
            }
        }
    }
}
