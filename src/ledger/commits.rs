//! A ticket's commits: the first-parent commits that its branch was the first to hold, and that
//! trunk did not have at the time.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::{Ledger, landed_ref};
use crate::repo::Oid;
use crate::ticket::TicketId;

impl Ledger<'_> {
    /// Where the ticket's branch was when it was last looked at.
    pub fn seen_tip(&self, ticket: &TicketId) -> Result<Option<Oid>> {
        let mut query = self.store.db().prepare_cached("SELECT seen_tip FROM workspaces WHERE ticket = ?")?;
        let tip: Option<Option<String>> = query.query_row([ticket.as_str()], |row| row.get(0)).optional()?;
        tip.flatten().map(|hex| hex.parse()).transpose()
    }

    /// Records what the ticket's branch holds now that it is at `tip`.
    pub fn observe(&self, ticket: &TicketId, tip: &Oid) -> Result<()> {
        let seen = self.seen_tip(ticket)?;
        if seen.as_ref() == Some(tip) {
            return Ok(());
        }
        let hidden: Vec<_> = self.repo.tip(self.trunk)?.into_iter().chain(seen).collect();
        let commits = self.repo.rev_list(std::slice::from_ref(tip), &hidden).arg("--first-parent").oids()?;
        self.store.atomically(|| {
            // A commit passes to this ticket only from one that has let go of its branch.
            let mut insert = self.store.db().prepare_cached(
                "INSERT INTO ticket_commits VALUES (?1, ?2) ON CONFLICT (oid) DO UPDATE SET ticket = ?2
                 WHERE ticket NOT IN (SELECT ticket FROM workspaces)",
            )?;
            for commit in &commits {
                insert.execute([commit.as_str(), ticket.as_str()])?;
            }
            self.store.db().execute(
                "UPDATE workspaces SET seen_tip = ? WHERE ticket = ?",
                [tip.as_str(), ticket.as_str()],
            )?;
            Ok(())
        })
    }

    /// Catches up with every ticket's branch, in the order of pickup.
    pub fn observe_all(&self) -> Result<()> {
        for (ticket, workspace) in self.store.workspaces()? {
            if let Some(tip) = self.repo.tip(&workspace.branch)? {
                self.observe(&ticket, &tip)?;
            }
        }
        Ok(())
    }

    pub fn owner(&self, commit: &Oid) -> Result<Option<TicketId>> {
        let mut query = self.store.db().prepare_cached("SELECT ticket FROM ticket_commits WHERE oid = ?")?;
        Ok(query.query_row([commit.as_str()], |row| row.get::<_, String>(0)).optional()?.map(TicketId::new))
    }

    /// The commits of `tip` that neither trunk, the branch's `base` nor the ticket's landing has.
    pub fn unlanded(&self, ticket: &TicketId, tip: &Oid, base: &Oid) -> Result<Vec<Oid>> {
        let landed =
            [self.repo.tip(self.trunk)?, self.repo.resolve(&landed_ref(ticket))?, Some(base.clone())];
        self.repo
            .rev_list(std::slice::from_ref(tip), &landed.into_iter().flatten().collect::<Vec<_>>())
            .oids()
    }

    /// Another ticket, still in progress, that owns one of `commits`.
    pub fn other_owner(&self, ticket: &TicketId, commits: &[Oid]) -> Result<Option<TicketId>> {
        let in_progress = self.store.workspaces()?;
        for commit in commits {
            if let Some(owner) = self.owner(commit)?
                && owner != *ticket
                && in_progress.iter().any(|(id, _)| *id == owner)
            {
                return Ok(Some(owner));
            }
        }
        Ok(None)
    }
}
