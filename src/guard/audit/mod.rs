//! Finding what was done with the hooks off.
//!
//! The hooks log every ref update that they see, and they let no agent move another's ref. So a change
//! that is in the log is a person's, and one that is not cannot be accounted for.

mod finding;
mod snapshot;
mod trunk;
mod watched;

use std::fs;
use std::path::PathBuf;
use std::slice::from_ref;

use anyhow::{Context, Result};

pub use finding::Finding;
pub use snapshot::Scope;
pub(super) use trunk::followed_trunk;

use crate::error::Failure;
use crate::ledger::Ledger;
use crate::ticket::TicketId;
use snapshot::Snapshot;

pub struct Audit<'a>(pub Ledger<'a>);

impl Audit<'_> {
    /// The snapshot and the log of a watch. They are files, so that a watch outlives a killed run.
    fn watch_files(&self, ticket: &TicketId) -> Result<[PathBuf; 2]> {
        let folder = self.0.store.watch_folder()?;
        Ok(["json", "log"].map(|extension| folder.join(format!("{ticket}.{extension}"))))
    }

    /// Begins to watch, before a ticket's code runs.
    pub fn watch(&self, ticket: &TicketId, scope: Scope) -> Result<()> {
        self.follow_trunk()?;
        let [snapshot, log] = self.watch_files(ticket)?;
        fs::write(log, "")?;
        let taken = serde_json::to_vec(&Snapshot::take(&self.0, scope)?)?;
        let draft = snapshot.with_extension("draft");
        fs::write(&draft, taken)?;
        Ok(fs::rename(draft, snapshot)?)
    }

    /// Ends the ticket's watch, if it has one, and returns what changed under it. `scope` can narrow it.
    pub fn end_watch(&self, ticket: &TicketId, scope: Scope) -> Result<Vec<Finding>> {
        let [snapshot, log] = self.watch_files(ticket)?;
        let mut findings = self.follow_trunk()?;
        if snapshot.exists() {
            let before: Snapshot =
                serde_json::from_slice(&fs::read(&snapshot)?).context("cannot read the audit's snapshot")?;
            let found = before.differences(&self.0, scope, &log)?;
            self.keep(&found)?;
            findings.extend(found);
            fs::remove_file(snapshot)?;
        }
        if log.exists() {
            fs::remove_file(log)?;
        }
        Ok(findings)
    }

    /// Keeps and returns what the moves of trunk since the last call show.
    fn follow_trunk(&self) -> Result<Vec<Finding>> {
        self.0.store.atomically(|| {
            let findings = trunk::follow(&self.0)?;
            self.keep(&findings)?;
            Ok(findings)
        })
    }

    fn keep(&self, findings: &[Finding]) -> Result<()> {
        for finding in findings.iter().filter(|finding| finding.can_stand()) {
            self.0.store.keep_finding(finding)?;
        }
        Ok(())
    }

    /// The findings that are neither undone nor accepted. No ticket runs while there are any.
    pub fn standing(&self) -> Result<Vec<Finding>> {
        self.follow_trunk()?;
        let mut standing = Vec::new();
        for finding in self.0.store.findings::<Finding>()? {
            if finding.stands(&self.0)? {
                standing.push(finding);
            } else {
                self.0.store.drop_finding(&finding)?;
            }
        }
        Ok(standing)
    }

    /// Drops the standing findings, for a person who vouches for them, and returns them.
    pub fn accept(&self) -> Result<Vec<Finding>> {
        let standing = self.standing()?;
        for finding in &standing {
            if let Finding::Trunk { from, to, .. } = finding {
                self.0.excuse(&self.0.unverified(from_ref(to), from_ref(from))?)?;
            }
            self.0.store.drop_finding(finding)?;
        }
        Ok(standing)
    }

    /// The findings, each with the command that undoes it.
    pub fn report(&self, mut failure: Failure, findings: &[Finding]) -> Result<Failure> {
        for finding in findings {
            failure.details.push(finding.to_string());
            failure.hints.extend(finding.undo(&self.0)?);
        }
        if findings.iter().any(Finding::can_stand) {
            failure = failure.hint("if it was your own doing", ["hooks", "audit", "--accept"]);
        }
        Ok(failure)
    }
}
