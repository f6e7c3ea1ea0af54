//! Closing the Testing tickets whose criteria can now be shown.

use anyhow::{Result, bail};

use super::finding::{Finding, Swept};
use crate::agent::{Access, Claim, Template, Verdict};
use crate::error::Failure;
use crate::guard::audit::Scope;
use crate::landing::close::close;
use crate::ledger::{Evidence, Judged, Reviewed, VerifiedMerge};
use crate::lifecycle::{Event, Response};
use crate::pipeline::calls::{self, Request};
use crate::pipeline::review::{self, Material};
use crate::pipeline::{self, Agents, Options, prompt};
use crate::project::{LockedTicket, Project, TicketLock, epics};
use crate::proof::verdict::{self, Author, Facts, Reviews, Ruling};
use crate::proof::{self, CachePolicy, Tested, Verifier};
use crate::pull::merged::close_merged;
use crate::repo::Oid;
use crate::ticket::spec::Tier;
use crate::ticket::{self, Criterion, Standing, State, Ticket, TicketId, Type};

/// To look for tests, and to review them.
const CALLS_A_TICKET: u32 = 2;

/// What came of trying one ticket again.
enum Retried {
    Shown(Box<Evidence>),
    /// Why it stays in Testing, as a clause.
    Waiting(String),
}

/// Tries every ticket in Testing, or those of one `epic`. An agent is asked only as long as the run stays within `most_calls`.
pub fn sweep(
    project: &Project,
    options: &Options,
    epic: Option<&TicketId>,
    most_calls: u32,
) -> Result<Vec<Swept>> {
    project.actor.must_be_person("sweep")?;
    close_merged(project, options)?;
    let mut options = options.clone();
    options.invocation.is_sweep = true;
    let tickets = project.tracker.all()?;
    let mut swept = Vec::new();
    let wanted = match tickets.iter().find(|ticket| Some(&ticket.id) == epic) {
        Some(epic) => [epics::parts(epic, &tickets), vec![epic]].concat(),
        None => tickets.iter().collect(),
    };
    for ticket in wanted.into_iter().filter(|ticket| ticket.state == State::Testing) {
        let parts = if ticket.kind == Type::Epic { epics::parts(ticket, &tickets) } else { Vec::new() };
        let result = match parts.iter().find(|part| part.state != State::Done) {
            Some(part) => Finding::Waiting { why: format!("its part {} is {}", part.id, part.state) },
            None => match pipeline::try_lock(project, &options, &ticket.id)? {
                TicketLock::Acquired(mut locked) => {
                    sweep_one(&mut locked, &options.agents, ticket, most_calls)?
                }
                TicketLock::HeldBy(pid) => {
                    Finding::Waiting { why: format!("another git tf (process {pid}) has it") }
                }
            },
        };
        swept.push(Swept { id: ticket.id.clone(), title: ticket.title.clone(), result });
    }
    Ok(swept)
}

/// The sweep with which a queue begins. Returns the tickets that it closed.
pub fn before_queue(
    project: &Project,
    options: &Options,
    epic: Option<&TicketId>,
    most_calls: u32,
) -> Result<Vec<TicketId>> {
    let swept = sweep(project, options, epic, most_calls)?.into_iter();
    Ok(swept.filter(|swept| matches!(swept.result, Finding::Closed)).map(|swept| swept.id).collect())
}

fn sweep_one(
    locked: &mut LockedTicket,
    agents: &Agents,
    ticket: &Ticket,
    most_calls: u32,
) -> Result<Finding> {
    let trunk = locked.target_tip()?;
    let retried = match locked.state.landed.clone() {
        Some(landing) => {
            let may_ask = agents.budget.spend().calls + CALLS_A_TICKET <= most_calls;
            prove_again(locked, agents, ticket, &landing, &trunk, may_ask)?
        }
        None => run_persons_checks(locked, agents, ticket, &trunk)?,
    };
    let evidence = match retried {
        Retried::Shown(evidence) => evidence,
        Retried::Waiting(why) => return Ok(Finding::Waiting { why }),
    };
    locked.record_with(|view| {
        let now = view.in_tracker()?;
        if now.state != State::Testing || now.criteria != ticket.criteria {
            bail!(
                Failure::refused(format!("{} was changed during the sweep", now.id))
                    .hint("to try again", ["sweep"])
            );
        }
        close(view.project, &view.id, Some(&evidence))?;
        let note = format!("Closed by a sweep: every criterion was shown on {}.", trunk.short());
        view.project.tracker.add_note(&view.id, ticket::Author::GitTf, &note)?;
        Ok(Event::Swept { trunk, evidence: view.state.landed.is_some().then_some(evidence) })
    })?;
    Ok(Finding::Closed)
}

/// For a ticket that landed by other means, so that there is no "before".
fn run_persons_checks(
    locked: &mut LockedTicket,
    agents: &Agents,
    ticket: &Ticket,
    trunk: &Oid,
) -> Result<Retried> {
    if ticket.criteria.is_empty() || ticket.criteria.iter().any(|criterion| criterion.check.is_none()) {
        let why = "git tf did not verify what landed, and not every criterion has a check of yours";
        return Ok(Retried::Waiting(why.into()));
    }
    let tested = with_verifier(locked, agents, |verifier| {
        proof::test_landed_elsewhere(verifier, trunk, &ticket.criteria)
    })?;
    if let Tested::Failed(failure) = &tested {
        return Ok(Retried::Waiting(failure.summary()));
    }
    Ok(retried(decide(locked, &tested, Author::Person, &Verdict::bare(), &Reviews::none())))
}

fn prove_again(
    locked: &mut LockedTicket,
    agents: &Agents,
    ticket: &Ticket,
    landing: &VerifiedMerge,
    trunk: &Oid,
    may_ask: bool,
) -> Result<Retried> {
    let VerifiedMerge { candidate, evidence } = landing;
    if let Some(doubt) = evidence.doubts.first() {
        return Ok(Retried::Waiting(doubt.clone()));
    }
    let mut claims = claims_at_landing(ticket, evidence);
    let needs_agents_check =
        |criterion: &&Criterion| criterion.check.is_none() && criterion.status != Standing::Proven;
    let open: Vec<_> = ticket.criteria.iter().filter(needs_agents_check).collect();
    if !open.is_empty() {
        // The implementer has said that only a person can judge it, and one such criterion keeps the ticket open.
        let is_by_hand = |criterion: &&Criterion| {
            judged(evidence, criterion).is_some_and(|judged| judged.manual.is_some() && judged.ran.is_none())
        };
        claims = if may_ask && !open.iter().any(is_by_hand) {
            find_checks(locked, agents, landing, trunk, &open, claims)?
        } else {
            Verdict::bare()
        };
    }
    for criterion in &open {
        if claims.claim_about(criterion).is_none_or(|claim| claim.check.is_none()) {
            let reason = judged(evidence, criterion).and_then(|judged| judged.reason.as_deref());
            return Ok(Retried::Waiting(format!(
                "{}: {}",
                criterion.id,
                reason.unwrap_or("no check decides it")
            )));
        }
    }

    let tested = with_verifier(locked, agents, |verifier| {
        proof::retest(verifier, candidate, trunk, &ticket.criteria, &claims)
    })?;
    let Tested::Passed(trial) = &tested else {
        return Ok(Retried::Waiting(format!("the recipe or a check fails on {}", locked.target().name)));
    };
    let key = review::key(locked, trunk, &locked.repo.tree_of(trunk)?, trial)?;
    let mut reviews = locked.state.reviews.of_landed_work(&key, &ticket.criteria);
    if open.is_empty() {
        // No check is new but a person's, so the review of the landing is the one that counts.
        reviews =
            Reviews { current: evidence.review.clone(), not_shown: reviews.not_shown, ..Reviews::none() };
    }
    let ruling = decide(locked, &tested, Author::Agent, &claims, &reviews);
    if !matches!(&ruling, Ruling::NeedsReview(evidence) if evidence.earns() == State::Done) {
        return Ok(retried(ruling));
    }
    review::review(
        locked,
        agents,
        review::ask,
        key.clone(),
        Material { candidate, place: trunk, trial, claims: &claims },
    )?;
    let reviews = locked.state.reviews.of_landed_work(&key, &ticket.criteria);
    Ok(retried(decide(locked, &tested, Author::Agent, &claims, &reviews)))
}

/// `claims`, in which the `open` criteria have only checks that are worth a try.
fn find_checks(
    locked: &mut LockedTicket,
    agents: &Agents,
    landing: &VerifiedMerge,
    trunk: &Oid,
    open: &[&Criterion],
    mut claims: Verdict,
) -> Result<Verdict> {
    let is_open = |claim: &Claim| open.iter().any(|criterion| criterion.is_called(&claim.id));
    let lacks_only_review =
        matches!(landing.evidence.review, Reviewed::Skipped { .. }) && locked.state.swept_at.is_none();
    if !lacks_only_review {
        // What a reviewer has seen fall short is not put to another.
        claims.criteria.retain(|claim| !is_open(claim));
    }
    // Asking again about the same tests would be shopping for a better answer.
    let last_asked = locked.state.swept_at.as_ref().unwrap_or(&landing.candidate.merge);
    if proof::tests_differ(locked.host(), last_asked, trunk)?
        && let Ok(agent) = calls::implementer(locked)
    {
        let ids = open.iter().map(|criterion| criterion.id.as_str()).collect::<Vec<_>>().join(", ");
        let request = Request {
            role: "sweep",
            doing: "looking for tests that show",
            access: Access::Read,
            agent: agent.as_ref(),
            tier: Tier::Contained,
            tuning: &agents.tuning,
            prompt: &prompt::fill(locked, Template::SWEEP, agent.as_ref(), &[("open", &ids)])?,
        };
        if let Response::Given(mut found) = calls::consult::<Verdict>(locked, agents, trunk, request)? {
            found.criteria.retain(is_open);
            claims = found.following(Some(&claims));
        }
    } else if !lacks_only_review {
        return Ok(claims);
    }
    locked.record(Event::Swept { trunk: trunk.clone(), evidence: None })?;
    Ok(claims)
}

/// The checks that ran at the landing, as an agent's answer.
fn claims_at_landing(ticket: &Ticket, evidence: &Evidence) -> Verdict {
    let mut claims = Verdict::bare();
    for criterion in &ticket.criteria {
        if let Some(ran) = judged(evidence, criterion).and_then(|judged| judged.ran.as_ref()) {
            claims.criteria.push(Claim {
                id: criterion.id.clone(),
                check: Some(ran.command.clone()),
                manual: None,
            });
        }
    }
    claims
}

fn judged<'e>(evidence: &'e Evidence, criterion: &Criterion) -> Option<&'e Judged> {
    evidence
        .criteria
        .iter()
        .find(|judged| judged.criterion.id == criterion.id && judged.criterion.text == criterion.text)
}

fn with_verifier(
    locked: &mut LockedTicket,
    agents: &Agents,
    test: impl FnOnce(Verifier) -> Result<Tested>,
) -> Result<Tested> {
    locked.refuse_standing_findings()?;
    locked.watched(Scope::Repository, "the sweep", |_, runner| {
        proof::with_verifier(runner, CachePolicy::Normal, &*agents.budget, test)
    })
}

fn decide(
    locked: &LockedTicket,
    tested: &Tested,
    author: Author,
    claims: &Verdict,
    reviews: &Reviews,
) -> Ruling {
    verdict::decide(Facts {
        tested,
        author,
        claims,
        reviews,
        is_overruled: false,
        trunk: &locked.target().name,
    })
}

fn retried(ruling: Ruling) -> Retried {
    match ruling {
        Ruling::Land(evidence) if evidence.earns() == State::Done => Retried::Shown(Box::new(evidence)),
        Ruling::Land(evidence) | Ruling::NeedsReview(evidence) => {
            let mut criteria = evidence.criteria.iter();
            let why = criteria
                .find_map(|judged| Some(format!("{}: {}", judged.criterion.id, judged.reason.as_ref()?)));
            Retried::Waiting(why.unwrap_or_else(|| "no check decides it".into()))
        }
        Ruling::HandBack(why) | Ruling::TrunkIsRed(why) => {
            Retried::Waiting(format!("{}: {}", why.summary, why.evidence.join("; ")))
        }
    }
}
