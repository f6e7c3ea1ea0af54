//! What a ticket is. Nothing here does I/O.

mod criterion;
mod graph;

use std::fmt;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

pub use criterion::{Criterion, CriterionDraft, Standing};
pub use graph::{Graph, Node};

use crate::error::Failure;
use crate::text;

const LONGEST_TITLE: usize = 500;
/// Marks a ticket that reports why another could not land.
pub const ESCALATION_LABEL: &str = "escalation";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TicketId(String);

impl TicketId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DoneBy {
    Proven,
    Accepted,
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
    pub done_by: Option<DoneBy>,
    pub created_at: Timestamp,
}

impl Ticket {
    /// Evidence counts for one landing only, so a reopened ticket loses it.
    pub fn move_to(&mut self, state: State) {
        self.state = state;
        self.done_by = (state == State::Done).then(|| self.done_by.unwrap_or(DoneBy::Accepted));
        if !state.has_landed() {
            self.criteria.iter_mut().for_each(|criterion| criterion.status = Standing::Open);
        }
    }

    pub fn is_escalation(&self) -> bool {
        self.labels.iter().any(|label| label == ESCALATION_LABEL)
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

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub at: Timestamp,
    pub by: Author,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Author {
    Person,
    Agent,
    GitTf,
}
