//! A ticket as a record that bd accepts, and from which it comes back whole.

use std::borrow::Cow;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{Edge, METADATA_KEY, OwnFields, PARENT_EDGE, Record, column_label};
use crate::ticket::{Criterion, DoneBy, Knowledge, Markers, State, Ticket};
use crate::tracker::{Entry, Tracker};

/// bd's limits, in bytes.
const LONGEST_TITLE: usize = 500;
pub const LONGEST_TEXT: usize = 65_535;
const CUT: char = '…';
/// What bd knows without being configured, besides what `Type` and `State` map to.
const OTHER_TYPES: [&str; 2] = ["decision", "molecule"];
const PARKED_STATUSES: [&str; 3] = ["blocked", "deferred", "pinned"];

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    File,
    /// For the database that git tf itself works on.
    Tracker,
}

pub(super) fn fit(text: &str, most_bytes: usize) -> Cow<'_, str> {
    match text.len() <= most_bytes {
        true => text.into(),
        false => format!("{}{CUT}", &text[..text.floor_char_boundary(most_bytes - CUT.len_utf8())]).into(),
    }
}

/// The reverse of [`fit`], unless `shown` has been edited since.
pub(super) fn in_full<'a>(shown: &'a str, full: &'a Option<String>) -> &'a str {
    full.as_deref()
        .filter(|full| shown.strip_suffix(CUT).is_some_and(|start| full.starts_with(start)))
        .unwrap_or(shown)
}

pub(super) fn acceptance(criteria: &[Criterion]) -> String {
    let items: Vec<_> = criteria.iter().map(|criterion| format!("- {}", criterion.text)).collect();
    fit(&items.join("\n"), LONGEST_TEXT).into()
}

impl From<&Ticket> for Record {
    fn from(ticket: &Ticket) -> Self {
        let mut with_checks = ticket.clone();
        with_checks.trust(|_, _| true);
        let parent = ticket.parent.iter().map(|to| (to, PARENT_EDGE));
        let needs =
            ticket.needs.iter().filter(|need| ticket.parent.as_ref() != Some(need)).map(|to| (to, "blocks"));
        let overflow = |text: &String, most| (text.len() > most).then(|| text.clone());
        Self {
            id: ticket.id.to_string(),
            title: fit(&ticket.title, LONGEST_TITLE).into(),
            description: fit(&ticket.description, LONGEST_TEXT).into(),
            acceptance: acceptance(&ticket.criteria),
            status: match ticket.state {
                State::Inbox | State::Backlog | State::Testing => "open",
                State::InProgress => "in_progress",
                State::Done | State::Dropped => "closed",
            }
            .into(),
            issue_type: ticket.kind.to_string(),
            priority: Some(ticket.priority),
            labels: ticket
                .labels
                .iter()
                .cloned()
                .chain(column_label(ticket.state).map(String::from))
                .collect(),
            created_at: Some(ticket.created_at),
            edges: parent.chain(needs).map(|(to, kind)| Edge { to: to.clone(), kind: kind.into() }).collect(),
            ours: OwnFields {
                state: Some(ticket.state),
                created_at: Some(ticket.created_at),
                done_by: ticket.done_by,
                rank: ticket.rank,
                criteria: Some(with_checks.criteria),
                needs: ticket.needs.clone(),
                title: overflow(&ticket.title, LONGEST_TITLE),
                description: overflow(&ticket.description, LONGEST_TEXT),
                ..OwnFields::default()
            },
            ..Self::default()
        }
    }
}

fn line(Entry { ticket, notes, kept }: &Entry, purpose: Purpose) -> Value {
    let mut record = Record::from(ticket);
    record.ours.marked =
        Markers::read([&*ticket.description].into_iter().chain(kept.text("notes"))).blocked_by;
    if purpose == Purpose::File {
        record.ours.notes = notes.clone();
        record.ours.done_by =
            kept.done_by.filter(|_| ticket.done_by == Some(DoneBy::Imported)).or(ticket.done_by);
    }
    if ticket.state == State::Inbox && PARKED_STATUSES.contains(&kept.status.as_str()) {
        record.status = kept.status.clone();
    }
    let as_imported = Record { issue_type: kept.issue_type.clone(), ..Record::default() };
    if as_imported.kind().is_none() && as_imported.nearest_kind() == ticket.kind {
        match OTHER_TYPES.contains(&kept.issue_type.as_str()) {
            true => record.issue_type = as_imported.issue_type,
            false => record.ours.issue_type = Some(as_imported.issue_type),
        }
    }
    for link in &kept.links {
        if record.edges.iter().all(|edge| edge.to != link.to) {
            record.edges.push(link.clone());
        }
    }

    let mut fields = kept.fields.clone();
    let created_at = json!(ticket.created_at);
    fields.entry("updated_at").or_insert(created_at.clone());
    if record.status == "closed" {
        fields.entry("closed_at").or_insert(created_at.clone());
    } else {
        fields.remove("closed_at");
    }
    if ticket.state != State::Inbox {
        fields.remove("defer_until");
    }
    let mut metadata = match fields.remove("metadata") {
        Some(Value::Object(metadata)) => metadata,
        other => other.into_iter().map(|value| ("value".into(), value)).collect::<Map<_, _>>(),
    };
    metadata.insert(METADATA_KEY.into(), json!(record.ours));
    let edges = record
        .edges
        .iter()
        .map(|edge| json!({"issue_id": ticket.id, "depends_on_id": edge.to, "type": edge.kind}));
    // bd takes two comments by one author in one second for the same, and drops one.
    let mut second = i64::MIN;
    let comments = notes.iter().map(|note| {
        second = note.at.as_second().max(second + 1);
        let at = Timestamp::from_second(second).unwrap_or(note.at);
        json!({"issue_id": ticket.id, "author": note.by, "text": fit(&note.text, LONGEST_TEXT), "created_at": at})
    });
    let own = [
        ("id", json!(record.id)),
        ("title", json!(record.title)),
        ("description", json!(record.description)),
        ("acceptance_criteria", json!(record.acceptance)),
        ("status", json!(record.status)),
        ("issue_type", json!(record.issue_type)),
        ("priority", json!(record.priority)),
        ("labels", json!(record.labels)),
        ("created_at", created_at),
        ("dependencies", edges.collect()),
        ("comments", comments.collect()),
        ("metadata", metadata.into()),
    ];
    let is_empty = |value: &Value| *value == "" || value.as_array().is_some_and(Vec::is_empty);
    fields.extend(
        own.into_iter().filter(|(_, value)| !is_empty(value)).map(|(name, value)| (name.into(), value)),
    );
    fields.into()
}

pub fn jsonl<'a>(
    entries: &'a [Entry],
    knowledge: &'a [Knowledge],
    purpose: Purpose,
) -> impl Iterator<Item = Value> {
    let memory = |entry: &Knowledge| json!({"_type": "memory", "key": entry.key, "value": entry.to_string()});
    entries.iter().map(move |entry| line(entry, purpose)).chain(knowledge.iter().map(memory))
}

/// Every ticket and all knowledge, a line of JSONL each.
pub fn export(tracker: &dyn Tracker, mut write: impl FnMut(Value) -> Result<()>) -> Result<()> {
    jsonl(&tracker.all_entries()?, &tracker.knowledge()?, Purpose::File).try_for_each(|mut record| {
        // So that the same tickets give the same file.
        record.sort_all_objects();
        write(record)
    })
}
