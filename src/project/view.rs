//! One ticket as it stands. Reading it takes no lock.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::open::Project;
use crate::error::{Failure, Hint};
use crate::exec::Host;
use crate::ledger::Ledger;
use crate::lifecycle::{Claim, Method, Target, TicketState};
use crate::repo::{Oid, Repo, Settings};
use crate::report::Reporter;
use crate::ticket::{Ticket, TicketId};

/// The parts of the command line that bear on every step.
#[derive(Clone, Default)]
pub struct Invocation {
    /// `--hold`: stop before landing. Hints repeat it, so that pasting one lands nothing.
    pub hold: bool,
    /// `--here`: adopt the current worktree and its branch.
    pub here: bool,
    /// `--base`: the branch to start from and land on.
    pub base: Option<String>,
    /// `--pr`: end in a pull request.
    pub wants_pull_request: bool,
    /// A person has agreed that this command pushes the branches of its tickets.
    pub may_publish: bool,
    /// The command is a sweep, so hints name `sweep` where they would name `flow`.
    pub is_sweep: bool,
    /// The file of `--verdict`, which is no part of the work even if it lies in the worktree.
    pub verdict_file: Option<PathBuf>,
}

/// A `git tf` command that takes a ticket's id, for hints.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Abandon,
    Diff,
    Finish,
    Flow,
    Implement,
    Log,
    Pickup,
    Spec,
    Verify,
}

pub struct TicketView<'a> {
    pub project: &'a Project<'a>,
    pub repo: &'a Repo,
    pub reporter: &'a dyn Reporter,
    /// Read once, before any agent starts.
    pub settings: &'a Settings,
    pub invocation: Invocation,
    pub id: TicketId,
    pub state: TicketState,
    /// The target that a pickup will fix, once that has been worked out.
    pub(super) aim: Option<Target>,
}

impl<'a> TicketView<'a> {
    pub fn read(
        project: &'a Project,
        settings: &'a Settings,
        id: &TicketId,
        invocation: Invocation,
    ) -> Result<Self> {
        Ok(Self {
            project,
            repo: &project.repo,
            reporter: project.reporter,
            settings,
            invocation,
            id: id.clone(),
            state: project.state(id)?,
            aim: None,
        })
    }

    /// The ticket as the tracker has it now.
    pub fn in_tracker(&self) -> Result<Ticket> {
        self.project.tracker.get(&self.id)
    }

    pub fn claim(&self) -> Result<&Claim> {
        self.state.claim.as_ref().with_context(|| {
            Failure::refused(format!("{} is not picked up, so it has no branch", self.id))
                .with(self.hint("to work on it yourself", Action::Pickup))
                .with(self.hint("to hand it to the agent", Action::Flow))
        })
    }

    /// The tip of its branch.
    pub fn tip(&self) -> Result<Oid> {
        let claim = self.claim()?;
        let branch = &claim.workspace.branch;
        if let Some(tip) = self.repo.tip(branch)? {
            return Ok(tip);
        }
        let last = self.ledger().seen_tip(&self.id)?.unwrap_or_else(|| claim.base.clone());
        bail!(
            Failure::needs_person(format!("the branch {branch} of {} is gone", self.id))
                .with(self.hint("to start afresh", Action::Abandon))
                .with(Hint::git("to put it back where it was last seen", ["branch", branch, last.short()]))
        )
    }

    pub fn target(&self) -> Target {
        let trunk = &self.settings.trunk;
        let target = self.state.target(trunk);
        match &self.aim {
            _ if self.state.claim.is_some() => target,
            Some(aim) => aim.clone(),
            // The branch that it has landed on is no more.
            None if target.branch != *trunk && matches!(self.repo.tip(&target.branch), Ok(None)) => {
                Target::local(trunk, target.method)
            }
            None => target,
        }
    }

    /// The commit that it would land on.
    pub fn target_tip(&self) -> Result<Oid> {
        let Target { branch, method, .. } = self.target();
        match (method, self.repo.tip(&branch)?, &self.state.claim) {
            (Method::PullRequest { base, .. }, ..) | (_, Some(base), _) => Ok(base),
            (_, None, Some(claim)) if branch != self.settings.trunk => bail!(
                Failure::needs_person(format!("{} lands on {branch}, which is gone", self.id))
                    .with(self.hint("to start afresh", Action::Abandon))
                    .with(Hint::git(
                        "to put it back as it was at pickup",
                        ["branch", &branch, claim.base.short()]
                    ))
            ),
            (_, None, _) => bail!(Settings::missing_trunk(&branch)),
        }
    }

    /// Whether its branch is git tf's alone, so that commits on it may be replaced.
    pub fn may_rewrite_branch(&self) -> Result<bool> {
        let workspace = &self.claim()?.workspace;
        let is_shared = match &self.state.pull {
            Some(pull) => pull.is_shared,
            None => !self.repo.remote_tips_of(&workspace.branch)?.is_empty(),
        };
        Ok(!workspace.adopted && !is_shared)
    }

    pub fn user_checkout(&self) -> Result<Option<PathBuf>> {
        self.repo.user_checkout(&self.settings.trunk)
    }

    pub fn ledger(&self) -> Ledger<'a> {
        self.project.ledger(self.settings)
    }

    pub fn host(&self) -> Host<'a> {
        Host { repo: self.repo, store: &self.project.store, settings: self.settings, reporter: self.reporter }
    }

    /// `git tf ACTION ID`, or what stands for that on the route of an issue.
    pub fn hint(&self, purpose: &str, action: Action) -> Hint {
        match (&self.state.issue, action) {
            (_, Action::Flow) if self.invocation.is_sweep => return Hint::tf(purpose, ["sweep"]),
            (Some(issue), Action::Flow | Action::Finish | Action::Pickup) => return issue.hint(purpose, &[]),
            (Some(issue), Action::Implement) => return issue.hint(purpose, &["--resume", "debug"]),
            _ => {}
        }
        let mut words = vec![action.into(), self.id.as_str()];
        if action == Action::Flow && self.invocation.here && self.state.claim.is_none() {
            words.push("--here");
        }
        if action == Action::Flow && self.state.claim.is_none() {
            words.extend(self.invocation.base.iter().flat_map(|base| ["--base", base]));
            words.extend(self.invocation.wants_pull_request.then_some("--pr"));
        }
        if action == Action::Flow && self.invocation.hold {
            words.push("--hold");
        }
        Hint::tf(purpose, words)
    }
}
