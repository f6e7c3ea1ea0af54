//! How capable a model a ticket needs.

use super::Spec;
use crate::ticket::{Criterion, Ticket, Type};

/// In bytes of title and description.
const BRIEF: usize = 600;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[schemars(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Tier {
    Rote,
    Contained,
    Complex,
}

impl Tier {
    /// What the spec says, else a guess from the ticket's size that errs upwards.
    pub fn of(ticket: &Ticket, criteria: &[Criterion], spec: &Spec) -> Self {
        let is_small = ticket.title.len() + ticket.description.len() <= BRIEF && spec.decisions.is_empty();
        let is_checked = criteria.iter().all(|criterion| criterion.check.is_some());
        spec.tier.unwrap_or(match (ticket.kind, criteria.len()) {
            (Type::Chore, 1) if is_small && is_checked => Self::Rote,
            (Type::Chore | Type::Task | Type::Bug, 1..=3) if is_small => Self::Contained,
            _ => Self::Complex,
        })
    }

    /// For drafting the spec of a ticket.
    pub fn for_drafting(ticket: &Ticket) -> Self {
        let is_small = ticket.title.len() + ticket.description.len() <= BRIEF;
        if is_small && !matches!(ticket.kind, Type::Feature | Type::Epic) {
            Self::Contained
        } else {
            Self::Complex
        }
    }

    pub fn raised(self, steps: usize) -> Self {
        [Self::Rote, Self::Contained].get(self as usize + steps).copied().unwrap_or(Self::Complex)
    }
}
