//! Reading an issue, showing it, and giving it a ticket.

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::state::{Reached, record};
use crate::agent::Stage;
use crate::error::Failure;
use crate::forge::Issue;
use crate::lifecycle::{IssueEvent, IssueState};
use crate::pipeline::{self, Options};
use crate::project::{Action, LockedTicket, Project};
use crate::publish::Upstream;
use crate::specs::readiness::check_ready;
use crate::text;
use crate::ticket::{Criterion, Draft, State, TicketId, Type};

const LONGEST_TITLE: usize = 120;

pub enum TakenUp<'a> {
    Ticket(Box<LockedTicket<'a>>),
    NothingToDo(Reached),
}

/// Finds or writes the ticket of issue `number`, and locks it. `resume_at` is the stage of `--resume`.
pub fn take_up<'a>(
    project: &'a Project,
    number: u32,
    options: &'a Options,
    resume_at: Option<Stage>,
) -> Result<TakenUp<'a>> {
    let Some(_lock) = project.store.try_lock(&format!("issue-{number}"))?.acquired() else {
        bail!(
            Failure::refused(format!("another git tf is taking up issue {number}"))
                .hint("to see", ["status"])
        );
    };
    for stage in Stage::value_variants() {
        stage.tuning(Some(&options.agents.tuning))?;
    }
    let settings = &options.settings;
    let upstream = Upstream::of(&project.repo, &settings.trunk, project.reporter)?;
    let label = format!("{}{number}", upstream.forge.issue_label());
    let known = project.tracker.all()?.into_iter().find(|ticket| ticket.labels.contains(&label));
    if let Some(ticket) = &known {
        let locked = pipeline::lock(project, options, &ticket.id)?;
        match (&locked.state.claim, &locked.state.issue) {
            (Some(_), Some(_)) => return Ok(TakenUp::Ticket(Box::new(locked))),
            (Some(_), None) => bail!(
                Failure::refused(format!(
                    "issue {number} is {}, which is picked up without the stages",
                    ticket.id
                ))
                .with(locked.hint("to archive that work first", Action::Abandon))
                .with(locked.hint("to carry on with it", Action::Flow))
            ),
            (None, _) if ticket.state.has_landed() => {
                return Ok(TakenUp::NothingToDo(Reached::Closed {
                    ticket: ticket.id.clone(),
                    state: ticket.state,
                }));
            }
            (None, _) => check_ready(&locked, ticket)?,
        }
    }
    if let Some(stage) = resume_at.filter(|stage| *stage != Stage::Setup) {
        bail!(
            Failure::refused(format!(
                "issue {number} has not been started here, so it cannot resume at {stage}"
            ))
            .with(IssueState::hint_for(number, "to start it", &[]))
        );
    }
    settings.recipe()?;
    upstream.refuse_if_local()?;
    let issue = upstream.forge.issue(number)?;
    let trunk = upstream.fetch_trunk()?;
    // The forge's page hides HTML comments, which an agent would read.
    project.reporter.done(format!(
        "{}, as the agents will get it:\n{}",
        issue.url,
        text::quoted(&issue.text())
    ));
    if !project.reporter.go_on("Hand this text to the agents?")? {
        return Ok(TakenUp::NothingToDo(Reached::Declined));
    }
    let id = known.map_or_else(|| write_ticket(project, &issue, label), |ticket| Ok(ticket.id))?;
    let mut ticket = pipeline::lock(project, options, &id)?;
    record(&mut ticket, IssueEvent::Opened { issue, trunk_name: upstream.trunk_name(), trunk })?;
    Ok(TakenUp::Ticket(Box::new(ticket)))
}

/// The criterion that the ticket has until a plan gives better ones.
pub fn first_criterion(issue: &Issue) -> String {
    format!("Issue {} is resolved: {}", issue.number, title(issue))
}

pub(super) fn title(issue: &Issue) -> String {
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
    let id = project.create_ticket(Draft {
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
