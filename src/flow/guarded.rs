//! Keeping the guard up while a ticket runs, and stopping at what the audit finds.

use anyhow::{Result, bail};

use super::event::Event;
use super::run::{Run, Work};
use crate::error::Failure;
use crate::guard::audit::{Audit, Finding, Scope};
use crate::guard::hooks;

impl Work<'_> {
    fn audit(&self) -> Audit<'_> {
        Audit(self.project.ledger(&self.settings))
    }

    pub fn repair_hooks(&self) -> Result<()> {
        hooks::install(self.repo, &self.project.store, self.reporter)?
            .iter()
            .for_each(|note| self.reporter.done(note));
        Ok(())
    }

    /// Records what the ticket's branch holds, should a commit have been made with the hooks off.
    pub fn observe_branch(&self) -> Result<()> {
        let ledger = self.project.ledger(&self.settings);
        let own = ledger.record_all(None)?.into_iter().find(|(id, _)| *id == self.id);
        own.map_or(Ok(()), |(id, tip)| ledger.observe(&id, &tip))
    }

    pub fn refuse_standing_findings(&self) -> Result<()> {
        let findings = self.audit().standing()?;
        if !findings.is_empty() {
            let message = format!("{} cannot go on while the audit has findings", self.id);
            bail!(self.audit().report(Failure::refused(message).general(), &findings)?);
        }
        Ok(())
    }
}

impl Run<'_> {
    /// Ends the watch of a run that was killed. The user has been at their checkout since.
    pub fn end_stale_watch(&self) -> Result<()> {
        let findings = self.audit().end_watch(&self.id, Scope::Repository)?;
        for finding in findings.iter().filter(|finding| !finding.can_stand()) {
            self.reporter.warn(format!("since {} was last run, {finding}", self.id));
        }
        Ok(())
    }

    pub fn begin_watch(&self, scope: Scope) -> Result<()> {
        self.repair_hooks()?;
        self.audit().watch(&self.id, scope)
    }

    /// `during` names what ran under the watch.
    pub fn end_watch(&mut self, scope: Scope, during: &str) -> Result<()> {
        let findings = self.audit().end_watch(&self.id, scope)?;
        if findings.is_empty() {
            return Ok(());
        }
        self.record(Event::Audited { findings: findings.iter().map(Finding::to_string).collect() })?;
        self.repair_hooks()?;
        let message =
            format!("{} is stopped: git tf cannot account for what changed during {during}", self.id);
        let failure = self.audit().report(Failure::refused(message), &findings)?;
        bail!(failure.with(self.hint("then carry on with", "flow")))
    }
}
