//! `pickup`: claiming a ticket, and giving it a worktree.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::pipeline::{self, Options};
use crate::project::{Action, Project};
use crate::specs;
use crate::ticket::{State, Ticket, TicketId, Type};
use crate::workspace::relocation;

/// Returns the worktree. A ticket whose spec has sub-items becomes their epic, and the first of them is picked up.
pub fn pickup(project: &Project, mut options: Options, ticket: Ticket) -> Result<PathBuf> {
    project.actor.must_be_person("pick up a ticket")?;
    let mut id = ticket.id;
    if ticket.kind != Type::Epic && split(project, &options, &id)? {
        let first = project.tracker.ready()?.into_iter().find(|part| part.parent.as_ref() == Some(&id));
        id = first.map_or(id, |part| part.id);
        options.decisions = options.decisions.for_others();
    }
    let mut ticket = pipeline::lock(project, &options, &id)?;
    relocation::notice_lost_worktree(&mut ticket)?;
    if !ticket.state.next.is_preparation() && ticket.in_tracker()?.state != State::Backlog {
        let worktree = ticket.claim()?.workspace.worktree.to_string_lossy();
        bail!(
            Failure::refused(format!("{id} is already picked up"))
                .with(ticket.hint("to hand it to the agent", Action::Flow))
                .with(Hint::shell("to work on it yourself", shell_words::join(["cd", &worktree])))
        );
    }
    pipeline::refuse_if_from_issue(&ticket)?;
    pipeline::behind_guard(&mut ticket, Action::Pickup, |ticket| {
        pipeline::prepare(ticket, &options)?;
        Ok(ticket.claim()?.workspace.worktree.clone())
    })
}

/// If the ticket's spec has sub-items, makes it their epic. Returns whether it is an epic now.
pub fn split(project: &Project, options: &Options, id: &TicketId) -> Result<bool> {
    project.actor.must_be_person("pick up a ticket")?;
    specs::split::split(&pipeline::lock(project, options, id)?, &options.decisions)
}
