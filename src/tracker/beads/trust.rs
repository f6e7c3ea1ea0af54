//! Which checks from beads may run here.
//!
//! Anyone who can reach the server can put a check on a ticket. Only this clone's store says
//! which of them a person here has written or said yes to.

use anyhow::Result;

use super::Beads;
use crate::ticket::Ticket;

impl Beads {
    /// Makes real checks of the ticket's untrusted ones that the store knows.
    pub(super) fn apply_trust(&self, ticket: &mut Ticket) -> Result<()> {
        let mut trusted = Vec::new();
        for check in &ticket.untrusted_checks {
            if let Some(criterion) = ticket.criteria.iter().find(|criterion| criterion.id == check.criterion)
                && self.store.is_trusted_check(&ticket.id, criterion, &check.command)?
            {
                trusted.push(check.clone());
            }
        }
        ticket.trust(|criterion, command| {
            trusted.iter().any(|check| check.criterion == criterion.id && check.command == command)
        });
        Ok(())
    }

    /// For tickets that this process has written: a check in them was trusted before, or typed here.
    pub(super) fn trust_checks_of<'a>(&self, tickets: impl IntoIterator<Item = &'a Ticket>) -> Result<()> {
        for ticket in tickets {
            for criterion in &ticket.criteria {
                if let Some(command) = &criterion.check {
                    self.store.trust_check(&ticket.id, criterion, command)?;
                }
            }
        }
        Ok(())
    }
}
