//! Where a ticket's code runs.

use anyhow::Result;

use crate::guard::audit::{Audit, Finding, Scope};
use crate::guard::hooks;
use crate::ledger::Ledger;
use crate::process::Actor;
use crate::repo::{Repo, Settings};
use crate::report::Reporter;
use crate::store::Store;
use crate::ticket::TicketId;

/// The repository in which commands run, with the settings that were read before any agent started.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub reporter: &'a dyn Reporter,
}

impl<'a> Host<'a> {
    pub fn ledger(&self) -> Ledger<'a> {
        Ledger { repo: self.repo, store: self.store, trunk: &self.settings.trunk }
    }

    pub fn audit(&self) -> Audit<'a> {
        Audit(self.ledger())
    }

    /// Whether this process was started by an agent.
    pub fn is_agents(&self) -> bool {
        !Actor::in_repository(&self.repo.common_dir).is_person()
    }

    /// Ends the audit's watch on a ticket. After a finding no remembered pass is trusted: the command
    /// that caused it must run again, or undoing its change would be enough for it to land.
    pub fn end_watch(&self, ticket: &TicketId, scope: Scope) -> Result<Vec<Finding>> {
        let findings = self.audit().end_watch(ticket, scope)?;
        if !findings.is_empty() {
            self.store.forget_passes()?;
        }
        Ok(findings)
    }

    /// Puts the guard's hooks back if something has displaced them.
    pub fn repair_hooks(&self) -> Result<()> {
        for note in hooks::install(self.repo, self.store, self.reporter)? {
            self.reporter.done(note);
        }
        Ok(())
    }
}
