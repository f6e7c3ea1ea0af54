//! `verify`: the answer that `finish` would give, with nothing landed.

use anyhow::{Result, bail};

use crate::agent::Verdict;
use crate::error::Failure;
use crate::exec::{self, Host, Runner, Unaccounted};
use crate::guard::audit::Scope;
use crate::pipeline::verification::{self, Verified};
use crate::pipeline::{self, Options, Submitter, first_green};
use crate::process::interrupt;
use crate::project::{Project, TicketView};
use crate::proof::TrunkReport;
use crate::ticket::TicketId;

/// Runs setup and the recipe on trunk, as a ticket's verification would.
pub fn verify_trunk(project: &Project, options: &Options) -> Result<TrunkReport> {
    project.actor.must_be_person("verify trunk")?;
    let Options { settings, agents, .. } = options;
    let trunk = settings.trunk_tip(&project.repo)?;
    let _lock = project.store.lock_trunk_check(project.reporter)?;
    on_trunk(project, options, |runner| first_green::check(runner, &*agents.budget, &settings.trunk, &trunk))
}

/// Runs code that belongs to no one ticket, under the audit.
pub(super) fn on_trunk<T>(
    project: &Project,
    options: &Options,
    work: impl FnOnce(&Runner) -> Result<T>,
) -> Result<T> {
    interrupt::catch()?;
    let settings = &options.settings;
    settings.recipe()?;
    let host = Host { repo: &project.repo, store: &project.store, settings, reporter: project.reporter };
    let checked = exec::watched(host, &TicketId::new("trunk"), Scope::Repository, work);
    let findings = match checked {
        Ok(report) => return Ok(report),
        Err(error) => error.downcast::<Unaccounted>()?.0,
    };
    let failure = Failure::refused("git tf cannot account for what changed while the recipe ran");
    bail!(host.audit().report(failure, &findings)?)
}

/// `answer` is the one that an agent would give.
pub fn verify(
    project: &Project,
    mut options: Options,
    id: &TicketId,
    answer: Option<Verdict>,
) -> Result<Verified> {
    if !project.actor.is_person() {
        interrupt::catch()?;
        let view = TicketView::read(project, &options.settings, id, options.invocation.clone())?;
        return verification::preview_for_agent(&view, answer, &options.agents);
    }
    if answer.is_none() {
        options.verifying.submitter = Submitter::Person;
    }
    let mut ticket = pipeline::lock(project, &options, id)?;
    ticket.claim()?;
    ticket.refuse_standing_findings()?;
    verification::preview(&mut ticket, answer, options.verifying, &options.agents)
}
