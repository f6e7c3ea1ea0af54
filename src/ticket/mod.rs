//! What a ticket is. Nothing here does I/O.

pub mod acceptance;
pub mod checklist;
mod criterion;
mod graph;
mod knowledge;
mod markers;
pub mod spec;

use std::fmt;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use strum::{Display, EnumString, IntoStaticStr};

pub use criterion::{Criterion, CriterionDraft, MOST_CRITERIA, Standing};
pub use graph::{Graph, Node};
pub use knowledge::{Knowledge, KnowledgeType};
pub use markers::Markers;

use crate::error::Failure;
use crate::text;

pub const LONGEST_TITLE: usize = 500;
const LONGEST_ID: usize = 100;
/// The label `kanban-7` lets `7` name a ticket, as it did on the board that the ticket came from.
pub const ALIAS_PREFIX: &str = "kanban-";
/// The label `base:release/1` names the branch that a ticket starts from and lands on.
const BASE_PREFIX: &str = "base:";
/// Marks a ticket that reports why another could not land.
pub const ESCALATION_LABEL: &str = "escalation";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TicketId(String);

impl TicketId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// An id that someone else chose. It goes into the names of branches and files.
    pub fn checked(id: &str) -> Result<Self> {
        let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let suits_git = !id.contains("..") && !id.ends_with('.') && !id.ends_with(".lock");
        if !is_plain || !suits_git || !id.starts_with(char::is_alphanumeric) || id.len() > LONGEST_ID {
            bail!(
                "'{}' cannot be an id: use up to {LONGEST_ID} letters, digits, '-', '_' and single dots, starting with a letter or digit",
                text::shorten(id, LONGEST_ID)
            );
        }
        Ok(Self::new(id))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn join(ids: &[Self], separator: &str) -> String {
        ids.iter().map(Self::as_str).collect::<Vec<_>>().join(separator)
    }
}

impl fmt::Display for TicketId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    IntoStaticStr,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Inbox,
    Backlog,
    #[value(alias = "in_progress")]
    InProgress,
    Testing,
    Done,
    Dropped,
}

impl State {
    pub fn has_landed(self) -> bool {
        matches!(self, Self::Testing | Self::Done)
    }

    /// Whether tickets that need this one must still wait. A dropped ticket will never land.
    pub fn blocks(self) -> bool {
        !self.has_landed() && self != Self::Dropped
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Type {
    #[default]
    #[value(alias = "change")]
    Task,
    Bug,
    Feature,
    Chore,
    Epic,
}

/// How a ticket came to be Done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DoneBy {
    Proven,
    /// It changed only prose or added tests, and a reviewer confirmed each criterion.
    Reviewed,
    /// Its checks pass on trunk, but git tf did not land it, and never saw them fail.
    Checked,
    Accepted,
    /// Another tool closed it.
    Imported,
}

/// A check that came from an import or a shared tracker. It is text until a person here trusts it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UntrustedCheck {
    pub criterion: String,
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ticket {
    pub id: TicketId,
    pub title: String,
    pub state: State,
    /// 0 is the most urgent, 4 the least.
    pub priority: u8,
    #[serde(rename = "type")]
    pub kind: Type,
    pub parent: Option<TicketId>,
    pub needs: Vec<TicketId>,
    pub labels: Vec<String>,
    pub description: String,
    pub criteria: Vec<Criterion>,
    pub untrusted_checks: Vec<UntrustedCheck>,
    pub done_by: Option<DoneBy>,
    /// Stored to the nanosecond, since it tells two tickets with one id apart. JSON shows whole seconds.
    #[serde(serialize_with = "whole_seconds")]
    pub created_at: Timestamp,
    /// Its row on the board that it was imported from, which orders tickets of one priority.
    #[serde(skip)]
    pub rank: Option<u32>,
}

fn whole_seconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.0}"))
}

impl Ticket {
    /// Changes the state. Evidence counts for one landing only, so a reopened ticket loses it.
    pub fn move_to(&mut self, state: State) {
        self.state = state;
        self.done_by = (state == State::Done).then(|| self.done_by.unwrap_or(DoneBy::Accepted));
        if state != State::Testing {
            self.description = checklist::without(&self.description).into();
        }
        if !state.has_landed() {
            for criterion in &mut self.criteria {
                criterion.status = Standing::Open;
            }
        }
    }

    pub fn is_escalation(&self) -> bool {
        self.labels.iter().any(|label| label == ESCALATION_LABEL)
    }

    /// Its number on the board that it was imported from.
    pub fn alias(&self) -> Option<&str> {
        self.labels.iter().find_map(|label| label.strip_prefix(ALIAS_PREFIX))
    }

    /// The branch that it is meant for, if that is not trunk.
    pub fn base(&self) -> Option<&str> {
        self.labels.iter().find_map(|label| label.strip_prefix(BASE_PREFIX))
    }

    pub fn set_base(&mut self, branch: &str) {
        self.labels.retain(|label| !label.starts_with(BASE_PREFIX));
        self.labels.push(base_label(branch));
    }

    /// Makes checks of the untrusted ones that `is_trusted`, given the criterion and the command.
    pub fn trust(&mut self, mut is_trusted: impl FnMut(&Criterion, &str) -> bool) {
        for UntrustedCheck { criterion: id, command } in &self.untrusted_checks {
            for criterion in &mut self.criteria {
                if criterion.id == *id && criterion.check.is_none() && is_trusted(criterion, command) {
                    criterion.check = Some(command.clone());
                }
            }
        }
        self.drop_moot_checks();
    }

    /// The check that this ticket has for a criterion of the same id and words.
    pub fn check_for(&self, other: &Criterion) -> Option<&str> {
        self.criteria.iter().find(|own| (&own.id, &own.text) == (&other.id, &other.text))?.check.as_deref()
    }

    /// Removes the untrusted checks whose criterion is gone or has a real check, so that none can
    /// attach itself to a later criterion.
    pub fn drop_moot_checks(&mut self) {
        self.untrusted_checks.retain(|untrusted| {
            self.criteria
                .iter()
                .any(|criterion| criterion.id == untrusted.criterion && criterion.check.is_none())
        });
    }

    /// Whether the change from `before` could have closed a cycle. Taking a dependency away cannot.
    pub fn waits_for_more_than(&self, before: &Self) -> bool {
        self.needs.iter().any(|need| !before.needs.contains(need))
            || self.parent.is_some() && self.parent != before.parent
            || self.kind == Type::Epic && before.kind != Type::Epic
    }
}

/// A ticket that has no id yet.
pub struct Draft {
    pub title: String,
    pub description: String,
    pub state: State,
    pub priority: u8,
    pub kind: Type,
    pub parent: Option<TicketId>,
    pub needs: Vec<TicketId>,
    pub labels: Vec<String>,
    pub criteria: Vec<Criterion>,
    /// A ticket that must wait for the new one.
    pub blocks: Option<TicketId>,
}

impl Draft {
    pub fn into_ticket(self, id: TicketId) -> Ticket {
        let Self { title, description, state, priority, kind, parent, needs, labels, criteria, blocks: _ } =
            self;
        Ticket {
            id,
            title,
            state,
            priority,
            kind,
            parent,
            needs,
            labels,
            description,
            criteria,
            untrusted_checks: Vec::new(),
            done_by: None,
            created_at: Timestamp::now(),
            rank: None,
        }
    }
}

pub fn base_label(branch: &str) -> String {
    format!("{BASE_PREFIX}{branch}")
}

/// Refuses a description or a note that is past the limit.
pub fn check_length(what: &str, text: &str) -> Result<()> {
    const LONGEST: usize = 1 << 20;
    if text.len() > LONGEST {
        bail!(Failure::usage(format!(
            "{what} can be {} MiB at most; put more in a file, and name that",
            LONGEST >> 20
        )));
    }
    Ok(())
}

/// A title as it is stored: one line, so that it can head a commit message.
pub fn title(typed: &str) -> Result<String> {
    let title = text::one_line(typed);
    if title.is_empty() || title.chars().count() > LONGEST_TITLE {
        bail!(
            Failure::usage(format!("a title needs between 1 and {LONGEST_TITLE} characters"))
                .hint("longer text goes in the description", ["new", "TITLE", "-d", "TEXT"])
        );
    }
    Ok(title)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub by: Author,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Author {
    Person,
    Agent,
    GitTf,
    /// Someone who wrote it in another tool.
    #[serde(untagged)]
    #[strum(default)]
    Named(String),
}
