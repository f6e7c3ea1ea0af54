//! Findings that a person has agreed to publish. They are kept in the store, where no branch can add one.

use anyhow::{Result, bail};
use rusqlite::OptionalExtension;
use serde::Serialize;

use super::finding::{Finding, FindingId, ID_DIGITS};
use super::{Publisher, side};
use crate::error::Failure;
use crate::ticket::TicketId;

#[derive(Serialize)]
pub struct Allowed {
    pub id: FindingId,
    pub summary: String,
}

impl Publisher<'_> {
    /// Drops those that are allowed, and says how many. The rest are noted, so that `allow` knows their ids.
    pub(super) fn sift(&self, findings: &mut Vec<Finding>) -> Result<usize> {
        if findings.is_empty() {
            return Ok(0);
        }
        let Some(store) = self.store_if_any()? else { return Ok(0) };
        let allowed: std::collections::HashSet<_> =
            self.allowed()?.into_iter().map(|allowed| allowed.id).collect();
        let before = findings.len();
        findings.retain(|finding| !allowed.contains(&finding.id));
        store.atomically(|| findings.iter().try_for_each(|finding| self.note(finding)))?;
        Ok(before - findings.len())
    }

    fn note(&self, finding: &Finding) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO scan_findings (id, summary) VALUES (?, ?)";
        self.store()?.db().prepare_cached(insert)?.execute([finding.id.as_str(), &finding.summary()])?;
        Ok(())
    }

    pub(super) fn allowed(&self) -> Result<Vec<Allowed>> {
        let Some(store) = self.store_if_any()? else { return Ok(Vec::new()) };
        let mut query =
            store.db().prepare("SELECT id, summary FROM scan_findings WHERE allowed ORDER BY summary")?;
        let rows = query
            .query_map([], |row| Ok(Allowed { id: FindingId::stored(row.get(0)?), summary: row.get(1)? }))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Allows all of `typed` or none, or takes that back. Each is a finding's id, or a ticket that has a branch.
    pub fn set_allowed(&self, typed: &[String], is_allowed: bool) -> Result<Vec<Allowed>> {
        self.must_be_person("decide what may be published")?;
        let store = self.store()?;
        let tickets = store.workspaces()?;
        let set =
            |typed: &String| match tickets.iter().find(|(id, _)| id.as_str().eq_ignore_ascii_case(typed)) {
                Some((ticket, _)) if is_allowed => self.agree_to_publish(ticket),
                Some((ticket, _)) => self.mark(side::of_ticket(ticket).id.as_str(), false),
                None => self.mark(&typed.trim().to_lowercase(), is_allowed),
            };
        store.atomically(|| typed.iter().map(set).collect())
    }

    /// Lets the ticket's unlanded commits, later ones too, be pushed. What they hold is still scanned.
    fn agree_to_publish(&self, ticket: &TicketId) -> Result<Allowed> {
        let finding = side::of_ticket(ticket);
        self.note(&finding)?;
        self.mark(finding.id.as_str(), true)
    }

    fn mark(&self, id: &str, is_allowed: bool) -> Result<Allowed> {
        let update = "UPDATE scan_findings SET allowed = ? WHERE id = ? RETURNING summary";
        let Some(summary) =
            self.store()?.db().query_row(update, (is_allowed, id), |row| row.get(0)).optional()?
        else {
            // What was typed may be the secret itself.
            let shown = if id.len() <= ID_DIGITS { format!("'{id}'") } else { "that".into() };
            bail!(
                Failure::error(format!(
                    "{shown} is neither the id of a reported finding nor the full id of a ticket with a branch"
                ))
                .hint("to list the findings with their ids", ["publish", "check"])
            );
        };
        Ok(Allowed { id: FindingId::stored(id.into()), summary })
    }
}
