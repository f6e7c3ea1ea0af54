//! Trying landed tickets again on today's trunk.

use anyhow::{Result, bail};
use serde::Serialize;

use super::calls::Request;
use super::event::{Event, Green};
use super::run::{Run, Work};
use super::{Options, Project};
use crate::agent::{Access, Claim, Template, Verdict};
use crate::error::Failure;
use crate::ledger::{Evidence, Judged, Reviewed};
use crate::proof::{Finished, Opinion, Task};
use crate::repo::Oid;
use crate::ticket::spec::Tier;
use crate::ticket::{Author, Criterion, DoneBy, Standing, State, Ticket, TicketId};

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

/// Closes the Testing tickets whose criteria can now be shown. With `all`, Done ones are tried too.
pub fn sweep(project: &Project, all: bool, options: &Options) -> Result<Vec<Swept>> {
    project.actor.must_be_person("sweep")?;
    let tickets = project.tracker.all()?;
    let mut swept = if all { recheck(project, &tickets, options)? } else { Vec::new() };
    for ticket in tickets.into_iter().filter(|ticket| ticket.state == State::Testing) {
        if let Ok(mut run) = Run::try_begin(project, &ticket.id, options.clone())? {
            let result = run.sweep(&ticket)?.map_or(Finding::Closed, |why| Finding::Waiting { why });
            swept.push(Swept { id: ticket.id, title: ticket.title, result });
        }
    }
    Ok(swept)
}

/// Runs the checks of all Done tickets in one checkout, each command once.
fn recheck(project: &Project, tickets: &[Ticket], options: &Options) -> Result<Vec<Swept>> {
    let mut proofs = Vec::new();
    for ticket in tickets.iter().filter(|ticket| ticket.state == State::Done) {
        let judged =
            project.progress(&ticket.id)?.landed.into_iter().flat_map(|green| green.evidence.criteria);
        let with_check = judged.filter_map(|Judged { criterion, ran, .. }| {
            Some((Task::check(&criterion, ran.filter(|ran| !ran.ran_no_tests)?.command), criterion.id))
        });
        proofs
            .extend(Some((ticket, with_check.collect::<Vec<_>>())).filter(|(_, checks)| !checks.is_empty()));
    }
    let Some((first, _)) = proofs.first() else { return Ok(Vec::new()) };
    crate::process::interrupt::catch()?;
    let work = Work::read(project, &first.id, options.clone())?;
    let tasks: Vec<_> = proofs.iter().flat_map(|(_, checks)| checks).map(|(task, _)| task.clone()).collect();
    let mut results = work.run_on_trunk(&work.trunk_tip()?, &tasks)?.into_iter().skip(1);
    let swept = proofs.into_iter().map(|(ticket, checks)| {
        let regression = |((task, id), finished): ((Task, String), Finished)| {
            Some(Regression { id, why: shortfall(&finished)?, command: task.command })
        };
        let criteria: Vec<_> = checks.into_iter().zip(results.by_ref()).filter_map(regression).collect();
        let result = if criteria.is_empty() { Finding::Holds } else { Finding::Regressed { criteria } };
        Swept { id: ticket.id.clone(), title: ticket.title.clone(), result }
    });
    Ok(swept.collect())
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
    fn sweep(&mut self, ticket: &Ticket) -> Result<Option<String>> {
        let trunk = self.trunk_tip()?;
        let evidence = match self.progress.landed.clone() {
            Some(landing) => self.prove_again(ticket, &landing, &trunk)?.map(Some),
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
                now.done_by = Some(DoneBy::Proven);
                now.criteria.iter_mut().for_each(|criterion| criterion.status = Standing::Proven);
                Ok(())
            })?;
            tracker.add_note(
                &run.id,
                Author::GitTf,
                &format!("Closed by a sweep: every criterion was shown on {}.", trunk.short()),
            )?;
            super::epics::settle_above(run.project, &closed)?;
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
