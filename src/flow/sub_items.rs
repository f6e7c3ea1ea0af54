//! Turning a spec's sub-items into tickets of their own.

use anyhow::Result;

use super::run::Run;
use super::{Options, Project};
use crate::text;
use crate::ticket::{self, Draft, State, TicketId, Type};

/// If the ticket's spec has sub-items, makes it their epic. Returns whether it is an epic now.
pub fn split(project: &Project, id: &TicketId, options: Options) -> Result<bool> {
    project.actor.must_be_person("pick up a ticket")?;
    Run::begin(project, id, options)?.split()
}

impl Run<'_> {
    pub fn split(&self) -> Result<bool> {
        let parent = self.ticket()?;
        if parent.kind == Type::Epic || parent.state != State::Backlog || self.progress.claim.is_some() {
            return Ok(parent.kind == Type::Epic);
        }
        let Some(spec) = self.find_spec(&parent)? else { return Ok(false) };
        let items = self.parse_spec(&spec)?.sub_items;
        if items.is_empty() {
            return Ok(false);
        }
        let place = spec.source.clone().map(|(dir, _)| dir).or(self.spec_places()?.into_iter().next());
        let spec = match place {
            Some(dir) => self.decide_in(&dir, spec)?,
            None => self.decide(spec)?,
        };
        let (tracker, names) = (&self.project.tracker, self.spec_names(&parent));
        // A split that was cut short has made some of them.
        let existing = tracker.all()?;
        let mut ids: Vec<TicketId> = Vec::new();
        for (number, title) in &items {
            let lead = format!("Part .{number} of {}.", self.id);
            let made = existing.iter().find(|ticket| {
                ticket.parent.as_ref() == Some(&self.id) && ticket.description.starts_with(&lead)
            });
            let own_spec =
                self.spec_named(|| names.iter().map(|name| format!("{name}.{number}")).collect())?;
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
                parent: Some(self.id.clone()),
                needs: ids.last().cloned().into_iter().collect(),
                labels: Vec::new(),
                criteria: Vec::new(),
                blocks: None,
            };
            ids.push(made.map_or_else(|| tracker.create(draft), |made| Ok(made.id.clone()))?);
        }
        self.merge_criteria(&spec)?;
        tracker.update(&self.id, &mut |ticket| {
            ticket.kind = Type::Epic;
            Ok(())
        })?;
        self.reporter.done(format!(
            "{} has sub-items, and is now the epic of {}",
            self.id,
            TicketId::join(&ids, ", ")
        ));
        Ok(true)
    }
}
