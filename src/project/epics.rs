//! An epic's state follows that of its parts.

use anyhow::Result;

use super::open::Project;
use crate::ticket::{DoneBy, Graph, Node, State, Ticket, TicketId, Type, checklist};

/// Closes or reopens the epics that `child` is part of, after it was made, moved or put there.
pub fn settle_above(project: &Project, child: &Ticket) -> Result<()> {
    settle_from(project, child.parent.as_ref(), |epic| !child.state.blocks() || epic.state.has_landed())
}

/// The same for `first` and the epics above it.
pub fn settle(project: &Project, first: Option<&TicketId>) -> Result<()> {
    settle_from(project, first, |_| true)
}

fn settle_from(
    project: &Project,
    first: Option<&TicketId>,
    may_change: impl Fn(&Ticket) -> bool,
) -> Result<()> {
    let (mut next, mut seen) = (first.cloned(), Vec::new());
    while let Some(id) = next.filter(|id| !seen.contains(id)) {
        let Some(above) = project.tracker.get_many(std::slice::from_ref(&id))?.pop() else { break };
        if above.kind == Type::Epic && above.state != State::Dropped && may_change(&above) {
            follow_parts(project, &above)?;
        }
        seen.push(id);
        next = above.parent;
    }
    Ok(())
}

/// All that lies below `epic`, at any depth, and is not dropped.
pub fn parts<'t>(epic: &Ticket, tickets: &'t [Ticket]) -> Vec<&'t Ticket> {
    let nodes: Vec<_> = tickets.iter().map(Node::from).collect();
    let mut marks: Vec<_> = tickets.iter().map(|ticket| ticket.id == epic.id).collect();
    Graph::new(&nodes).mark_descendants(&mut marks);
    let below = tickets.iter().zip(marks).filter_map(|(ticket, is_marked)| is_marked.then_some(ticket));
    below.filter(|part| part.id != epic.id && part.state != State::Dropped).collect()
}

fn is_done_by_git_tf(ticket: &Ticket) -> bool {
    matches!(ticket.done_by, Some(DoneBy::Proven | DoneBy::Reviewed))
}

fn follow_parts(project: &Project, epic: &Ticket) -> Result<()> {
    let tickets = project.tracker.all()?;
    let parts = parts(epic, &tickets);
    let has_open_criteria = epic.criteria.iter().any(|criterion| !criterion.status.is_settled());
    let state = match parts.iter().all(|part| part.state.has_landed()) {
        _ if parts.is_empty() => return Ok(()),
        false if epic.state.has_landed() && epic.done_by != Some(DoneBy::Imported) => State::Backlog,
        false => return Ok(()),
        true if epic.state == State::Done && !is_done_by_git_tf(epic) => return Ok(()),
        true if has_open_criteria || parts.iter().any(|part| part.state == State::Testing) => State::Testing,
        true => State::Done,
    };
    if state == epic.state {
        return Ok(());
    }
    project.tracker.update(&epic.id, &mut |epic| {
        epic.move_to(state);
        if state == State::Done && parts.iter().all(|part| is_done_by_git_tf(part)) {
            let all_proven = parts.iter().all(|part| part.done_by == Some(DoneBy::Proven));
            epic.done_by = Some(if all_proven { DoneBy::Proven } else { DoneBy::Reviewed });
        } else if state == State::Testing && has_open_criteria {
            let steps =
                epic.criteria.iter().map(|criterion| format!("Confirm {}: {}", criterion.id, criterion.text));
            epic.description = checklist::with(&epic.description, &epic.title, steps);
        }
        Ok(())
    })?;
    project.reporter.done(format!("The epic {} is now {state}", epic.id));
    Ok(())
}
