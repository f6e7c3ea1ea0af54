//! `flow` and `resume`: taking the tickets of a run to trunk.

use std::slice::from_ref;

use anyhow::{Result, bail};

use super::{sweep, tickets};
use crate::agent::Stage;
use crate::error::{Failure, Hint};
use crate::issue::{self, Reached};
use crate::lifecycle::Step;
use crate::pipeline::{self, Options, Stop};
use crate::project::{Project, TicketView};
use crate::publish::Upstream;
use crate::pull;
use crate::queue::{self, Console, Outcome};
use crate::repo::Land;
use crate::runs::{Ending, Fate, Run, Summary};
use crate::text;
use crate::ticket::{self, Draft, State, TicketId, Type};

/// Takes one ticket to trunk, pausing between phases if there is a person to ask.
pub fn one_ticket(project: &Project, run: &Run, options: &Options, id: &TicketId) -> Result<Stop> {
    project.store.join_run(run.number);
    let mut has_agent_started = false;
    let mut checkpoint = |view: &TicketView, step| match step {
        Step::Implement => {
            let is_first_call = !has_agent_started && view.state.hand_back.is_none();
            has_agent_started = true;
            Ok(!is_first_call || view.reporter.go_on(&format!("Start the agent on {id}?"))?)
        }
        Step::Land if view.target().is_pull_request() => view.reporter.go_on(&format!(
            "Propose {id} for {}{}?",
            view.target().name,
            pipeline::outlook(view)
        )),
        Step::Land => {
            view.reporter.go_on(&format!("Land {id} on {}{}?", view.target().name, pipeline::outlook(view)))
        }
        _ => Ok(true),
    };
    let stop = pipeline::lock(project, options, id)
        .and_then(|mut ticket| pull::take(&mut ticket, options, None, &mut checkpoint));
    run.end_with(project, stop)
}

/// The summary of a run of one ticket, which ended in `result`.
pub fn summary_of_one(
    project: &Project,
    run: &Run,
    id: &TicketId,
    result: &Result<Stop, Failure>,
) -> Result<Summary> {
    let mut summary = run.summary(project, Ending::of(result))?;
    let ticket = project.tracker.get(id)?;
    let line = summary.tally.line_of(id);
    line.title = ticket.title;
    let failure = result.as_ref().err().filter(|why| !why.cuts_run_short()).cloned();
    if ticket.state.has_landed() {
        line.fate = Fate::Landed { state: ticket.state };
        line.left_over = failure;
    } else if let Some(why) = failure {
        line.fate = Fate::Waiting { why };
    } else if let Ok(Stop::Proposed(_, pull)) = result {
        line.fate = Fate::Proposed { url: pull.url.clone() };
    } else if !matches!(line.fate, Fate::Held) {
        line.fate = Fate::Unfinished;
    }
    Ok(summary)
}

/// Asks once whether a queue that ends in pull requests may push its tickets' branches. `again` is its command line.
pub fn ask_to_publish(project: &Project, wants_pull_requests: bool, again: Vec<String>) -> Result<bool> {
    let settings = project.settings()?;
    if !wants_pull_requests && settings.land != Land::Pr {
        return Ok(false);
    }
    let upstream = Upstream::for_pull_request(&project.repo, &settings.trunk, project.reporter)?;
    upstream.refuse_if_local()?;
    let what = format!("the branch of each ticket to {}", upstream.destination());
    if project.reporter.choose(&format!("Push {what}?"), &["No".into(), "Yes".into()], 0)? != Some(1) {
        let agree = Hint::tf("to agree", again.iter().map(String::as_str).chain(["--yes"]));
        bail!(Failure::needs_person(format!("pull requests need your consent to push {what}")).with(agree));
    }
    Ok(true)
}

/// Says if the local trunk lacks commits that were fetched, since tickets are verified without those.
pub fn warn_if_behind(project: &Project, options: &Options) -> Result<()> {
    let Options { settings, invocation, .. } = options;
    let branch = invocation.base.as_ref().unwrap_or(&settings.trunk);
    let Some(tip) = project.repo.tip(branch)? else { return Ok(()) };
    let Some((name, upstream)) = project.repo.upstream_of(branch)? else { return Ok(()) };
    if tip == upstream || invocation.wants_pull_request || settings.land == Land::Pr {
        return Ok(());
    }
    let behind = project.repo.rev_list(from_ref(&upstream), from_ref(&tip)).oids()?.len();
    if behind > 0 {
        let pull = project.repo.pull_hint("to verify tickets with that work", branch)?;
        project.reporter.warn(format!("{branch} is {} behind {name}; {pull}", text::count(behind, "commit")));
    }
    Ok(())
}

/// Sweeps, and then takes each ticket of the run's route.
pub fn many_tickets(
    project: &Project,
    run: &Run,
    options: &Options,
    console: &mut dyn Console,
) -> Result<Outcome> {
    queue::run(project, run, options, sweep::before_queue, console)
}

pub fn one_issue(
    project: &Project,
    run: &Run,
    options: &Options,
    number: u32,
    resume_at: Option<Stage>,
) -> Result<Reached> {
    run.end_with(project, issue::flow(project, options, number, resume_at))
}

/// A ticket for a sentence. The same words give the same ticket while that is open, so that the same
/// command carries on.
pub fn ticket_from_words(project: &Project, words: &str) -> Result<TicketId> {
    const LONGEST_TITLE: usize = 72;
    project.actor.must_be_person("start a flow")?;
    let words = words.trim();
    let Some(first_line) = words.lines().next() else {
        bail!(
            Failure::usage("say what is wanted")
                .hint("for example", ["flow", "-m", "Skip watering after rain"])
        );
    };
    let title = ticket::title(&text::shorten(first_line, LONGEST_TITLE))?;
    let description = if title == words { String::new() } else { words.to_owned() };
    let mut tickets = project.tracker.all()?.into_iter();
    if let Some(open) = tickets
        .find(|ticket| ticket.state.blocks() && ticket.title == title && ticket.description == description)
    {
        return Ok(open.id);
    }
    let draft = Draft {
        title,
        description,
        state: State::Backlog,
        priority: 2,
        kind: Type::Task,
        parent: None,
        needs: Vec::new(),
        labels: Vec::new(),
        criteria: Vec::new(),
        blocks: None,
    };
    let id = tickets::create(project, draft)?;
    project.reporter.done(format!("Wrote the ticket {id}"));
    Ok(id)
}
