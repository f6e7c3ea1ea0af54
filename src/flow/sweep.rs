//! Trying landed tickets again on today's trunk.

use anyhow::{Result, bail};
use serde::Serialize;

use super::calls::Request;
use super::event::{Event, Green};
use super::run::{Run, Work};
use super::{Options, Project, epics};
use crate::agent::{Access, Claim, Template, Verdict};
use crate::error::Failure;
use crate::ledger::{Evidence, Reviewed};
use crate::proof::{Finished, Opinion, Task};
use crate::repo::Oid;
use crate::ticket::spec::Tier;
use crate::ticket::{Author, Criterion, DoneBy, Standing, State, Ticket, TicketId, Type};

/// To look for tests, and to review them.
const CALLS_A_TICKET: u32 = 2;

#[derive(Serialize)]
pub struct Swept {
    pub id: TicketId,
    pub title: String,
    #[serde(flatten)]
    pub result: Finding,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Finding {
    Closed,
    /// Still in Testing. `why` is a clause.
    Waiting {
        why: String,
    },
    Holds,
    Regressed {
        criteria: Vec<Regression>,
    },
}

#[derive(Serialize)]
pub struct Regression {
    pub id: String,
    pub command: String,
    pub why: String,
}

/// Closes the Testing tickets whose criteria can now be shown. The agent is asked to look for tests
/// only as long as the run stays within `most_calls`.
pub fn sweep(project: &Project, most_calls: u32, options: &Options) -> Result<Vec<Swept>> {
    project.actor.must_be_person("sweep")?;
    super::issue::close_merged(project)?;
    let tickets = project.tracker.all()?;
    let mut swept = Vec::new();
    for ticket in tickets.iter().filter(|ticket| ticket.state == State::Testing) {
        let parts = if ticket.kind == Type::Epic { epics::parts(ticket, &tickets) } else { Vec::new() };
        let why = match parts.iter().find(|part| part.state != State::Done) {
            Some(part) => Some(format!("its part {} is {}", part.id, part.state)),
            None => match Run::try_begin(project, &ticket.id, options.clone())? {
                Ok(mut run) => run.sweep(ticket, most_calls)?,
                Err(pid) => Some(format!("another git tf (process {pid}) has it")),
            },
        };
        let result = why.map_or(Finding::Closed, |why| Finding::Waiting { why });
        swept.push(Swept { id: ticket.id.clone(), title: ticket.title.clone(), result });
    }
    Ok(swept)
}

/// Runs the checks of all Done tickets in one checkout, each command once. Also says how the recipe
/// fails, if it does.
pub fn recheck(project: &Project, options: &Options) -> Result<(Vec<Swept>, Option<Finished>)> {
    project.actor.must_be_person("sweep")?;
    let mut proofs = Vec::new();
    for ticket in project.tracker.all()?.into_iter().filter(|ticket| ticket.state == State::Done) {
        let judged =
            project.progress(&ticket.id)?.landed.map(|green| green.evidence.criteria).unwrap_or_default();
        let check = |criterion: &Criterion| {
            let ran = judged
                .iter()
                .find(|judged| judged.criterion.id == criterion.id)
                .and_then(|judged| judged.ran.clone());
            let command =
                criterion.check.clone().or(ran.filter(|ran| !ran.ran_no_tests).map(|ran| ran.command))?;
            Some((Task::check(criterion, command), criterion.id.clone()))
        };
        let checks: Vec<_> = ticket.criteria.iter().filter_map(check).collect();
        proofs.extend((!checks.is_empty()).then_some((ticket, checks)));
    }
    let Some((first, _)) = proofs.first() else { return Ok(Default::default()) };
    crate::process::interrupt::catch()?;
    let work = Work::read(project, &first.id, options.clone())?;
    let tasks: Vec<_> = proofs.iter().flat_map(|(_, checks)| checks).map(|(task, _)| task.clone()).collect();
    let mut results = work.run_on_trunk(&work.trunk_tip()?, &tasks)?.into_iter();
    let recipe_failure = results.next().filter(|recipe| !recipe.ran.passed());
    let swept = proofs.into_iter().map(|(Ticket { id, title, .. }, checks)| {
        let regression = |((task, id), finished): ((Task, String), Finished)| {
            Some(Regression { id, why: shortfall(&finished)?, command: task.command })
        };
        let criteria: Vec<_> = checks.into_iter().zip(results.by_ref()).filter_map(regression).collect();
        Swept {
            id,
            title,
            result: if criteria.is_empty() { Finding::Holds } else { Finding::Regressed { criteria } },
        }
    });
    Ok((swept.collect(), recipe_failure))
}

fn shortfall(finished: &Finished) -> Option<String> {
    match &finished.ran {
        ran if ran.ran_no_tests => Some("ran no tests".into()),
        ran => (!ran.passed()).then(|| ran.to_string()),
    }
}

impl Work<'_> {
    fn run_on_trunk(&self, trunk: &Oid, checks: &[Task]) -> Result<Vec<Finished>> {
        let results = self.verifier().run_on_trunk(trunk, checks)?;
        if let Some(setup) = results.iter().find(|finished| finished.task.is_setup()) {
            bail!(
                Failure::error(setup.summary())
                    .details(setup.evidence())
                    .hint("when that is put right", ["sweep"])
            );
        }
        Ok(results)
    }
}

impl Run<'_> {
    /// Returns why the ticket stays in Testing.
    fn sweep(&mut self, ticket: &Ticket, most_calls: u32) -> Result<Option<String>> {
        let trunk = self.trunk_tip()?;
        let evidence = match self.progress.landed.clone() {
            Some(landing) => {
                let may_ask = self.budget.spend().calls + CALLS_A_TICKET <= most_calls;
                self.prove_again(ticket, &landing, &trunk, may_ask)?.map(Some)
            }
            None => self.run_persons_checks(ticket, &trunk)?.map(|()| None),
        };
        let evidence = match evidence {
            Ok(evidence) => evidence.map(Box::new),
            Err(why) => return Ok(Some(why)),
        };
        self.record_with(|run| {
            let tracker = &run.project.tracker;
            let closed = tracker.update(&run.id, &mut |now| {
                if now.state != State::Testing || now.criteria != ticket.criteria {
                    bail!(
                        Failure::refused(format!("{} was changed during the sweep", now.id))
                            .hint("to try again", ["sweep"])
                    );
                }
                now.move_to(State::Done);
                now.done_by = Some(if evidence.is_some() { DoneBy::Proven } else { DoneBy::Checked });
                now.criteria.iter_mut().for_each(|criterion| criterion.status = Standing::Proven);
                Ok(())
            })?;
            tracker.add_note(
                &run.id,
                Author::GitTf,
                &format!("Closed by a sweep: every criterion was shown on {}.", trunk.short()),
            )?;
            epics::settle_above(run.project, &closed)?;
            Ok(Event::Swept { trunk: trunk.clone(), evidence })
        })?;
        Ok(None)
    }

    /// For a ticket that landed by other means, so that there is no "before".
    fn run_persons_checks(&self, ticket: &Ticket, trunk: &Oid) -> Result<Result<(), String>> {
        let checks: Option<Vec<_>> = ticket
            .criteria
            .iter()
            .map(|criterion| Some(Task::check(criterion, criterion.check.clone()?)))
            .collect();
        let Some(checks) = checks.filter(|checks| !checks.is_empty()) else {
            return Ok(Err("no check decides it".into()));
        };
        let results = self.run_on_trunk(trunk, &checks)?;
        let failure = results
            .iter()
            .find_map(|finished| Some(format!("{} {}", finished.task.label, shortfall(finished)?)));
        Ok(failure.map_or(Ok(()), Err))
    }

    fn prove_again(
        &mut self,
        ticket: &Ticket,
        Green { candidate, evidence }: &Green,
        trunk: &Oid,
        may_ask: bool,
    ) -> Result<Result<Evidence, String>> {
        if let Some(doubt) = evidence.doubts.first() {
            return Ok(Err(doubt.clone()));
        }
        let earlier = |criterion: &Criterion| {
            evidence
                .criteria
                .iter()
                .find(|judged| judged.criterion.id == criterion.id && judged.criterion.text == criterion.text)
        };
        let is_open =
            |criterion: &&Criterion| criterion.check.is_none() && criterion.status != Standing::Proven;
        let open: Vec<_> = ticket.criteria.iter().filter(is_open).collect();
        let old_claim = |criterion: &Criterion| {
            Some(Claim {
                id: criterion.id.clone(),
                check: Some(earlier(criterion)?.ran.clone()?.command),
                manual: None,
            })
        };
        let mut verdict =
            Verdict { criteria: ticket.criteria.iter().filter_map(old_claim).collect(), ..Verdict::bare() };
        if let Some(first) = open.first() {
            let why = earlier(first)
                .and_then(|judged| judged.reason.clone())
                .unwrap_or("no check decides it".into());
            let waiting = Ok(Err(format!("{}: {why}", first.id)));
            // Asking again about the same tests would be shopping for a better answer.
            let has_new_tests = self
                .verifier()
                .tests_differ(self.progress.swept_at.as_ref().unwrap_or(&candidate.merge), trunk)?;
            let lacks_only_review =
                matches!(evidence.review, Reviewed::Skipped { .. }) && self.progress.swept_at.is_none();
            if !may_ask {
                return waiting;
            } else if !lacks_only_review {
                // What a reviewer has seen fall short is not put to another.
                verdict.criteria.retain(|claim| !open.iter().any(|criterion| criterion.is_called(&claim.id)));
            }
            if has_new_tests && let Ok(agent) = self.agent(self.settings.agent.as_deref()) {
                let ids = open.iter().map(|criterion| criterion.id.as_str()).collect::<Vec<_>>().join(", ");
                let request = Request {
                    role: "sweep",
                    doing: "looking for tests that show",
                    access: Access::Read,
                    agent: agent.as_ref(),
                    tier: Tier::Contained,
                    tuning: &self.options.tuning.clone(),
                    prompt: &self.prompt(Template::SWEEP, agent.as_ref(), &[("open", &ids)])?,
                };
                if let Ok(mut found) = self.consult_at::<Verdict>(trunk, request)? {
                    found
                        .criteria
                        .retain(|claim| open.iter().any(|criterion| criterion.is_called(&claim.id)));
                    verdict = found.following(Some(&verdict));
                }
            } else if !lacks_only_review {
                return waiting;
            }
            self.record(Event::Swept { trunk: trunk.clone(), evidence: None })?;
            if open
                .iter()
                .any(|criterion| verdict.claim_about(criterion).is_none_or(|claim| claim.check.is_none()))
            {
                return waiting;
            }
        }
        let Some(trial) = self.verifier().retry(candidate, trunk, &ticket.criteria, &verdict)? else {
            return Ok(Err(format!("the recipe or a check fails on {}", self.settings.trunk)));
        };
        if let Some(why) = trial
            .criteria
            .iter()
            .find_map(|tried| Some(format!("{}: {}", tried.criterion.id, tried.shortfall()?)))
        {
            return Ok(Err(why));
        }
        let subject = self.subject(trunk, &trial)?;
        let swept = if open.is_empty() {
            // The agent's checks, if there are any, had the reviewer's word at the landing.
            Evidence { review: evidence.review.clone(), ..trial.conclude(&Opinion::Pending) }
        } else {
            self.review(subject.clone(), candidate, trunk, &trial)?;
            match self.opinion_on(&subject) {
                Ok(opinion) => trial.conclude(&opinion),
                Err(objections) => {
                    return Ok(Err(format!("the reviewer objects: {}", objections.join("; "))));
                }
            }
        };
        let why = swept
            .criteria
            .iter()
            .find_map(|judged| Some(format!("{}: {}", judged.criterion.id, judged.reason.as_ref()?)));
        Ok(why.map_or(Ok(swept), Err))
    }
}
