//! Giving up on the agent, with a report that a person can act on.

use std::fmt::Write;

use anyhow::{Context, Result, bail};

use crate::error::Failure;
use crate::lifecycle::{Attempt, Event};
use crate::project::{LockedTicket, TicketView};
use crate::proof::HandBackKind;
use crate::text;
use crate::ticket::{Draft, ESCALATION_LABEL, State, Ticket, Type};

/// Files a ticket that blocks this one and says why. It always ends in a failure, which names that ticket.
pub fn escalate(ticket: &mut LockedTicket) -> Result<()> {
    let in_tracker = ticket.in_tracker()?;
    let attempts = ticket.state.attempts.clone();
    let last = &attempts.last().context("nothing was tried")?.hand_back;
    let description = report(ticket, &in_tracker, &attempts)?;
    let mut escalation = None;
    ticket.record_with(|view| {
        let to = view.project.create_ticket(Draft {
            title: format!("blocked: {}", in_tracker.title),
            description,
            state: State::Inbox,
            priority: 1,
            kind: Type::Bug,
            parent: None,
            needs: Vec::new(),
            labels: vec![ESCALATION_LABEL.into()],
            criteria: Vec::new(),
            blocks: Some(view.id.clone()),
        })?;
        view.project.tracker.move_to(&view.id, State::Backlog)?;
        escalation = Some(to.clone());
        Ok(Event::Escalated { to })
    })?;
    let to = escalation.context("no escalation was made")?;
    bail!(
        Failure::refused(format!(
            "{} has not landed after {} tries: {}. It is escalated as {to}; its branch and worktree stay",
            ticket.id,
            attempts.len(),
            last.summary
        ))
        .details(last.evidence.clone())
        .hint("to read the report", ["show", to.as_str()])
    )
}

fn report(view: &TicketView, ticket: &Ticket, attempts: &[Attempt]) -> Result<String> {
    let id = &view.id;
    let claim = view.claim()?;
    let mut out = format!(
        "## Task\n\n{id}, on the branch `{}`:\n\n{}\n",
        claim.workspace.branch,
        text::quoted(&ticket.title)
    );
    for criterion in &claim.criteria {
        writeln!(out, "{}", text::quoted(&format!("{}: {}", criterion.id, criterion.text)))?;
    }
    writeln!(out, "\n## What was tried\n")?;
    for (number, Attempt { claimed, hand_back }) in (1..).zip(attempts) {
        let claimed = claimed.as_deref().map(text::one_line).filter(|claimed| !claimed.is_empty());
        let claimed =
            claimed.map(|claimed| format!(" The agent had said: \"{}\"", text::shorten(&claimed, 300)));
        writeln!(
            out,
            "{number}. {}.{}",
            text::capitalized(&text::one_line(&hand_back.summary)),
            claimed.unwrap_or_default()
        )?;
    }
    if let Some(Attempt { hand_back, .. }) =
        attempts.last().filter(|last| !last.hand_back.evidence.is_empty())
    {
        writeln!(
            out,
            "\nThe last time:\n\n{}",
            text::quoted(&text::last_lines(&hand_back.evidence.join("\n"), 30).join("\n"))
        )?;
    }
    writeln!(out, "\n## Root-cause hypothesis\n\n{}", hypothesis(attempts))?;
    let worktree = claim.workspace.worktree.display();
    writeln!(
        out,
        "\n## Suggested next step\n\nRead `git tf log {id}` and `git tf diff {id}`. Then do one of these:\n"
    )?;
    writeln!(out, "- Put it right in {worktree}, commit, and run `git tf finish {id}`.")?;
    writeln!(
        out,
        "- Tell the agent more with `git tf note {id} TEXT`, move this ticket to `done`, and run `git tf flow {id}`."
    )?;
    writeln!(out, "- Start afresh with `git tf abandon {id}`.")?;
    Ok(out)
}

/// A guess from the pattern of the failures; no model is asked.
fn hypothesis(attempts: &[Attempt]) -> &'static str {
    let kind = attempts.last().map(|attempt| attempt.hand_back.kind);
    let is_alike = attempts.windows(2).all(|pair| pair[0].hand_back.is_like(&pair[1].hand_back));
    match kind {
        Some(HandBackKind::Red) if is_alike => {
            "The same command failed every time. The command may be wrong, or need something that a clean checkout lacks; \
             or the ticket does not say enough for the agent to satisfy it."
        }
        Some(HandBackKind::Red) => {
            "The failure changed between tries. The ticket may be too large, or its criteria may contradict each other or the existing tests."
        }
        Some(HandBackKind::Setup) => {
            "The change breaks the setup command. It may need a package that cannot be had from here."
        }
        Some(HandBackKind::Conflict | HandBackKind::Markers) => {
            "Trunk changed the same lines, and the agent could not reconcile the two changes."
        }
        Some(HandBackKind::NoChanges) => {
            "The agent found nothing to change. The work may already be on trunk, or the agent cannot write to its worktree."
        }
        Some(HandBackKind::NoAnswer) => {
            "The agent gave no usable answer. Its command may not follow the protocol, or it needs longer than `ticket-flow.timeout` allows."
        }
        Some(HandBackKind::Rejected | HandBackKind::Feedback | HandBackKind::Note) => {
            "The agent did not act on the rejection. Its reason may not say what to change."
        }
        Some(HandBackKind::Tampered) => {
            "The new code breaks existing tests, and the agent changed those tests rather than the code. The ticket may contradict them."
        }
        Some(HandBackKind::Flaky) => {
            "The agent's new test fails only sometimes. The code that it tests may have a race, or the machine may be too busy for it."
        }
        Some(HandBackKind::Untested) => {
            "The spec's `testable-surface` may name a file or module that does not exist."
        }
        Some(HandBackKind::Review) => {
            "The agent and the reviewer disagree. The criteria may be open to two readings, or the reviewer may be mistaken."
        }
        Some(HandBackKind::Untidy) | None => {
            "The agent left the branch or the worktree in a state that cannot be merged."
        }
    }
}
