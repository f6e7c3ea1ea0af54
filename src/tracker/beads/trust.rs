//! Anyone who can reach the server can put a check on a ticket. Only this clone's store says
//! which of them a person here has written or said yes to.

use anyhow::Result;

use super::Beads;
use crate::ticket::{Criterion, Ticket, TicketId};

impl Beads {
    /// The words count too: the same command under other words would prove something else.
    fn is_trusted(&self, id: &TicketId, criterion: &Criterion, command: &str) -> Result<bool> {
        let query = "SELECT 1 FROM trusted_checks WHERE ticket = ? AND criterion = ? AND command = ?";
        Ok(self.store.db().prepare_cached(query)?.exists((id.as_str(), &criterion.text, command))?)
    }

    pub(super) fn apply_trust(&self, ticket: &mut Ticket) -> Result<()> {
        let (id, mut trouble) = (ticket.id.clone(), Ok(()));
        ticket.trust(|criterion, command| {
            self.is_trusted(&id, criterion, command).unwrap_or_else(|error| {
                trouble = Err(error);
                false
            })
        });
        trouble
    }

    /// For tickets that this process has written: a check in them was trusted before, or typed here.
    pub(super) fn trust_checks_of<'a>(&self, tickets: impl IntoIterator<Item = &'a Ticket>) -> Result<()> {
        for Ticket { id, criteria, .. } in tickets {
            for criterion in criteria {
                if let Some(command) = &criterion.check
                    && !self.is_trusted(id, criterion, command)?
                {
                    let row = (id.as_str(), &criterion.text, command);
                    self.store.db().execute("INSERT OR IGNORE INTO trusted_checks VALUES (?, ?, ?)", row)?;
                }
            }
        }
        Ok(())
    }
}
