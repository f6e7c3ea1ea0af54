//! What a record means as a ticket.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{Edge, Kept, Record};
use crate::text;
use crate::ticket::{
    ALIAS_PREFIX, Criterion, DoneBy, Markers, Standing, State, Ticket, TicketId, Type, UntrustedCheck,
    acceptance,
};
use crate::tracker::Entry;

pub const PARENT_EDGE: &str = "parent-child";
const BLOCKING_EDGES: [&str; 3] = ["blocks", "conditional-blocks", "waits-for"];
/// ticket-flow's columns. Of several labels on one open ticket, the first here counts.
const COLUMNS: [State; 4] = [State::Testing, State::Inbox, State::Backlog, State::InProgress];
/// bd keeps these beside the tickets, and never offers them as work.
const NOT_WORK: [&str; 8] = ["merge-request", "message", "gate", "agent", "role", "rig", "event", "convoy"];
const DEFAULT_PRIORITY: u8 = 2;

/// The label that marks a state. Done has none: it is the one state that bd's status tells by itself.
pub fn column_label(state: State) -> Option<&'static str> {
    (state != State::Done).then(|| state.into())
}

pub fn is_column_label(label: &str) -> bool {
    COLUMNS.iter().any(|&state| label.eq_ignore_ascii_case(state.into()))
}

impl Record {
    fn has_label_of(&self, state: State) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(state.into()))
    }

    /// Whether it shows that the project sorts its tickets with ticket-flow's labels. Those that
    /// git tf put there do not count, or its first ticket would send all others to the inbox.
    pub fn shows_columns(&self) -> bool {
        self.ours.state.is_none() && self.labels.iter().any(|label| is_column_label(label))
    }

    /// Its number on a board, in lower case.
    pub fn alias(&self) -> Option<String> {
        Some(self.labels.iter().find_map(|label| label.strip_prefix(ALIAS_PREFIX))?.to_lowercase())
    }

    /// Why a ticket that is not closed must not be handed to an agent.
    pub fn why_parked(&self) -> Option<String> {
        let is_flagged = |name: &str| self.rest.get(name).is_some_and(|value| *value == true || *value == 1);
        let flag = ["pinned", "is_template", "ephemeral"].into_iter().find(|name| is_flagged(name));
        let is_deferred =
            self.text("defer_until").parse().is_ok_and(|until: Timestamp| until > Timestamp::now());
        match self.status.as_str() {
            _ if self.state_by_status().is_some() => None,
            "open" | "" if is_deferred => Some("deferred to a later date".into()),
            // These cannot be undone with bd, so a person's `move` overrules them.
            "open" | "" if self.ours.state.is_some_and(|state| state != State::Inbox) => None,
            "open" | "" if NOT_WORK.contains(&self.issue_type.as_str()) => {
                Some(format!("of type {}", self.issue_type))
            }
            "open" | "" => flag.map(|flag| format!("marked {flag}")),
            other => Some(match other.strip_prefix("awaiting_") {
                Some(what) => format!("awaiting a person ({what})"),
                None => format!("marked {other}"),
            }),
        }
    }

    fn state_by_status(&self) -> Option<State> {
        match self.status.as_str() {
            "closed" | "done" if self.has_label_of(State::Dropped) => Some(State::Dropped),
            "closed" | "done" => Some(State::Done),
            "in_progress" | "hooked" => Some(State::InProgress),
            "tombstone" => Some(State::Dropped),
            other => other.parse().ok(),
        }
    }

    /// None for an open ticket with no column label, whose state depends on the project.
    pub fn state(&self) -> Option<State> {
        if let Some(state) = self.state_by_status() {
            return Some(state);
        }
        if self.why_parked().is_some() {
            return Some(State::Inbox);
        }
        match COLUMNS.into_iter().find(|&state| self.has_label_of(state)) {
            // bd leaves this label on a ticket that is reopened, which then is free again.
            Some(State::InProgress) => Some(State::Backlog),
            by_label => by_label,
        }
    }

    /// None for a type that has no counterpart here.
    pub fn kind(&self) -> Option<Type> {
        match self.issue_type.as_str() {
            "" | "change" => Some(Type::Task),
            "enhancement" | "feat" => Some(Type::Feature),
            other => other.parse().ok(),
        }
    }

    /// A template for other tickets holds no work itself, as an epic does not.
    pub fn nearest_kind(&self) -> Type {
        self.kind().unwrap_or(if self.issue_type == "molecule" { Type::Epic } else { Type::Task })
    }

    /// Its one parent, though bd allows several. The one that its id names counts, else the first by id.
    fn parent(&self) -> Option<&TicketId> {
        let parents = self.edges.iter().filter(|edge| edge.kind == PARENT_EDGE).map(|edge| &edge.to);
        parents.min_by_key(|parent| (!self.id.starts_with(&format!("{parent}.")), *parent))
    }

    fn needs(&self) -> Vec<TicketId> {
        let blocking = self.edges.iter().filter(|edge| BLOCKING_EDGES.contains(&edge.kind.as_str()));
        let parent = self.parent().filter(|parent| self.ours.needs.contains(parent));
        let mut seen = HashSet::new();
        let mut needs: Vec<_> =
            blocking.map(|edge| &edge.to).chain(parent).filter(|id| seen.insert(*id)).cloned().collect();
        needs.sort_by_cached_key(|id| {
            self.ours.needs.iter().position(|known| known == id).unwrap_or(usize::MAX)
        });
        needs
    }

    /// The edges that are neither a need nor its parent.
    pub fn links(&self) -> impl Iterator<Item = &Edge> {
        let parent = self.parent();
        self.edges.iter().filter(move |edge| match edge.kind.as_str() {
            PARENT_EDGE => Some(&edge.to) != parent,
            kind => !BLOCKING_EDGES.contains(&kind),
        })
    }

    /// The markers in its notes and its description, where ticket-flow's own import left them.
    pub fn markers(&self) -> Markers {
        Markers::read([self.description.as_str(), self.text("notes")])
    }

    /// The numbers of the tickets that only a `blocked by:` marker makes it wait for.
    pub fn marked_blockers(&self) -> Vec<String> {
        let mut names = self.markers().blocked_by;
        names.retain(|name| !self.ours.marked.contains(name));
        names
    }

    /// bd's field says which criteria there are. Our own fields add the ids and checks of those still worded alike.
    fn criteria(&self) -> Vec<Criterion> {
        let known = self.ours.criteria.as_deref().unwrap_or_default();
        let texts = match &self.ours.criteria {
            Some(_) if super::write::acceptance(known) == self.acceptance => return known.to_vec(),
            None if self.acceptance.trim().is_empty() => {
                match acceptance::in_description(&self.description) {
                    texts if texts.is_empty() => acceptance::in_description(self.text("notes")),
                    texts => texts,
                }
            }
            _ => acceptance::items(&self.acceptance),
        };
        let mut unused: Vec<_> = known.iter().collect();
        let mut free_ids =
            (1..).map(|number| format!("AC{number}")).filter(|id| known.iter().all(|known| known.id != *id));
        let criterion = |text: String| match unused.iter().position(|known| known.text == text) {
            Some(position) => unused.remove(position).clone(),
            None => Criterion {
                id: free_ids.next().unwrap_or_default(),
                text,
                check: None,
                status: Standing::Open,
            },
        };
        texts.into_iter().map(criterion).collect()
    }

    /// The record as a ticket, with no check trusted.
    /// `unlabelled` is the state of an open ticket with no column label.
    pub fn ticket(&self, unlabelled: State) -> Ticket {
        let state = self.state().unwrap_or(unlabelled);
        let mut criteria = self.criteria();
        let mut untrusted_checks = Vec::new();
        for criterion in &mut criteria {
            if let Some(command) = criterion.check.take()
                && !command.trim().is_empty()
            {
                untrusted_checks.push(UntrustedCheck { criterion: criterion.id.clone(), command });
            }
        }
        let mut labels = self.labels.clone();
        labels.retain(|label| !is_column_label(label) && !label.eq_ignore_ascii_case(State::Dropped.into()));
        labels.sort();
        labels.dedup();
        let mut ticket = Ticket {
            id: TicketId::new(&self.id),
            title: text::one_line(super::write::in_full(&self.title, &self.ours.title)),
            state,
            priority: self.priority.unwrap_or(DEFAULT_PRIORITY),
            kind: self.nearest_kind(),
            parent: self.parent().cloned(),
            needs: self.needs(),
            labels,
            description: super::write::in_full(&self.description, &self.ours.description).into(),
            criteria,
            untrusted_checks,
            done_by: Some(self.ours.done_by.unwrap_or(DoneBy::Imported)),
            created_at: self.ours.created_at.or(self.created_at).unwrap_or_else(Timestamp::now),
            rank: self.ours.rank,
        };
        ticket.move_to(state);
        ticket
    }

    /// `ticket`, which is made from this record, with all else that the record holds.
    pub fn into_entry(self, ticket: Ticket) -> Entry {
        let links = self.links().cloned().collect();
        // An export holds each note twice: exactly, and as a comment that bd may have cut or restamped.
        let mut notes = self.ours.notes;
        let mut copies: Vec<_> =
            notes.iter().map(|note| super::write::fit(&note.text, super::LONGEST_TEXT).to_string()).collect();
        for comment in self.comments {
            if let Some(position) = copies.iter().position(|copy| *copy == comment.text) {
                copies.remove(position);
            } else {
                notes.push(comment);
            }
        }
        let kept = Kept {
            status: self.status,
            issue_type: self.ours.issue_type.unwrap_or(self.issue_type),
            done_by: self.ours.done_by,
            links,
            fields: self.rest,
        };
        Entry { ticket, notes, kept }
    }
}
