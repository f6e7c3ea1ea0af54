//! Changing tickets, with the rules that tie the tracker to the work: who may, and when.

use std::path::Path;

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::{Claim, Event};
use crate::pipeline::no_such_base;
use crate::project::{Project, epics};
use crate::ticket::{self, Criterion, CriterionDraft, Draft, Standing, State, Ticket, TicketId, Type};
use crate::tracker::import::{Backlog, Outcome};

/// What an agent files waits in the inbox for a person.
pub fn create(project: &Project, mut draft: Draft) -> Result<TicketId> {
    if draft.criteria.iter().any(|criterion| criterion.check.is_some()) {
        project.actor.must_be_person("write a check")?;
    }
    ticket::check_length("a description", &draft.description)?;
    if !project.actor.is_person() {
        draft.state = State::Inbox;
    }
    let is_part = draft.parent.is_some() && project.actor.is_person();
    let id = project.create_ticket(draft)?;
    if is_part {
        epics::settle_above(project, &project.tracker.get(&id)?)?;
    }
    Ok(id)
}

/// The label that has a ticket land on `branch`, which must be here or on a remote.
pub fn base_label(project: &Project, branch: &str) -> Result<String> {
    let repo = &project.repo;
    if repo.tip(branch)?.is_none() && repo.remote_tips_of(branch)?.is_empty() {
        bail!(no_such_base(repo, branch)?);
    }
    Ok(ticket::base_label(branch))
}

#[derive(Default, PartialEq)]
pub struct Edits {
    pub title: Option<String>,
    pub description: Option<String>,
    pub priority: Option<u8>,
    pub kind: Option<Type>,
    /// `Some(None)` takes the ticket out of its parent.
    pub parent: Option<Option<TicketId>>,
    pub add_criteria: Vec<CriterionDraft>,
    pub remove_criteria: Vec<String>,
    /// The ticket as it was opened in an editor. A field that has changed since is not overwritten.
    pub opened: Option<Ticket>,
}

pub fn edit(project: &Project, id: &TicketId, edits: &Edits) -> Result<Ticket> {
    project.actor.must_be_person("edit a ticket")?;
    let changes_criteria = !edits.add_criteria.is_empty() || !edits.remove_criteria.is_empty();
    project.store.atomically(|| {
        let is_picked_up = || project.state(id).map(|state| state.claim.is_some());
        let mut former_parent = None;
        let ticket = project.tracker.update(id, &mut |ticket| {
            former_parent = ticket.parent.clone();
            let ids = |ticket: &Ticket| {
                ticket.criteria.iter().map(|criterion| criterion.id.clone()).collect::<Vec<_>>()
            };
            let before = ids(ticket);
            edits.apply(ticket)?;
            // In Testing, a criterion may still get a check for `sweep` to run.
            if changes_criteria
                && (ticket.state == State::Done || ticket.state == State::Testing && ids(ticket) != before)
            {
                let mut failure = Failure::refused(format!(
                    "{id} is {}, and its evidence is for the criteria that it has",
                    ticket.state
                ));
                if ticket.state == State::Testing {
                    failure = failure.hint(
                        "to give one of them a check",
                        ["edit", id.as_str(), "--ac", "AC1", "--check", "COMMAND"],
                    );
                }
                bail!(failure.hint("to reopen it first", ["reject", id.as_str(), "REASON"]));
            }
            if changes_criteria && ticket.criteria.is_empty() && is_picked_up()? {
                bail!(Failure::refused(format!("{id} is picked up, and needs at least one criterion")).hint(
                    "to replace one",
                    ["edit", id.as_str(), "--remove-ac", "AC1", "--check", "COMMAND"]
                ));
            }
            Ok(())
        })?;
        if ticket.parent != former_parent {
            epics::settle(project, former_parent.as_ref())?;
            epics::settle_above(project, &ticket)?;
        }
        if changes_criteria && is_picked_up()? {
            project.store.append(id, &Event::Repinned { criteria: ticket.criteria.clone() })?;
        }
        Ok(ticket)
    })
}

impl Edits {
    fn apply(&self, ticket: &mut Ticket) -> Result<()> {
        if let Some(opened) = &self.opened
            && (self.title.is_some() && ticket.title != opened.title
                || self.description.is_some() && ticket.description != opened.description)
        {
            let id = ticket.id.as_str();
            let message = format!("{id} was changed while you edited it; yours is in .git/tf/edit/{id}.md");
            bail!(Failure::refused(message).hint("to see it as it is now", ["show", id]));
        }
        if let Some(title) = &self.title {
            ticket.title = ticket::title(title)?;
        }
        if let Some(description) = &self.description {
            ticket::check_length("a description", description)?;
            ticket.description = description.clone();
        }
        if let Some(parent) = &self.parent {
            ticket.parent = parent.clone();
        }
        ticket.priority = self.priority.unwrap_or(ticket.priority);
        ticket.kind = self.kind.unwrap_or(ticket.kind);
        if let Some(unknown) = self
            .remove_criteria
            .iter()
            .find(|name| !ticket.criteria.iter().any(|criterion| criterion.is_called(name)))
        {
            bail!(
                Failure::error(format!("{} has no criterion '{unknown}'", ticket.id))
                    .hint("to see them", ["show", ticket.id.as_str()])
            );
        }
        let mut unchecked = ticket
            .criteria
            .iter_mut()
            .filter(|criterion| criterion.status == Standing::Residual && criterion.check.is_none());
        if let ([CriterionDraft::Check(check)], Some(only), None) =
            (&self.add_criteria[..], unchecked.next(), unchecked.next())
            && self.remove_criteria.is_empty()
            && !check.trim().is_empty()
        {
            only.decide_by(Some(check.clone()));
            return Ok(());
        }
        // Added first, so that a new criterion does not take the id of one that it replaces. It may take its text.
        let is_removed =
            |criterion: &&mut Criterion| self.remove_criteria.iter().any(|name| criterion.is_called(name));
        ticket.criteria.iter_mut().filter(is_removed).for_each(|criterion| criterion.text.clear());
        Criterion::extend(&mut ticket.criteria, &self.add_criteria)?;
        ticket
            .criteria
            .retain(|criterion| !self.remove_criteria.iter().any(|name| criterion.is_called(name)));
        Ok(())
    }
}

/// Allows exactly the checks that a person saw in `shown`, and not what the tracker may hold by now.
pub fn trust(project: &Project, shown: &Ticket) -> Result<()> {
    project.actor.must_be_person("trust a check")?;
    let mut allowed = shown.clone();
    allowed.trust(|_, _| true);
    project.store.atomically(|| {
        project.tracker.trust(&allowed)?;
        let Some(Claim { mut criteria, .. }) = project.state(&shown.id)?.claim else { return Ok(()) };
        for criterion in criteria.iter_mut().filter(|criterion| criterion.check.is_none()) {
            criterion.check = allowed.check_for(criterion).map(String::from);
        }
        project.store.append(&shown.id, &Event::Repinned { criteria })
    })
}

pub fn import(project: &Project, path: &Path) -> Result<Outcome> {
    project.actor.must_be_person("import tickets")?;
    Backlog::read(path)?.add_to(project.tracker.as_ref())
}

pub fn depend(project: &Project, id: &TicketId, add: &[TicketId], remove: &[TicketId]) -> Result<Ticket> {
    project.actor.must_be_person("change what a ticket needs")?;
    project.tracker.update(id, &mut |ticket| {
        ticket.needs.retain(|need| !remove.contains(need));
        for need in add {
            if !ticket.needs.contains(need) {
                ticket.needs.push(need.clone());
            }
        }
        Ok(())
    })
}
