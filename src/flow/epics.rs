//! An epic's state follows its children's.

use anyhow::Result;

use super::Project;
use crate::ticket::{DoneBy, Standing, State, Ticket, Type, checklist};

/// Closes or reopens the epics that `child` is part of, after its state has changed.
pub fn settle_above(project: &Project, child: &Ticket) -> Result<()> {
    let Some(parent) = &child.parent else { return Ok(()) };
    let Some(epic) = project.tracker.get_many(std::slice::from_ref(parent))?.pop() else { return Ok(()) };
    settle(project, &epic)
}

pub fn settle(project: &Project, epic: &Ticket) -> Result<()> {
    if epic.kind != Type::Epic || epic.state == State::Dropped {
        return Ok(());
    }
    let mut children = project.tracker.all()?;
    children.retain(|child| child.parent.as_ref() == Some(&epic.id) && child.state != State::Dropped);
    let has_open_criteria = epic.criteria.iter().any(|criterion| criterion.status != Standing::Proven);
    let state = match children.iter().all(|child| child.state.has_landed()) {
        _ if children.is_empty() => return Ok(()),
        false if epic.state.has_landed() && epic.done_by != Some(DoneBy::Imported) => State::Backlog,
        false => return Ok(()),
        true if epic.state == State::Done => return Ok(()),
        true if has_open_criteria || children.iter().any(|child| child.state == State::Testing) => {
            State::Testing
        }
        true => State::Done,
    };
    if state == epic.state {
        return Ok(());
    }
    let epic = project.tracker.update(&epic.id, &mut |epic| {
        epic.move_to(state);
        if state == State::Done && children.iter().all(|child| child.done_by == Some(DoneBy::Proven)) {
            epic.done_by = Some(DoneBy::Proven);
        } else if state == State::Testing && has_open_criteria {
            let steps =
                epic.criteria.iter().map(|criterion| format!("Confirm {}: {}", criterion.id, criterion.text));
            epic.description = checklist::with(&epic.description, &epic.title, steps);
        }
        Ok(())
    })?;
    project.reporter.done(format!("The epic {} is now {state}", epic.id));
    settle_above(project, &epic)
}
