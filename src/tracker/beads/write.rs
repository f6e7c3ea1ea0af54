//! Changing a ticket with as few bd commands as possible, and leaving alone what did not change.

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::bd::Cause;
use super::edit_lock::EditLock;
use super::{Bd, Beads};
use crate::error::Failure;
use crate::store::Workspace;
use crate::ticket::{Draft, Markers, Node, State, Ticket, TicketId};
use crate::tracker::record::{
    Edge, METADATA_KEY, OwnFields, PARENT_EDGE, Record, column_label, is_column_label,
};
use crate::tracker::{Tracker, refuse_cycle_through};

/// Stands for a new ticket until bd has named it. No real id has a space.
const UNNAMED: &str = "the new ticket";

fn with_metadata(mut bd: Bd, ours: &OwnFields) -> Result<Bd> {
    let file = bd.file(&json!({METADATA_KEY: ours}).to_string())?;
    Ok(bd.flag("metadata", format_args!("@{file}")))
}

/// Through a file, because bd takes a description of `-` as an order to read stdin.
fn with_description(mut bd: Bd, description: &str) -> Result<Bd> {
    if description.trim().is_empty() {
        return Ok(bd.flag("description", description));
    }
    let file = bd.file(description)?;
    Ok(bd.flag("body-file", file))
}

impl Beads {
    fn refuse_cycle_with(&self, ticket: &Ticket) -> Result<()> {
        let others = self.all()?;
        let others = others.iter().filter(|other| other.id != ticket.id);
        refuse_cycle_through(&ticket.id, &others.chain([ticket]).map(Node::from).collect::<Vec<_>>())
    }

    pub(super) fn insert(&self, draft: Draft) -> Result<Ticket> {
        let blocks = draft.blocks.clone();
        let mut ticket = draft.into_ticket(TicketId::new(UNNAMED));
        let redactor = self.redactor()?;
        ticket.title = redactor.text(&ticket.title).into_owned();
        ticket.description = redactor.text(&ticket.description).into_owned();
        if let Some(blocked) = &blocks {
            // An escalation that was killed before it was journalled is made again.
            let is_duplicate = |other: &Ticket| {
                (&other.title, &other.description, other.state)
                    == (&ticket.title, &ticket.description, ticket.state)
            };
            if let Some(twin) = self.get_many(&self.get(blocked)?.needs)?.into_iter().find(is_duplicate) {
                return Ok(twin);
            }
        }
        if ticket.parent.is_some() && !ticket.needs.is_empty() {
            self.refuse_cycle_with(&ticket)?;
        }
        let record = Record::from(&ticket);
        // To `--deps`, a bare id is one to wait for, and `blocks:` names one that waits.
        let edge = |Edge { to, kind }: &Edge| {
            if kind == PARENT_EDGE { format!("{kind}:{to}") } else { to.to_string() }
        };
        let edges: Vec<_> =
            record.edges.iter().map(edge).chain(blocks.map(|id| format!("blocks:{id}"))).collect();
        let bd = self.bd("create")?.flag("title", &record.title).flag("type", &record.issue_type);
        let bd = bd.flag("priority", ticket.priority).flag("acceptance", &record.acceptance);
        let bd = with_metadata(with_description(bd, &record.description)?, &record.ours)?;
        let created = bd.list("labels", &record.labels).list("deps", &edges).operands([]).json()?;
        ticket.id = TicketId::checked(created["id"].as_str().context("bd did not name the new ticket")?)?;
        // An edge that `create` refuses is only warned of.
        if !record.edges.is_empty() {
            let stored = self.fetch_one(&ticket.id)?;
            let mut missing = record.edges.iter().filter(|edge| !stored.edges.contains(edge));
            missing.try_for_each(|edge| self.add_edge(&stored.id, edge))?;
        }
        Ok(ticket)
    }

    /// With a `workspace` this is a claim, even if the ticket is in progress already.
    pub(super) fn rewrite(
        &self,
        id: &TicketId,
        change: &mut dyn FnMut(&mut Ticket) -> Result<()>,
        workspace: Option<&Workspace>,
    ) -> Result<Ticket> {
        let (mut lock, stored) = EditLock::acquire(self, id)?;
        let before = self.ticket(&stored)?;
        let mut ticket = before.clone();
        change(&mut ticket)?;
        ticket.drop_moot_checks();
        if ticket.description != before.description {
            ticket.description = self.redactor()?.new_lines(&before.description, &ticket.description);
        }
        if ticket == before && workspace.is_none() {
            return Ok(ticket);
        }
        if ticket.waits_for_more_than(&before) {
            self.refuse_cycle_with(&ticket)?;
        }
        lock.renew(&stored)?;
        if workspace.is_some() || ticket.state == State::InProgress && before.state != State::InProgress {
            self.assign_to_this_clone(&stored)?;
        }
        // The clone that has it may have unlanded work. Work that has landed here closes it regardless.
        if !ticket.state.blocks() && !self.store.has_workspace(id)? {
            self.refuse_if_held_elsewhere(&stored)?;
        }
        if stored.shows_columns() {
            self.remember_columns()?;
        }
        let (old, mut new) = (Record::from(&before), Record::from(&ticket));
        // What only a marker named becomes an edge now.
        self.change_edges(&stored, &Record::from(&stored.ticket(before.state)).edges, &new.edges)?;
        new.ours.marked = stored.markers().blocked_by;

        // bd 1.3 would refuse to release a claim, to replace notes, and to close a ticket whose blocker is in
        // Testing. Whether those are in order has been decided above.
        let mut bd = self.bd_with("update", "force")?;
        for (flag, old, new) in [
            ("title", &old.title, &new.title),
            ("type", &old.issue_type, &new.issue_type),
            ("acceptance", &old.acceptance, &new.acceptance),
            ("priority", &before.priority.to_string(), &ticket.priority.to_string()),
        ] {
            if old != new {
                bd = bd.flag(flag, new);
            }
        }
        if old.description != new.description {
            bd = with_description(bd, &new.description)?;
        }
        bd = bd.list("add-label", ticket.labels.iter().filter(|label| !before.labels.contains(label)));
        bd = bd.list("remove-label", before.labels.iter().filter(|label| !ticket.labels.contains(label)));
        if ticket.state != before.state || workspace.is_some() {
            bd = with_state(bd, &stored, &new.status, ticket.state);
            bd = match marked_notes(&stored, ticket.state, workspace) {
                Some(notes) if notes.is_empty() && self.has_flag("update", "clear-notes")? => {
                    bd.switch("clear-notes")
                }
                Some(notes) => bd.flag("notes", notes),
                None => bd,
            };
        }
        // Criteria that were only read out of the description go on following it.
        if new.ours.criteria == old.ours.criteria {
            new.ours.criteria = stored.ours.criteria.clone();
        } else if old.acceptance == new.acceptance && stored.acceptance.trim().is_empty() {
            bd = bd.flag("acceptance", &new.acceptance);
        }
        new.ours.issue_type = stored.ours.issue_type.clone().filter(|_| ticket.kind == before.kind);
        new.ours.landing = match (before.state.has_landed(), ticket.state.has_landed()) {
            (_, false) => None,
            (true, true) => stored.ours.landing.clone(),
            (false, true) => self.landing(id)?,
        };
        with_metadata(bd, &new.ours)?.operands([id.as_str()]).run()?;
        Ok(ticket)
    }

    fn change_edges(&self, stored: &Record, old: &[Edge], new: &[Edge]) -> Result<()> {
        let added = || new.iter().filter(|edge| !old.contains(edge));
        let is_obsolete = |to: &TicketId| {
            old.iter().any(|edge| edge.to == *to && !new.contains(edge)) || added().any(|edge| edge.to == *to)
        };
        // bd has one edge for each pair, so one of another kind has to go first.
        for edge in stored.edges.iter().filter(|edge| is_obsolete(&edge.to)) {
            self.bd("dep remove")?.operands([&stored.id, edge.to.as_str()]).run()?;
        }
        added().try_for_each(|edge| self.add_edge(&stored.id, edge))
    }

    fn add_edge(&self, from: &str, Edge { to, kind }: &Edge) -> Result<()> {
        let add = |kind: &str| {
            Ok::<_, anyhow::Error>(self.bd("dep add")?.flag("type", kind).operands([from, to.as_str()]))
        };
        match add(kind)?.attempt()? {
            Ok(_) => Ok(()),
            // Between an epic and a task bd takes only this kind, which holds just the same.
            Err(complaint) if complaint.cause == Cause::EdgeKindRefused => add("conditional-blocks")?.run(),
            Err(complaint) => bail!(Failure::from(complaint)),
        }
    }
}

/// The status, the column label and the assignee, as ticket-flow keeps them.
fn with_state(mut bd: Bd, stored: &Record, status: &str, state: State) -> Bd {
    let label = column_label(state).map(String::from);
    let is_stale = |old: &&String| {
        (is_column_label(old) || *old == <&str>::from(State::Dropped)) && Some(*old) != label.as_ref()
    };
    bd = bd
        .flag("status", status)
        .list("add-label", &label)
        .list("remove-label", stored.labels.iter().filter(is_stale));
    // A closed ticket keeps its assignee, because `--claim` would take it otherwise.
    if matches!(state, State::Inbox | State::Backlog)
        && stored.state().is_some_and(|old| !matches!(old, State::Inbox | State::Backlog))
    {
        bd = bd.flag("assignee", "");
    }
    if state != State::Inbox && !stored.text("defer_until").is_empty() {
        bd = bd.flag("defer", "");
    }
    bd
}

/// bd's notes with ticket-flow's markers for `state`. None if they have those already.
fn marked_notes(stored: &Record, state: State, workspace: Option<&Workspace>) -> Option<String> {
    let notes = stored.text("notes");
    let marked = match workspace {
        Some(Workspace { branch, worktree, adopted }) => {
            Markers::locked(notes, branch, adopted.then(|| worktree.to_string_lossy()).as_deref())
        }
        None if state == State::InProgress => return None,
        None => Markers::unlocked(notes),
    };
    (marked.trim_end() != notes.trim_end()).then_some(marked)
}
