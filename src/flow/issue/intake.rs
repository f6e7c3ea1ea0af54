//! Reading an issue, showing it, and giving it a ticket.

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::{Milestone, Reached, again};
use crate::agent::Stage;
use crate::error::Failure;
use crate::flow::run::Run;
use crate::flow::{Options, Project};
use crate::github::Issue;
use crate::publish::Upstream;
use crate::text;
use crate::ticket::{Criterion, Draft, State, TicketId, Type};

const LONGEST_TITLE: usize = 120;

/// The issue's ticket, held; or else why there is nothing to do.
pub fn take_up<'a>(project: &'a Project, number: u32, options: Options) -> Result<Result<Run<'a>, Reached>> {
    let Ok(_lock) = project.store.try_lock(&format!("issue-{number}"))? else {
        bail!(
            Failure::refused(format!("another git tf is taking up issue {number}"))
                .hint("to see", ["status"])
        );
    };
    for stage in Stage::value_variants() {
        stage.tuning(Some(&options.tuning))?;
    }
    let label = format!("github-issue-{number}");
    let known = project.tracker.all()?.into_iter().find(|ticket| ticket.labels.contains(&label));
    if let Some(ticket) = &known {
        let run = Run::begin(project, &ticket.id, options.clone())?;
        match (&run.progress.claim, &run.progress.course) {
            (Some(_), Some(_)) => return Ok(Ok(run)),
            (Some(_), None) => bail!(
                Failure::refused(format!("issue {number} is {}, which is picked up to land here", ticket.id))
                    .with(run.hint("to archive that work first", "abandon"))
                    .with(run.hint("to carry on with it", "flow"))
            ),
            (None, _) if ticket.state.has_landed() => {
                return Ok(Err(Reached::Closed { ticket: ticket.id.clone(), state: ticket.state }));
            }
            (None, _) => run.check_ready(ticket)?,
        }
    }
    if let Some(stage) = options.stage.filter(|stage| *stage != Stage::Setup) {
        bail!(
            Failure::refused(format!(
                "issue {number} has not been started here, so it cannot resume at {stage}"
            ))
            .with(again(number, "to start it", &[]))
        );
    }
    let settings = project.settings()?;
    let upstream = Upstream::of(&project.repo, &settings.trunk, project.reporter)?;
    settings.recipe()?;
    upstream.refuse_if_local()?;
    let issue = Issue::open(&upstream.name, number)?;
    let trunk = upstream.fetch_trunk()?;
    // GitHub's page hides HTML comments, which an agent would read.
    project.reporter.done(format!(
        "{}, as the agents will get it:\n{}",
        issue.url,
        text::quoted(&issue.text())
    ));
    if !project.reporter.go_on("Hand this text to the agents?")? {
        return Ok(Err(Reached::Declined));
    }
    let id = known.map_or_else(|| write_ticket(project, &issue, label), |ticket| Ok(ticket.id))?;
    let mut run = Run::begin(project, &id, options)?;
    run.pass(Milestone::Opened { issue, trunk_name: upstream.trunk_name(), trunk })?;
    Ok(Ok(run))
}

/// Stands until a plan gives better ones.
pub fn first_criterion(issue: &Issue) -> String {
    format!("Issue {} is resolved: {}", issue.number, title(issue))
}

fn title(issue: &Issue) -> String {
    let title = text::one_line(&text::printable(&issue.title));
    if title.is_empty() {
        format!("Issue {}", issue.number)
    } else {
        text::shorten(&title, LONGEST_TITLE).into()
    }
}

/// The issue's body stays out of it, since lines of a description can name a spec or a branch.
fn write_ticket(project: &Project, issue: &Issue, label: String) -> Result<TicketId> {
    let mut criteria = Vec::new();
    Criterion::merge(&mut criteria, &[first_criterion(issue)])?;
    let id = project.tracker.create(Draft {
        title: title(issue),
        description: format!("From {}", issue.url),
        state: State::Backlog,
        priority: 2,
        kind: Type::Task,
        parent: None,
        needs: Vec::new(),
        labels: vec![label],
        criteria,
        blocks: None,
    })?;
    project.reporter.done(format!("Wrote the ticket {id}"));
    Ok(id)
}
