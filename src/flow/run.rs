//! One ticket, held by this process, and the driver that takes its steps.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::budget::Budget;
use super::event::{Claim, Event};
use super::machine::{Progress, Step};
use super::verify::Reviewer;
use super::{Options, Project};
use crate::error::{Failure, Hint};
use crate::process::interrupt;
use crate::repo::{Oid, Repo, Settings};
use crate::report::{Report, Reporter};
use crate::store::Lock;
use crate::ticket::{Ticket, TicketId};

/// A ticket as it stands. Reading it takes no lock.
pub struct Work<'a> {
    pub project: &'a Project<'a>,
    pub repo: &'a Repo,
    pub reporter: &'a dyn Reporter,
    /// Read once, before any agent starts.
    pub settings: Settings,
    pub options: Options,
    pub id: TicketId,
    pub progress: Progress,
    pub budget: Arc<Budget>,
}

impl<'a> Work<'a> {
    pub fn read(project: &'a Project, id: &TicketId, options: Options) -> Result<Self> {
        let settings = options.settings.clone().map_or_else(|| project.settings(), Ok)?;
        let progress = project.progress(id)?;
        let for_one_command = || Arc::new(Budget::for_one_command(options.limits, &settings));
        Ok(Self {
            budget: options.budget.clone().unwrap_or_else(for_one_command),
            project,
            repo: &project.repo,
            reporter: project.reporter,
            settings,
            options,
            id: id.clone(),
            progress,
        })
    }

    pub fn ticket(&self) -> Result<Ticket> {
        self.project.tracker.get(&self.id)
    }

    pub fn claim(&self) -> Result<&Claim> {
        self.progress.claim.as_ref().with_context(|| {
            Failure::refused(format!("{} is not picked up, so it has no branch", self.id))
                .with(self.hint("to work on it yourself", "pickup"))
                .with(self.hint("to hand it to the agent", "flow"))
        })
    }

    /// `git tf COMMAND <id>`. Pasting it must not land what was to be held.
    pub fn hint(&self, purpose: &str, command: &str) -> Hint {
        if let Some(hint) = self.progress.course.as_ref().and_then(|course| course.hint(purpose, command)) {
            return hint;
        }
        let hold = (self.options.hold && command == "flow").then_some("--hold");
        let is_picking_up = self.progress.claim.is_none() && command == "flow";
        let here = (self.options.placement.here && is_picking_up).then_some("--here");
        Hint::tf(purpose, [command, self.id.as_str()].into_iter().chain(here).chain(hold))
    }

    /// For a pull request, the remote's.
    pub fn trunk_name(&self) -> &str {
        self.progress.course.as_ref().map_or(&self.settings.trunk, |course| &course.trunk_name)
    }

    pub fn trunk_tip(&self) -> Result<Oid> {
        match &self.progress.course {
            Some(course) => Ok(course.trunk.clone()),
            None => self.settings.trunk_tip(self.repo),
        }
    }

    pub fn tip(&self) -> Result<Oid> {
        let claim = self.claim()?;
        let branch = &claim.workspace.branch;
        if let Some(tip) = self.repo.tip(branch)? {
            return Ok(tip);
        }
        let last =
            self.project.ledger(&self.settings).seen_tip(&self.id)?.unwrap_or_else(|| claim.base.clone());
        bail!(
            Failure::needs_person(format!("the branch {branch} of {} is gone", self.id))
                .with(self.hint("to start afresh", "abandon"))
                .with(Hint::git("to put it back where it was last seen", ["branch", branch, last.short()]))
        )
    }

    pub fn user_checkout(&self) -> Result<Option<PathBuf>> {
        self.repo.user_checkout(&self.settings.trunk)
    }
}

pub fn lock_name(id: &TicketId) -> String {
    format!("ticket-{id}")
}

/// A ticket that this process alone may move.
pub struct Run<'a> {
    work: Work<'a>,
    _lock: Lock,
}

impl<'a> std::ops::Deref for Run<'a> {
    type Target = Work<'a>;

    fn deref(&self) -> &Work<'a> {
        &self.work
    }
}

impl<'a> Run<'a> {
    pub fn begin(project: &'a Project, id: &TicketId, options: Options) -> Result<Self> {
        Ok(Self::try_begin(project, id, options)?.map_err(|pid| {
            Failure::refused(format!("another git tf (process {pid}) is working on {id}"))
                .hint("to see how far it is", ["log", id.as_str()])
        })?)
    }

    /// The run, or else the pid of the process that holds the ticket.
    pub fn try_begin(project: &'a Project, id: &TicketId, options: Options) -> Result<Result<Self, String>> {
        interrupt::catch()?;
        let lock = match project.store.try_lock(&lock_name(id))? {
            Ok(lock) => lock,
            Err(pid) => return Ok(Err(pid)),
        };
        let mut run = Self { work: Work::read(project, id, options)?, _lock: lock };
        run.end_stale_watch()?;
        run.notice_moved_worktree()?;
        run.notice_landing()?;
        Ok(Ok(run))
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.project.store.append(&self.id, &event)?;
        self.refresh()
    }

    /// Records `event` and makes the changes that go with it: both or neither.
    pub fn record_with(&mut self, change: impl FnOnce(&Self) -> Result<Event>) -> Result<()> {
        let store = &self.project.store;
        store.atomically(|| store.append(&self.id, &change(self)?))?;
        self.refresh()
    }

    /// Reads the journal again, where a person's `edit` may have pinned new criteria.
    pub fn refresh(&mut self) -> Result<()> {
        let now = self.project.progress(&self.id)?;
        let before = std::mem::replace(&mut self.work.progress, now);
        if before.is_agents_turn_unjudged && !self.progress.is_agents_turn_unjudged {
            self.log_finished_agent(before.verdict.as_ref());
        }
        Ok(())
    }

    pub fn next(&self) -> Step {
        self.progress.next
    }

    pub fn take(&mut self, step: Step) -> Result<()> {
        interrupt::check()?;
        self.reporter.report(Report::Phase(step.into()));
        match step {
            Step::Claim => self.claim_ticket(),
            Step::CheckOut => self.check_out(),
            Step::Plan => self.plan(),
            Step::SetUp => self.set_up(),
            Step::Implement => self.implement(),
            Step::Collect => self.collect(),
            Step::Verify => self.verify(Reviewer::MayBeCalled),
            Step::Escalate => self.escalate(),
            Step::Land => self.land(),
            Step::Close => self.close(),
            Step::Deploy => self.deploy(),
            Step::Release => self.release(),
        }
    }

    pub fn take_while(&mut self, wanted: impl Fn(Step) -> bool) -> Result<()> {
        while wanted(self.next()) {
            self.take(self.next())?;
        }
        Ok(())
    }
}
