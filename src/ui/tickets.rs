//! Tickets as text and as JSON.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::evidence;
use crate::lifecycle::TicketState;
use crate::repo::Oid;
use crate::store::Workspace;
use crate::text;
use crate::ticket::{Note, State, Ticket, TicketId, checklist};

pub type Workspaces = HashMap<TicketId, Workspace>;

/// A ticket as `--json` gives it.
#[derive(Serialize)]
pub struct Listed<'a> {
    #[serde(flatten)]
    ticket: &'a Ticket,
    branch: Option<&'a str>,
    worktree: Option<&'a Path>,
}

impl<'a> Listed<'a> {
    pub fn new(ticket: &'a Ticket, workspace: Option<&'a Workspace>) -> Self {
        Self {
            ticket,
            branch: workspace.map(|held| held.branch.as_str()),
            worktree: workspace.map(|held| held.worktree.as_path()),
        }
    }
}

pub fn table(tickets: &[Ticket]) -> Result<String> {
    let id_width = tickets.iter().map(|ticket| ticket.id.as_str().len()).max().unwrap_or(0);
    let state_width = tickets.iter().map(|ticket| <&str>::from(ticket.state).len()).max().unwrap_or(0);
    let mut out = String::new();
    for Ticket { id, state, priority, kind, title, .. } in tickets {
        writeln!(out, "{id:id_width$}  {state:state_width$}  P{priority}  {kind:7}  {title}")?;
    }
    Ok(out)
}

/// `commit` stands for its landing now.
pub fn detail(
    ticket: &Ticket,
    blockers: &[TicketId],
    state: &TicketState,
    commit: Option<&Oid>,
    notes: &[Note],
) -> Result<String> {
    let mut out = format!("{}  {}\n\n", ticket.id, ticket.title);
    let mut field =
        |name: &str, value: String| if value.is_empty() { Ok(()) } else { writeln!(out, "{name:10}{value}") };
    let how = ticket.done_by.map(|how| format!(" ({how})")).unwrap_or_default();
    field("State", format!("{}{how}", ticket.state))?;
    field("Type", format!("{}, priority {}", ticket.kind, ticket.priority))?;
    field("Parent", ticket.parent.iter().map(TicketId::to_string).collect())?;
    field("Needs", TicketId::join(&ticket.needs, ", "))?;
    field("Waits for", TicketId::join(if ticket.state.blocks() { blockers } else { &[] }, ", "))?;
    field("Labels", ticket.labels.join(", "))?;
    if let Some(claim) = &state.claim {
        field("Branch", claim.workspace.branch.clone())?;
        field(
            "Worktree",
            format!(
                "{}{}",
                claim.workspace.worktree.display(),
                if claim.workspace.adopted { " (adopted)" } else { "" }
            ),
        )?;
        field("Pull", state.open_pull().iter().map(|pull| pull.url.as_str()).collect())?;
        field("Problem", state.hand_back.iter().map(|hand_back| hand_back.summary.as_str()).collect())?;
    }
    let verified = state.evidence_for(ticket);
    if let Some(verified) = verified {
        let label = if ticket.state.has_landed() { "Landed" } else { "Verified" };
        field(
            label,
            format!("{} ({})", commit.unwrap_or(&verified.candidate.merge).short(), verified.evidence.size),
        )?;
    }
    let cost = [text::cost(state.dollars(), None), text::cost(None, Some(state.tokens()))];
    field("Cost", cost.into_iter().flatten().collect::<Vec<_>>().join(" and "))?;
    // The evidence brings its own checklist.
    let description =
        if verified.is_some() { checklist::without(&ticket.description) } else { &ticket.description };
    if !description.trim().is_empty() {
        writeln!(out, "\n{}", description.trim_end())?;
    }
    match verified {
        Some(verified) => writeln!(
            out,
            "\n{}",
            evidence::describe(&verified.evidence, ticket.state == State::Testing)?.trim_end()
        )?,
        None if ticket.criteria.is_empty() => {}
        None => writeln!(out, "\n{}", evidence::criteria(&ticket.criteria)?.trim_end())?,
    }
    if !ticket.untrusted_checks.is_empty() {
        write!(out, "\nNot run until `git tf trust {}`:\n{}", ticket.id, super::trust::checks(ticket))?;
    }
    for note in notes {
        writeln!(
            out,
            "\nNote by {}, {}:\n{}",
            note.by,
            text::local_time(note.at),
            text::indented(&note.text, 4)
        )?;
    }
    Ok(out)
}
