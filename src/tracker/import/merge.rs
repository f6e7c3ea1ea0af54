//! Adding a backlog to a tracker that may hold some of it already. Nothing there is overwritten.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::SignedDuration;
use serde::Serialize;

use super::Backlog;
use super::remarks::{Remark, Remarks};
use crate::ticket::{Graph, Knowledge, Node, Ticket, TicketId};
use crate::tracker::record::Edge;
use crate::tracker::{Entry, Tracker};

pub const DANGLING: &str = "a dependency on a ticket that does not exist is left out";
const MOST_CYCLES: usize = 20;

#[derive(Default, Serialize)]
pub struct Outcome {
    pub imported: usize,
    pub already_here: usize,
    /// Only when the tracker is changed.
    pub updated: usize,
    pub knowledge: usize,
    /// Imported tickets with a check that will not run until a person trusts it.
    pub untrusted: Vec<TicketId>,
    /// Each ends with the ticket that it starts with.
    pub cycles: Vec<Vec<TicketId>>,
    /// A dependency in the first cycle: the ticket that waits, and the one that it needs.
    #[serde(skip)]
    pub edge_to_cut: Option<(TicketId, TicketId)>,
    pub remarks: Vec<Remark>,
}

impl Outcome {
    /// The source has content, and none of it became a ticket.
    pub fn has_only_remarks(&self) -> bool {
        self.imported + self.already_here + self.knowledge == 0 && !self.remarks.is_empty()
    }

    /// Two imports as one.
    pub fn and(mut self, mut next: Self) -> Self {
        self.untrusted.append(&mut next.untrusted);
        self.cycles.append(&mut next.cycles);
        self.remarks.append(&mut next.remarks);
        Self {
            imported: self.imported + next.imported,
            already_here: self.already_here + next.already_here,
            updated: self.updated + next.updated,
            knowledge: self.knowledge + next.knowledge,
            edge_to_cut: self.edge_to_cut.or(next.edge_to_cut),
            ..self
        }
    }
}

impl Backlog {
    pub fn add_to(mut self, tracker: &dyn Tracker) -> Result<Outcome> {
        let prefix = tracker.id_prefix()?;
        let known: HashSet<_> = tracker.knowledge()?.into_iter().map(|entry| entry.key).collect();
        let mut outcome = Outcome::default();
        tracker.add(&mut |existing| Ok(self.choose(existing, &prefix, &mut outcome)))?;
        let knowledge: Vec<Knowledge> =
            self.knowledge.into_iter().filter(|entry| !known.contains(&entry.key)).collect();
        tracker.remember(&knowledge)?;
        Ok(Outcome { knowledge: knowledge.len(), remarks: self.remarks.into_list(), ..outcome })
    }

    fn choose(&mut self, existing: &[Ticket], prefix: &str, outcome: &mut Outcome) -> Vec<Entry> {
        let entries = std::mem::take(&mut self.entries);
        let mut names = Names::new(existing, &entries);
        let mut placed = Vec::new();
        for mut entry in entries {
            let in_file = entry.ticket.id.clone();
            if self.is_from_board && !in_file.as_str().starts_with(&format!("{prefix}-")) {
                entry.ticket.id = TicketId::new(format!("{prefix}-{in_file}"));
            }
            let same_here = names.place(in_file, &mut entry.ticket, self.is_from_board, &mut self.remarks);
            placed.push((entry, same_here));
        }
        if !placed.is_empty() && placed.iter().all(|(_, same_here)| same_here.is_some()) {
            // How the file maps was said when it was imported.
            self.remarks = Remarks::default();
        }
        let pinned: HashSet<_> = self.pinned.iter().collect();
        let mut added = Vec::new();
        for (mut entry, same_here) in placed {
            let ticket = &entry.ticket;
            match same_here {
                Some(same_here)
                    if (&same_here.title, same_here.state, same_here.priority)
                        == (&ticket.title, ticket.state, ticket.priority) => {}
                Some(same_here) => self
                    .remarks
                    .add("here already, with another title, state or priority, and left so", &same_here.id),
                None => {
                    names.connect(&mut entry, &pinned, &mut self.remarks);
                    added.push(entry);
                }
            }
            outcome.already_here += usize::from(same_here.is_some());
        }
        break_parent_cycles(&mut added, &mut self.remarks);
        let tickets = || added.iter().map(|entry| &entry.ticket);
        let open: Vec<_> = tickets().filter(|ticket| ticket.state.blocks()).map(Node::from).collect();
        outcome.cycles = Graph::new(&open).cycles(MOST_CYCLES);
        let is_need =
            |pair: &&[TicketId]| open.iter().any(|node| node.id == pair[0] && node.needs.contains(&pair[1]));
        let link = outcome.cycles.first().and_then(|cycle| cycle.windows(2).find(is_need));
        outcome.edge_to_cut = link.map(|pair| (pair[0].clone(), pair[1].clone()));
        let has_checks = |ticket: &&Ticket| ticket.state.blocks() && !ticket.untrusted_checks.is_empty();
        outcome.untrusted = tickets().filter(has_checks).map(|ticket| ticket.id.clone()).collect();
        outcome.imported = added.len();
        added
    }
}

/// Which id each ticket of the file has in the tracker. Keys are in lower case.
struct Names<'a> {
    by_id: HashMap<String, &'a Ticket>,
    by_alias: HashMap<String, &'a Ticket>,
    in_file: HashSet<String>,
    placed: HashMap<String, TicketId>,
    given: HashSet<String>,
}

fn key(id: &TicketId) -> String {
    id.as_str().to_lowercase()
}

/// Whether two tickets with one id are the same, though one may have been edited.
fn is_same(here: &Ticket, new: &Ticket) -> bool {
    let is_bare_date = new.created_at.as_nanosecond() % SignedDuration::from_hours(24).as_nanos() == 0;
    // The id of a row without a number is made from the title that it had on the board.
    let is_named_by_title = |ticket: &Ticket| ticket.rank.is_some() && ticket.alias().is_none();
    here.title == new.title
        || here.created_at == new.created_at && !is_bare_date
        || here.description == new.description && !new.description.is_empty()
        || is_named_by_title(here) && is_named_by_title(new)
}

impl<'a> Names<'a> {
    fn new(existing: &'a [Ticket], entries: &[Entry]) -> Self {
        Self {
            by_id: existing.iter().map(|ticket| (key(&ticket.id), ticket)).collect(),
            by_alias: existing
                .iter()
                .filter_map(|ticket| Some((ticket.alias()?.to_lowercase(), ticket)))
                .collect(),
            in_file: entries.iter().map(|entry| key(&entry.ticket.id)).collect(),
            placed: HashMap::new(),
            given: HashSet::new(),
        }
    }

    /// Finds the ticket that `ticket` already is, or else gives it an id that is free.
    fn place(
        &mut self,
        in_file: TicketId,
        ticket: &mut Ticket,
        is_row: bool,
        remarks: &mut Remarks,
    ) -> Option<&'a Ticket> {
        let wanted = ticket.id.clone();
        let namesake = ticket.alias().and_then(|alias| self.by_alias.get(&alias.to_lowercase())).copied();
        let mut same_here = namesake.filter(|_| is_row);
        for number in 2.. {
            let id = key(&ticket.id);
            let holder = self.by_id.get(&id).copied();
            same_here = same_here.or(holder.filter(|holder| is_same(holder, ticket)));
            let is_reserved = self.given.contains(&id) || ticket.id != in_file && self.in_file.contains(&id);
            if same_here.is_some() || holder.is_none() && !is_reserved {
                break;
            }
            ticket.id = TicketId::new(format!("{wanted}_{number}"));
        }
        if same_here.is_none() && ticket.id != wanted {
            remarks.add("renamed, as another ticket has the id", format!("{wanted} to {}", ticket.id));
        }
        let id = same_here.map_or(&ticket.id, |same_here| &same_here.id);
        self.given.insert(key(id));
        self.placed.insert(key(&in_file), id.clone());
        same_here
    }

    fn resolve(&self, id: &TicketId) -> Option<TicketId> {
        self.placed.get(&key(id)).or_else(|| Some(&self.by_id.get(&key(id))?.id)).cloned()
    }

    /// Points the entry's edges at the ids that their tickets have in the tracker.
    fn connect(
        &self,
        Entry { ticket, kept, .. }: &mut Entry,
        pinned: &HashSet<&TicketId>,
        remarks: &mut Remarks,
    ) {
        let id = &ticket.id;
        for need in std::mem::take(&mut ticket.needs) {
            match self.resolve(&need) {
                None => remarks.add(DANGLING, format!("{id} needs {need}")),
                Some(_) if pinned.contains(&need) => {
                    remarks.add("a pinned ticket holds nothing up, as in bd", format!("{id} needs {need}"));
                    kept.links.push(Edge { to: need, kind: "blocks".into() });
                }
                Some(need) if ticket.needs.contains(&need) => {}
                Some(need) => ticket.needs.push(need),
            }
        }
        if let Some(parent) = ticket.parent.take() {
            ticket.parent = self.resolve(&parent);
            if ticket.parent.is_none() {
                remarks.add("a parent that does not exist is left out", format!("{id} in {parent}"));
            }
        }
        for link in std::mem::take(&mut kept.links) {
            if let Some(to) = self.resolve(&link.to) {
                kept.links.push(Edge { to, ..link });
            }
        }
    }
}

/// Removes each parent that closes a cycle.
/// A cycle of needs is a person's to resolve, but no tree can be drawn around a cycle of parents.
fn break_parent_cycles(entries: &mut [Entry], remarks: &mut Remarks) {
    let positions: HashMap<_, _> =
        entries.iter().zip(0..).map(|(entry, at)| (entry.ticket.id.clone(), at)).collect();
    let mut reached_from = vec![None; entries.len()];
    for start in 0..entries.len() {
        let mut at = start;
        while reached_from[at].is_none() {
            reached_from[at] = Some(start);
            let ticket = &mut entries[at].ticket;
            let Some(&parent) = ticket.parent.as_ref().and_then(|parent| positions.get(parent)) else {
                break;
            };
            if reached_from[parent] == Some(start)
                && let Some(parent) = ticket.parent.take()
            {
                remarks.add(
                    "a parent that would close a cycle is left out",
                    format!("{} in {parent}", ticket.id),
                );
            }
            at = parent;
        }
    }
}
