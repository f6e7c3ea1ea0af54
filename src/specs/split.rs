//! Turning a spec's sub-items into tickets of their own.

use anyhow::Result;

use super::decisions::{self, Decisions};
use super::find;
use super::readiness::merge_criteria;
use crate::project::LockedTicket;
use crate::text;
use crate::ticket::{self, Draft, State, TicketId, Type};

/// If the ticket's spec has sub-items, makes it their epic. Returns whether it is an epic now.
pub fn split(view: &LockedTicket, by: &Decisions) -> Result<bool> {
    let parent = view.in_tracker()?;
    if parent.kind == Type::Epic || parent.state != State::Backlog || view.state.claim.is_some() {
        return Ok(parent.kind == Type::Epic);
    }
    let Some(spec) = find::spec_of(view, &parent)? else { return Ok(false) };
    let items = find::parse(view, &spec)?.sub_items;
    if items.is_empty() {
        return Ok(false);
    }
    let place = spec.source.clone().map(|(dir, _)| dir).or(find::places(view)?.into_iter().next());
    let spec = match place {
        Some(dir) => decisions::decide_in(view, &dir, spec, by)?,
        None => decisions::decide(view, spec, by)?,
    };
    let tracker = &view.project.tracker;
    let names = find::names(view, &parent);
    // A split that was cut short has made some of them.
    let existing = tracker.all()?;
    let mut ids: Vec<TicketId> = Vec::new();
    for (number, title) in &items {
        let lead = format!("Part .{number} of {}.", view.id);
        let made = existing
            .iter()
            .find(|ticket| ticket.parent.as_ref() == Some(&view.id) && ticket.description.starts_with(&lead));
        let own_spec = find::named(view, || names.iter().map(|name| format!("{name}.{number}")).collect())?;
        let link = own_spec.map(|path| format!("\n[Spec]({path})")).unwrap_or_default();
        let draft = Draft {
            title: ticket::title(title)?,
            description: format!(
                "{lead}{link}\n\nDo only this part. The whole is:\n\n{}",
                text::quoted(&spec.text)
            ),
            state: State::Backlog,
            priority: parent.priority,
            kind: parent.kind,
            parent: Some(view.id.clone()),
            needs: ids.last().cloned().into_iter().collect(),
            labels: Vec::new(),
            criteria: Vec::new(),
            blocks: None,
        };
        ids.push(made.map_or_else(|| view.project.create_ticket(draft), |made| Ok(made.id.clone()))?);
    }
    merge_criteria(view, &spec)?;
    tracker.update(&view.id, &mut |ticket| {
        ticket.kind = Type::Epic;
        Ok(())
    })?;
    view.reporter.done(format!(
        "{} has sub-items, and is now the epic of {}",
        view.id,
        TicketId::join(&ids, ", ")
    ));
    Ok(true)
}
