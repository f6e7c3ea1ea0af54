//! Giving up on the agent, with a report that a person can act on.

use std::fmt::Write;

use anyhow::{Context, Result, bail};

use super::event::Event;
use super::fault::FaultKind;
use super::machine::Attempt;
use super::run::Run;
use crate::error::Failure;
use crate::text;
use crate::ticket::{Draft, ESCALATION_LABEL, State, Ticket, Type};

impl Run<'_> {
    pub fn escalate(&mut self) -> Result<()> {
        let ticket = self.ticket()?;
        let attempts = self.progress.attempts.clone();
        let last = &attempts.last().context("nothing was tried")?.fault;
        let description = self.report(&ticket, &attempts)?;
        let mut escalation = None;
        self.record_with(|run| {
            let to = run.project.tracker.create(Draft {
                title: format!("blocked: {}", ticket.title),
                description,
                state: State::Inbox,
                priority: 1,
                kind: Type::Bug,
                parent: None,
                needs: Vec::new(),
                labels: vec![ESCALATION_LABEL.into()],
                criteria: Vec::new(),
                blocks: Some(run.id.clone()),
            })?;
            run.project.tracker.move_to(&run.id, State::Backlog)?;
            escalation = Some(to.clone());
            Ok(Event::Escalated { to })
        })?;
        let to = escalation.context("no escalation was made")?;
        bail!(
            Failure::refused(format!(
                "{} has not landed after {} tries: {}. It is escalated as {to}; its branch and worktree stay",
                self.id,
                attempts.len(),
                last.summary
            ))
            .details(last.evidence.clone())
            .hint("to read the report", ["show", to.as_str()])
        )
    }

    fn report(&self, ticket: &Ticket, attempts: &[Attempt]) -> Result<String> {
        let (id, claim) = (&self.id, self.claim()?);
        let mut out = format!(
            "## Task\n\n{id}, on the branch `{}`:\n\n{}\n",
            claim.workspace.branch,
            text::quoted(&ticket.title)
        );
        for criterion in &claim.criteria {
            writeln!(out, "{}", text::quoted(&format!("{}: {}", criterion.id, criterion.text)))?;
        }
        writeln!(out, "\n## What was tried\n")?;
        for (number, Attempt { claimed, fault }) in (1..).zip(attempts) {
            let claimed = claimed.as_deref().map(text::one_line).filter(|claimed| !claimed.is_empty());
            let claimed =
                claimed.map(|claimed| format!(" The agent had said: \"{}\"", text::shorten(&claimed, 300)));
            writeln!(
                out,
                "{number}. {}.{}",
                text::capitalized(&text::one_line(&fault.summary)),
                claimed.unwrap_or_default()
            )?;
        }
        if let Some(Attempt { fault, .. }) = attempts.last().filter(|last| !last.fault.evidence.is_empty()) {
            writeln!(
                out,
                "\nThe last time:\n\n{}",
                text::quoted(&text::last_lines(&fault.evidence.join("\n"), 30).join("\n"))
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
}

/// A guess from the pattern of the failures; no model is asked.
fn hypothesis(attempts: &[Attempt]) -> &'static str {
    let kind = attempts.last().map(|attempt| attempt.fault.kind);
    let is_alike = attempts.windows(2).all(|pair| pair[0].fault.summary == pair[1].fault.summary);
    match kind {
        Some(FaultKind::Red) if is_alike => {
            "The same command failed every time. The command may be wrong, or need something that a clean checkout lacks; \
             or the ticket does not say enough for the agent to satisfy it."
        }
        Some(FaultKind::Red) => {
            "The failure changed between tries. The ticket may be too large, or its criteria may contradict each other or the existing tests."
        }
        Some(FaultKind::Conflict) => {
            "Trunk changed the same lines, and the agent could not reconcile the two changes."
        }
        Some(FaultKind::NoChanges) => {
            "The agent found nothing to change. The work may already be on trunk, or the agent cannot write to its worktree."
        }
        Some(FaultKind::NoAnswer) => {
            "The agent gave no usable answer. Its command may not follow the protocol, or it needs longer than `ticket-flow.timeout` allows."
        }
        Some(FaultKind::Rejected) => {
            "The agent did not act on the rejection. Its reason may not say what to change."
        }
        Some(FaultKind::Tampered) => {
            "The new code breaks existing tests, and the agent changed those tests rather than the code. The ticket may contradict them."
        }
        Some(FaultKind::Untested) => {
            "The spec's `testable-surface` may name a file or module that does not exist."
        }
        Some(FaultKind::Review) => {
            "The agent and the reviewer disagree. The criteria may be open to two readings, or the reviewer may be mistaken."
        }
        Some(FaultKind::Untidy) | None => {
            "The agent left the branch or the worktree in a state that cannot be merged."
        }
    }
}
