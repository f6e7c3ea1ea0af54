//! A ticket in beads' JSON. bd answers in it, `export` writes it, and every importer produces it.

mod dates;
mod fields;
mod meaning;
mod write;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use fields::Fields;
pub use meaning::{PARENT_EDGE, column_label, is_column_label};
pub use write::{LONGEST_TEXT, Purpose, export, jsonl};

use crate::repo::Oid;
use crate::ticket::{Author, Criterion, DoneBy, Note, State, TicketId};

/// The key in a ticket's `metadata` that holds [`OwnFields`].
pub const METADATA_KEY: &str = "git_tf";
/// A label that starts so says that a clone is changing the ticket now.
pub const EDIT_LOCK_PREFIX: &str = "git-tf-editing-";
/// bd works these out, so they are not the ticket's own.
const DERIVED: [&str; 8] = [
    "_type",
    "dependents",
    "dependency_count",
    "dependent_count",
    "content_hash",
    "epic_total_children",
    "epic_closed_children",
    "epic_closeable",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub id: String,
    pub title: String,
    pub description: String,
    pub acceptance: String,
    /// In lower case, as is `issue_type`.
    pub status: String,
    pub issue_type: String,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    /// The labels that start with [`EDIT_LOCK_PREFIX`]. They are not among `labels`.
    pub edit_locks: Vec<String>,
    pub created_at: Option<Timestamp>,
    pub edges: Vec<Edge>,
    pub comments: Vec<Note>,
    /// `bd export` counts the comments and leaves them out.
    pub comment_count: usize,
    pub ours: OwnFields,
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub to: TicketId,
    pub kind: String,
}

/// What beads has no field for. Where bd's own fields have been changed since, they win.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnFields {
    /// The state that git tf left it in.
    pub state: Option<State>,
    pub created_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_by: Option<DoneBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    /// With their checks, trusted or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Vec<Criterion>>,
    /// Their order, and a parent among them: bd has one edge for each pair.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<TicketId>,
    /// The names in `blocked by:` markers that have become edges, which a person may have removed since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marked: Vec<String>,
    /// In full, where bd's field is too short for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A type that bd would refuse unless it is configured there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Landing>,
    /// Only in a file, so that notes come back from `bd export`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
}

/// How another clone can tell that it has a ticket's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub clone: String,
    pub merge: Oid,
    /// The author's time and the subject of its last commit, which outlive a rebase.
    pub authored: i64,
    pub subject: String,
}

/// What an imported ticket had that a `Ticket` has no place for. `export` gives it back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub status: String,
    pub issue_type: String,
    /// How the file said that it came to be Done.
    pub done_by: Option<DoneBy>,
    pub links: Vec<Edge>,
    pub fields: Map<String, Value>,
}

impl Kept {
    pub fn text(&self, field: &str) -> Option<&str> {
        text_of(&self.fields, field)
    }

    /// The fields that a reader of the ticket's notes should see.
    pub fn as_notes(&self, at: Timestamp) -> impl Iterator<Item = Note> {
        [("design", "Design: "), ("notes", ""), ("close_reason", "Closed: ")].into_iter().filter_map(
            move |(field, lead)| {
                let text = format!("{lead}{}", self.text(field)?);
                Some(Note { at, by: Author::Named("the tracker".into()), text })
            },
        )
    }
}

fn text_of<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a str> {
    fields.get(name)?.as_str().filter(|text| !text.trim().is_empty())
}

impl Record {
    pub fn read(mut fields: Fields) -> Result<Self> {
        let id = fields.text("id")?.trim().to_owned();
        let mut metadata = fields.object("metadata");
        // Anything else under our key is not worth refusing a ticket for.
        let ours = metadata
            .remove(METADATA_KEY)
            .and_then(|ours| OwnFields::deserialize(ours).ok())
            .unwrap_or_default();
        let created_at = fields.time("created_at")?;
        let mut edges = fields.list("dependencies")?.into_iter().map(edge).collect::<Result<Vec<_>>>()?;
        let parent = fields.text("parent")?;
        if !parent.is_empty() && !edges.iter().any(|edge| edge.kind == PARENT_EDGE) {
            edges.push(Edge { to: TicketId::new(parent), kind: PARENT_EDGE.into() });
        }
        let comments = fields.list("comments")?.into_iter().map(|value| comment(value, created_at));
        let (edit_locks, labels) =
            fields.texts("labels")?.into_iter().partition(|label| label.starts_with(EDIT_LOCK_PREFIX));
        let mut record = Self {
            id,
            comments: comments.collect::<Result<_>>()?,
            comment_count: fields.take("comment_count").and_then(|count| count.as_u64()).unwrap_or(0)
                as usize,
            title: fields.text("title")?,
            description: fields.text("description")?,
            acceptance: fields.markdown("acceptance_criteria")?,
            status: fields.word("status")?.replace([' ', '-'], "_"),
            issue_type: match fields.word("issue_type")? {
                kind if kind.is_empty() => fields.word("type")?,
                kind => kind,
            },
            priority: fields.priority()?,
            labels,
            edit_locks,
            created_at,
            edges,
            ours,
            rest: Map::new(),
        };
        for name in ["updated_at", "closed_at", "defer_until", "due_at"] {
            record.rest.extend(fields.time(name)?.map(|time| (name.into(), time.to_string().into())));
        }
        record.rest.extend(fields.into_rest().filter(|(name, _)| !DERIVED.contains(&name.as_str())));
        if !metadata.is_empty() {
            record.rest.insert("metadata".into(), metadata.into());
        }
        Ok(record)
    }

    /// A field that has no member here, or nothing.
    pub fn text(&self, field: &str) -> &str {
        text_of(&self.rest, field).unwrap_or_default()
    }
}

/// An edge as `bd export` writes it, the ticket that `bd show` puts in its place, or a bare id.
fn edge(value: Value) -> Result<Edge> {
    if let Value::String(id) = value {
        return Ok(Edge { to: TicketId::new(id.trim()), kind: "blocks".into() });
    }
    let mut fields = Fields::of(value).context("in 'dependencies'")?;
    let (to, kind) = match fields.text("depends_on_id")? {
        id if id.is_empty() => (fields.text("id")?, fields.word("dependency_type")?),
        id => (id, fields.word("type")?),
    };
    anyhow::ensure!(!to.is_empty(), "a dependency has no 'depends_on_id'");
    let kind = if kind.is_empty() { "blocks".into() } else { kind.replace(['_', ' '], "-") };
    Ok(Edge { to: TicketId::new(to.trim()), kind })
}

fn comment(value: Value, ticket_created_at: Option<Timestamp>) -> Result<Note> {
    let mut fields = Fields::of(value).context("in 'comments'")?;
    let author = fields.text("author")?;
    // On a shared tracker git tf signs as `Name [person]`.
    let role =
        author.strip_suffix(']').and_then(|rest| rest.rsplit_once(" [")).map(|(_, role)| Author::from(role));
    let by = match role {
        Some(Author::Named(_)) | None if author.is_empty() => Author::Named("someone".into()),
        Some(Author::Named(_)) | None => Author::from(author.as_str()),
        Some(role) => role,
    };
    Ok(Note {
        at: fields.time("created_at")?.or(ticket_created_at).unwrap_or_default(),
        by,
        text: fields.text("text")?,
    })
}
