//! Findings that a person has agreed to publish. They are kept in the store, where no branch can add one.

use anyhow::{Result, bail};
use rusqlite::OptionalExtension;
use serde::Serialize;

use super::finding::{Finding, FindingId, ID_DIGITS};
use super::remote::Remote;
use super::{Publisher, side};
use crate::error::Failure;
use crate::store::Store;
use crate::ticket::TicketId;

#[derive(Serialize)]
pub struct Allowed {
    pub id: FindingId,
    pub summary: String,
}

impl Allowed {
    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self { id: FindingId::stored(row.get(0)?), summary: row.get(1)? })
    }
}

/// Takes back every yes to publishing the ticket's branch, and gives them.
pub fn revoke_consent(store: &Store, ticket: &TicketId) -> Result<Vec<Allowed>> {
    let update =
        "UPDATE scan_findings SET allowed = 0 WHERE allowed AND instr(id, ?) = 1 RETURNING id, summary";
    let mut update = store.db().prepare(update)?;
    Ok(update.query_map([side::id_prefix(ticket)], Allowed::from_row)?.collect::<Result<_, _>>()?)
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
        Ok(query.query_map([], Allowed::from_row)?.collect::<Result<_, _>>()?)
    }

    /// Allows all of `typed` or none, or takes that back. Each is a finding's id, or a ticket that has a branch.
    pub fn set_allowed(&self, typed: &[String], is_allowed: bool) -> Result<Vec<Allowed>> {
        self.must_be_person("decide what may be published")?;
        let store = self.store()?;
        let tickets = store.workspaces()?;
        let set = |typed: &String| match tickets
            .iter()
            .find(|(id, _)| id.as_str().eq_ignore_ascii_case(typed))
        {
            Some((ticket, _)) if is_allowed => self.agree_to_publish(ticket, &Remote::required(self.repo)?),
            Some((ticket, _)) => revoke_consent(store, ticket),
            None => Ok(vec![self.mark(&typed.trim().to_lowercase(), is_allowed)?]),
        };
        let each = store.atomically(|| typed.iter().map(set).collect::<Result<Vec<_>>>())?;
        Ok(each.into_iter().flatten().collect())
    }

    /// Lets the ticket's unlanded commits, later ones too, be pushed to `remote`. What they hold is still scanned.
    pub(super) fn agree_to_publish(&self, ticket: &TicketId, remote: &Remote) -> Result<Vec<Allowed>> {
        let agree = |url: &String| {
            let finding = side::of_ticket(ticket, url);
            self.note(&finding)?;
            self.mark(finding.id.as_str(), true)
        };
        remote.push_urls.iter().map(agree).collect()
    }

    pub(super) fn has_consent(&self, ticket: &TicketId, remote: &Remote) -> Result<bool> {
        let allowed = self.allowed()?;
        let is_allowed = |id: FindingId| allowed.iter().any(|allowed| allowed.id == id);
        Ok(remote.push_urls.iter().all(|url| is_allowed(side::of_ticket(ticket, url).id)))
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
