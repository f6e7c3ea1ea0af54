//! Which ticket holds which branch and worktree now.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::ticket::TicketId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub branch: String,
    pub worktree: PathBuf,
    /// Another tool made it, so it is never removed.
    pub adopted: bool,
}

impl Store {
    pub fn set_workspace(&self, ticket: &TicketId, workspace: &Workspace) -> Result<()> {
        let worktree = workspace.worktree.to_str().context("the worktree's path is not UTF-8")?;
        self.db.execute(
            "INSERT INTO workspaces (ticket, branch, worktree, adopted) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (ticket) DO UPDATE SET worktree = ?3, adopted = ?4",
            (ticket.as_str(), &workspace.branch, worktree, workspace.adopted),
        )?;
        Ok(())
    }

    /// Notes the branch that a ticket with a workspace lands on.
    pub fn set_base(&self, ticket: &TicketId, branch: &str) -> Result<()> {
        self.db.execute("UPDATE workspaces SET base = ? WHERE ticket = ?", [branch, ticket.as_str()])?;
        Ok(())
    }

    /// Each ticket in progress that has a branch on record to land on, with that branch.
    pub fn bases(&self) -> Result<Vec<(TicketId, String)>> {
        let mut query =
            self.db.prepare_cached("SELECT ticket, base FROM workspaces WHERE base IS NOT NULL")?;
        let rows = query.query_map([], |row| Ok((TicketId::new(row.get::<_, String>(0)?), row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn remove_workspace(&self, ticket: &TicketId) -> Result<()> {
        self.db.execute("DELETE FROM workspaces WHERE ticket = ?", [ticket.as_str()])?;
        Ok(())
    }

    pub fn has_workspace(&self, ticket: &TicketId) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM workspaces WHERE ticket = ?")?.exists([ticket.as_str()])?)
    }

    /// In the order of pickup.
    pub fn workspaces(&self) -> Result<Vec<(TicketId, Workspace)>> {
        let mut statement = self
            .db
            .prepare_cached("SELECT ticket, branch, worktree, adopted FROM workspaces ORDER BY position")?;
        let rows = statement.query_and_then([], |row| {
            let worktree = row.get::<_, String>(2)?.into();
            let workspace = Workspace { branch: row.get(1)?, worktree, adopted: row.get(3)? };
            Ok((TicketId::new(row.get::<_, String>(0)?), workspace))
        })?;
        rows.collect()
    }
}
