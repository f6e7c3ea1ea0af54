//! Why a change of refs is refused, and how that is worded.

use std::path::PathBuf;

use crate::error::Failure;
use crate::text;
use crate::ticket::TicketId;

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Agent {
        ticket: TicketId,
        overstep: Overstep,
    },
    /// Trunk would get commits that were not verified.
    Unverified {
        commits: usize,
        tickets: Vec<TicketId>,
        /// Those of `tickets` that have no branch any more.
        released: Vec<TicketId>,
    },
    /// Trunk would be deleted while a ticket has work to land on it.
    TrunkIsNeeded {
        ticket: TicketId,
    },
    /// A ticket's branch would be deleted with its work.
    Unlanded {
        ticket: TicketId,
        branch: String,
        commits: usize,
    },
}

/// What an agent does beyond its own branch and worktree.
#[derive(Debug, PartialEq)]
pub enum Overstep {
    Stash,
    Change(String),
    Delete(String),
    WorkIn(PathBuf),
}

impl Refusal {
    pub fn tickets(&self) -> Vec<TicketId> {
        match self {
            Self::Unverified { tickets, .. } => tickets.clone(),
            Self::Agent { ticket, .. } | Self::TrunkIsNeeded { ticket } | Self::Unlanded { ticket, .. } => {
                vec![ticket.clone()]
            }
        }
    }

    pub fn failure(&self, trunk: &str) -> Failure {
        match self {
            Self::Agent { ticket, overstep } => {
                let action = match overstep {
                    Overstep::Stash => "use the stash, which all worktrees share".to_owned(),
                    Overstep::Change(name) => format!("change {name}"),
                    Overstep::Delete(name) => format!("delete or rename {name}"),
                    Overstep::WorkIn(dir) => format!("work in {}", dir.display()),
                };
                Failure::refused(format!(
                    "the agent of {ticket} may not {action}; git tf lands what it commits on its own branch"
                ))
                .hint("to check the work", ["verify", ticket.as_str()])
            }
            Self::Unverified { commits, tickets, released } => {
                let commits = text::count(*commits, "unverified commit");
                let owners = TicketId::join(tickets, " and ");
                let mut failure = Failure::refused(format!("{trunk} would get {commits} of {owners}"));
                for ticket in tickets {
                    failure = if released.contains(ticket) {
                        failure.hint(
                            "to land that work, merge it in the worktree of",
                            ["pickup", ticket.as_str()],
                        )
                    } else {
                        failure.hint("to verify and land that work", ["finish", ticket.as_str()])
                    };
                }
                failure
            }
            Self::TrunkIsNeeded { ticket } => Failure::refused(format!(
                "{trunk} cannot be deleted or renamed while {ticket} has work to land on it"
            ))
            .hint("to archive that work", ["abandon", ticket.as_str()])
            .hint("to land it", ["finish", ticket.as_str()]),
            Self::Unlanded { ticket, branch, commits } => {
                let commits = text::count(*commits, "unlanded commit");
                Failure::refused(format!("{branch} holds {commits} of {ticket}, so it stays"))
                    .hint("to archive that work and remove the branch", ["abandon", ticket.as_str()])
                    .hint("to verify and land it", ["finish", ticket.as_str()])
            }
        }
    }
}
