//! Findings that a person has agreed to publish. They are kept in the store, where no branch can add one.

use std::collections::HashSet;

use anyhow::{Result, bail};
use serde::Serialize;

use super::finding::{Finding, FindingId, ID_DIGITS};
use super::gap::{self, Gap};
use super::remote::Remote;
use super::{Publisher, side};
use crate::error::Failure;
use crate::store::{ScanFinding, Store};
use crate::ticket::TicketId;

#[derive(Serialize)]
pub struct Allowed {
    pub id: FindingId,
    pub summary: String,
}

impl From<ScanFinding> for Allowed {
    fn from(stored: ScanFinding) -> Self {
        Self { id: FindingId::stored(stored.id), summary: stored.summary }
    }
}

/// Takes back every yes to publishing the ticket's branch, and gives them.
pub fn revoke_consent(store: &Store, ticket: &TicketId) -> Result<Vec<Allowed>> {
    Ok(store.revoke_scan_findings(&side::id_prefix(ticket))?.into_iter().map(Allowed::from).collect())
}

impl Publisher<'_> {
    /// Drops the findings that are allowed, and says how many. The rest are stored, so that `allow` knows their ids.
    pub(super) fn drop_allowed(&self, findings: &mut Vec<Finding>) -> Result<usize> {
        let allowed =
            self.allowed_among(findings.iter().map(|finding| (&finding.id, finding.summary())).collect())?;
        let before = findings.len();
        findings.retain(|finding| !allowed.contains(&finding.id));
        Ok(before - findings.len())
    }

    /// The same for files that could not be read.
    pub(super) fn drop_allowed_gaps(&self, gaps: &mut Vec<Gap>) -> Result<usize> {
        let files = gap::unread_files(gaps);
        let allowed = self.allowed_among(files.iter().map(|file| (&file.id, file.summary())).collect())?;
        let before = gaps.len();
        gaps.retain(|gap| !matches!(gap, Gap::Unread(file) if allowed.contains(&file.id)));
        Ok(before - gaps.len())
    }

    /// Stores each reported id with its summary, and gives the ids that are allowed.
    fn allowed_among(&self, reported: Vec<(&FindingId, String)>) -> Result<HashSet<FindingId>> {
        if reported.is_empty() {
            return Ok(HashSet::new());
        }
        let Some(store) = self.store_if_any()? else { return Ok(HashSet::new()) };
        store.atomically(|| {
            for (id, summary) in &reported {
                store.add_scan_finding(id.as_str(), summary)?;
            }
            Ok(())
        })?;
        Ok(self.allowed()?.into_iter().map(|allowed| allowed.id).collect())
    }

    pub(super) fn allowed(&self) -> Result<Vec<Allowed>> {
        let Some(store) = self.store_if_any()? else { return Ok(Vec::new()) };
        Ok(store.allowed_scan_findings()?.into_iter().map(Allowed::from).collect())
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
            self.store()?.add_scan_finding(finding.id.as_str(), &finding.summary())?;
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
        let Some(finding) = self.store()?.allow_scan_finding(id, is_allowed)? else {
            // What was typed may be the secret itself.
            let shown = if id.len() <= ID_DIGITS { format!("'{id}'") } else { "that".into() };
            bail!(
                Failure::error(format!(
                    "{shown} is neither the id of a reported finding nor the full id of a ticket with a branch"
                ))
                .hint("to list the findings with their ids", ["publish", "check"])
            );
        };
        Ok(finding.into())
    }
}
