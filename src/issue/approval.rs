//! What the user decides before work begins: the interview's questions, and the plan.

use anyhow::{Result, bail};

use super::documents::append;
use super::intake::first_criterion;
use super::state::{issue_state, record};
use crate::agent::{Stage, StageAnswer};
use crate::error::Failure;
use crate::lifecycle::{Event, IssueEvent};
use crate::project::{Action, LockedTicket, TicketView};
use crate::specs::decisions::{Decisions, picks};
use crate::text;
use crate::ticket::Criterion;
use crate::ticket::spec::Decision;
use crate::workspace::branch::refuse_if_untidy;

/// Adds the user's answers to the document of the stage that asked.
pub fn interview(ticket: &TicketView, stage: Stage, questions: &[Decision], by: &Decisions) -> Result<()> {
    let state = issue_state(ticket)?;
    let heading = format!("### Answers in run {}", state.runs_of(stage));
    if questions.is_empty()
        || ticket.repo.read_text(&ticket.tip()?, state.document(stage))?.contains(&heading)
    {
        return Ok(());
    }
    refuse_if_untidy(ticket, Action::Flow)?;
    let open: Vec<_> = (1..).zip(questions).collect();
    let answer = |(number, index): (usize, usize)| {
        let Decision { question, options, .. } = &questions[number - 1];
        format!("- {} → **{}**\n", text::one_line(question), text::one_line(&options[index]))
    };
    let answers: String = picks(ticket, by, &open, open.len())?.into_iter().map(answer).collect();
    append(ticket, stage, &text::printable(&format!("{heading}, {}\n\n{answers}", by.how())), None)
}

/// Pins the plan's criteria, if the user approves it.
pub fn approve(ticket: &mut LockedTicket, plan: &StageAnswer, by: &Decisions) -> Result<()> {
    let state = issue_state(ticket)?;
    let path = state.document(Stage::Plan);
    ticket
        .reporter
        .done(format!("{path}:\n{}", text::quoted(&ticket.repo.read_text(&ticket.tip()?, &path)?)));
    let options = ["Yes, carry it out".into(), "No, stop here".into()];
    if !matches!(by, Decisions::Recommended)
        && ticket.reporter.choose("Approve the plan?", &options, 0)? != Some(0)
    {
        bail!(
            Failure::needs_person(format!("the plan for issue {} needs your approval", state.issue.number))
                .hint("to say what should change", ["note", ticket.id.as_str(), "TEXT"])
                .then(state.hint("and then have it revised", &["--resume", "plan"]))
                .with(state.hint("to approve it", &["--use-recommendations"]))
        );
    }
    let first = first_criterion(&state.issue);
    let texts: Vec<_> = plan.criteria.iter().map(|text| text::one_line(&text::printable(text))).collect();
    let replaced = [&state.planned[..], std::slice::from_ref(&first)].concat();
    let updated = ticket.project.tracker.update(&ticket.id, &mut |ticket| {
        // What a person added, or gave a check, stays.
        let stays = |criterion: &Criterion| criterion.check.is_some() || !replaced.contains(&criterion.text);
        if !texts.is_empty() {
            ticket.criteria.retain(stays);
        }
        Criterion::merge(&mut ticket.criteria, &texts)
    })?;
    ticket.record(Event::Repinned { criteria: updated.criteria })?;
    record(ticket, IssueEvent::Approved { criteria: texts })
}
