//! What the sandbox is asked to run.

use std::path::Path;

use crate::exec::task::Role;
use crate::ticket::TicketId;

/// One command of a ticket.
pub struct Job<'a> {
    pub ticket: &'a TicketId,
    /// The top of a checkout.
    pub dir: &'a Path,
    pub kind: Kind<'a>,
    /// A folder for a test runner's reports.
    pub reports: Option<&'a Path>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'a> {
    Agent {
        name: &'a str,
        role: &'a str,
    },
    Task(Role),
    /// A git command of git tf's own, which may run the project's hooks and filters.
    Git,
}

impl<'a> Kind<'a> {
    /// The value of `GIT_TF_ROLE`.
    pub fn role(self) -> &'a str {
        match self {
            Self::Agent { role, .. } => role,
            Self::Task(role) => role.into(),
            Self::Git => "implement",
        }
    }
}
