//! Which ticket each commit belongs to, and how far each ticket's branch has been looked at.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::Store;
use crate::repo::Oid;
use crate::ticket::TicketId;

/// A ticket's branch, and where it was when it was last looked at.
pub struct SeenBranch {
    pub ticket: TicketId,
    pub branch: String,
    pub tip: Option<Oid>,
}

impl Store {
    pub fn seen_tip(&self, ticket: &TicketId) -> Result<Option<Oid>> {
        let mut query = self.db.prepare_cached("SELECT seen_tip FROM workspaces WHERE ticket = ?")?;
        let tip: Option<Option<String>> = query.query_row([ticket.as_str()], |row| row.get(0)).optional()?;
        tip.flatten().map(|hex| hex.parse()).transpose()
    }

    /// In the order of pickup.
    pub fn seen_branches(&self) -> Result<Vec<SeenBranch>> {
        let mut query =
            self.db.prepare("SELECT ticket, branch, seen_tip FROM workspaces ORDER BY position")?;
        let mut branches = Vec::new();
        for row in query.query_map([], |row| row.try_into())? {
            let (ticket, branch, tip): (String, String, Option<String>) = row?;
            let tip = tip.map(|hex| hex.parse()).transpose()?;
            branches.push(SeenBranch { ticket: TicketId::new(ticket), branch, tip });
        }
        Ok(branches)
    }

    /// Gives the ticket `commits`, which its branch has gained up to `tip`. A commit passes to it only from
    /// a ticket that has let go of its branch.
    pub fn add_ticket_commits(&self, ticket: &TicketId, commits: &[Oid], tip: &Oid) -> Result<()> {
        self.atomically(|| {
            let mut insert = self.db.prepare_cached(
                "INSERT INTO ticket_commits (oid, ticket) VALUES (?1, ?2) ON CONFLICT (oid) DO UPDATE SET ticket = ?2
                 WHERE ticket NOT IN (SELECT ticket FROM workspaces)",
            )?;
            for commit in commits {
                insert.execute([commit.as_str(), ticket.as_str()])?;
            }
            self.db.execute("UPDATE workspaces SET seen_tip = ? WHERE ticket = ?", [tip.as_str(), ticket.as_str()])?;
            Ok(())
        })
    }

    pub fn mark_commits_brought(&self, ticket: &TicketId) -> Result<()> {
        self.db.execute("UPDATE ticket_commits SET brought = 1 WHERE ticket = ?", [ticket.as_str()])?;
        Ok(())
    }

    pub fn remove_brought_commits(&self, ticket: &TicketId) -> Result<()> {
        self.db.execute(
            "DELETE FROM ticket_commits WHERE ticket = ? AND brought AND NOT landed",
            [ticket.as_str()],
        )?;
        Ok(())
    }

    /// The ticket of a commit that has not landed, and whether a person has excused the commit.
    pub fn unlanded_commit(&self, commit: &Oid) -> Result<Option<(TicketId, bool)>> {
        let mut query = self
            .db
            .prepare_cached("SELECT ticket, excused FROM ticket_commits WHERE oid = ? AND NOT landed")?;
        let row: Option<(String, bool)> =
            query.query_row([commit.as_str()], |row| row.try_into()).optional()?;
        Ok(row.map(|(ticket, is_excused)| (TicketId::new(ticket), is_excused)))
    }

    pub fn commit_owner(&self, commit: &Oid) -> Result<Option<TicketId>> {
        let mut query = self.db.prepare_cached("SELECT ticket FROM ticket_commits WHERE oid = ?")?;
        Ok(query.query_row([commit.as_str()], |row| row.get::<_, String>(0)).optional()?.map(TicketId::new))
    }

    pub fn mark_commits_excused<'o>(&self, commits: impl Iterator<Item = &'o Oid>) -> Result<()> {
        self.update_commits("UPDATE ticket_commits SET excused = 1 WHERE oid = ?", commits)
    }

    pub fn mark_commits_landed(&self, commits: &[Oid]) -> Result<()> {
        self.update_commits("UPDATE ticket_commits SET landed = 1 WHERE oid = ?", commits.iter())
    }

    fn update_commits<'o>(&self, update: &str, commits: impl Iterator<Item = &'o Oid>) -> Result<()> {
        self.atomically(|| {
            let mut update = self.db.prepare_cached(update)?;
            for commit in commits {
                update.execute([commit.as_str()])?;
            }
            Ok(())
        })
    }

    pub fn has_attestation(&self, merge: &Oid) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM attestations WHERE oid = ?")?.exists([merge.as_str()])?)
    }

    /// The branch that an attested merge landed on. None if version 0.1.0 attested it.
    pub fn attested_base(&self, merge: &Oid) -> Result<Option<String>> {
        let mut query =
            self.db.prepare_cached("SELECT attestation ->> 'base' FROM attestations WHERE oid = ?")?;
        Ok(query.query_row([merge.as_str()], |row| row.get(0))?)
    }

    /// The ids of up to `count` attested merges, with their tickets, newest first.
    pub fn newest_attested(&self, count: u32) -> Result<Vec<(String, TicketId)>> {
        let mut query =
            self.db.prepare("SELECT oid, ticket FROM attestations ORDER BY rowid DESC LIMIT ?")?;
        let rows =
            query.query_map([count], |row| Ok((row.get(0)?, TicketId::new(row.get::<_, String>(1)?))))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_attestation(&self, merge: &Oid, ticket: &TicketId, json: &str) -> Result<()> {
        let row = [merge.as_str(), ticket.as_str(), json];
        self.db.execute("INSERT OR REPLACE INTO attestations VALUES (?, ?, ?)", row)?;
        Ok(())
    }
}
