//! What a command asks of the pipeline. The driver hands each step the part that it needs.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use jiff::Timestamp;

use crate::agent::Tuning;
use crate::error::Failure;
use crate::project::{Invocation, TicketView};
use crate::repo::{Oid, Settings};
use crate::runs::Budget;
use crate::specs::Decisions;
use crate::ticket::Ticket;
use crate::workspace::Placement;
use crate::workspace::placement::Place;

#[derive(Clone)]
pub struct Options {
    /// Read once, before any agent starts.
    pub settings: Settings,
    pub invocation: Invocation,
    pub placement: Placement,
    pub decisions: Decisions,
    pub verifying: Verifying,
    pub agents: Agents,
}

/// What every agent call of a command shares.
#[derive(Clone)]
pub struct Agents {
    pub tuning: Tuning,
    pub budget: Arc<Budget>,
    pub extension: &'static dyn Extension,
    /// Which branch was found unfit during this command and why, so that its other tickets do not test it again.
    pub trunk_refusal: Arc<OnceLock<(String, Failure)>>,
}

#[derive(Clone, Copy, Default)]
pub struct Verifying {
    pub submitter: Submitter,
    /// Run the recipe and the checks even if this tree has a result.
    pub rerun: bool,
    /// The ticket is meant to make a red trunk green, so any failure is its own to mend.
    pub repair: bool,
}

/// Who puts the work forward, which need not be who wrote it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Submitter {
    #[default]
    Agent,
    Person,
}

/// The points at which code outside the core takes part.
pub trait Extension: Sync {
    /// The branch on which another tool began the ticket, if it is to go on there.
    fn begun_elsewhere(&self, view: &TicketView, ticket: &Ticket, trunk: &Oid) -> Result<Option<Place>>;

    /// The work of an implementer's call has had its verdict.
    fn call_judged(&self, view: &TicketView);

    fn usage_limit_met(&self, resets_at: Option<Timestamp>);

    fn usage_limit_ended(&self);
}
