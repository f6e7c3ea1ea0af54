//! One tree in the verification checkout, set up, on which commands run one after another.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::result::CommandResult;
use super::verifier::Verifier;
use crate::error::Failure;
use crate::exec::{self, Company, Execution, Installation, ResourceLimits, Reuse, Task, Turn};
use crate::repo::{Key, Oid};

const VARIANT_SUBJECT: &str = "A variant for git tf to test";

pub struct Session<'a> {
    pub verifier: Verifier<'a>,
    commit: Oid,
    pub limits: ResourceLimits,
    /// Setup ran at some earlier time, and what it started outside the checkout may be gone.
    has_old_setup: bool,
    /// A command has run here, and may have changed tracked files.
    is_used: bool,
}

pub enum Opened<'a> {
    Ready(Box<Session<'a>>),
    /// Setup fails on this tree.
    SetupFails(Execution),
}

impl<'a> Session<'a> {
    /// Gives `commit` what a fresh clone has after setup. If setup fails on `control` as well, the cause
    /// lies outside the tree, and it is an error.
    pub fn open(verifier: Verifier<'a>, commit: &Oid, control: &Oid) -> Result<Opened<'a>> {
        Self::open_reusing(verifier, commit, control, Reuse::IfUntouched)
    }

    /// The same for `tree`, which is `sound` with some files replaced.
    pub fn open_variant(verifier: Verifier<'a>, tree: &Oid, sound: &Oid) -> Result<Opened<'a>> {
        let commit = verifier.host().repo.private_commit(tree, &[sound], VARIANT_SUBJECT)?;
        let reuse =
            if verifier.place.is_installed.get() { Reuse::WithinVerification } else { Reuse::IfUntouched };
        Self::open_reusing(verifier, &commit, sound, reuse)
    }

    /// Runs setup on `setup_tree`, and then has the commands run on `tree`. None if setup fails.
    pub fn open_with_setup_from(
        verifier: Verifier<'a>,
        tree: &Oid,
        setup_tree: &Oid,
        sound: &Oid,
    ) -> Result<Option<Self>> {
        let variant = |tree| verifier.host().repo.private_commit(tree, &[sound], VARIANT_SUBJECT);
        let Opened::Ready(session) = Self::try_open(verifier, &variant(setup_tree)?, Reuse::Nothing, &[])?
        else {
            return Ok(None);
        };
        // With `is_used`, the first command begins by checking out `commit`.
        Ok(Some(Self { commit: variant(tree)?, is_used: true, ..*session }))
    }

    /// As `open`, for a commit that no ticket is to blame for, so that any failure of setup is an error.
    pub fn open_trunk(verifier: Verifier<'a>, trunk: &Oid) -> Result<Self> {
        match Self::open(verifier, trunk, trunk)? {
            Opened::Ready(session) => Ok(*session),
            Opened::SetupFails(setup) => bail!(setup_error(&setup)),
        }
    }

    fn open_reusing(verifier: Verifier<'a>, commit: &Oid, control: &Oid, reuse: Reuse) -> Result<Opened<'a>> {
        if let ready @ Opened::Ready(_) = Self::try_open(verifier, commit, reuse, &[])? {
            return Ok(ready);
        }
        verifier.host().reporter.done("The setup command failed; trying it again");
        let on_control = Self::try_open(verifier, control, Reuse::Nothing, &[])?;
        if let Opened::SetupFails(setup) = on_control {
            bail!(setup_error(&setup));
        }
        if commit == control {
            return Ok(on_control);
        }
        Self::try_open(verifier, commit, Reuse::Nothing, &[])
    }

    /// One attempt. `on_trial` are files of the user's checkout to copy in, beyond the usual ones.
    pub fn try_open(
        verifier: Verifier<'a>,
        commit: &Oid,
        reuse: Reuse,
        on_trial: &[PathBuf],
    ) -> Result<Opened<'a>> {
        if let Some(failure) = verifier.deadline.out_of_time() {
            bail!(failure);
        }
        let host = verifier.host();
        let run = |task: &Task, dir: &Path| {
            let _turn = Turn::wait_for(host, Company::Any)?;
            verifier.run_plainly(task, dir)
        };
        let installation = exec::install(host, verifier.checkout()?, commit, reuse, on_trial, &run)?;
        let has_old_setup = match installation {
            Installation::SetupFails(setup) => return Ok(Opened::SetupFails(setup)),
            Installation::Reused => host.settings.setup.is_some(),
            Installation::Made => false,
        };
        verifier.place.is_installed.set(true);
        let limits = ResourceLimits::of(host.settings);
        Ok(Opened::Ready(Box::new(Self {
            verifier,
            commit: commit.clone(),
            limits,
            has_old_setup,
            is_used: false,
        })))
    }

    /// Removes all that the commands so far have left.
    pub fn start_over(&mut self) -> Result<()> {
        let reuse = if self.has_old_setup { Reuse::Nothing } else { Reuse::IfUntouched };
        match Self::open_reusing(self.verifier, &self.commit, &self.commit, reuse)? {
            Opened::Ready(_) => (self.has_old_setup, self.is_used) = (false, false),
            Opened::SetupFails(setup) => bail!(setup_error(&setup)),
        }
        Ok(())
    }

    pub fn run(&mut self, task: &Task) -> Result<CommandResult> {
        self.run_in(Company::Any, task)
    }

    /// Runs `task` while no other verification runs anything.
    pub fn run_alone(&mut self, task: &Task) -> Result<CommandResult> {
        self.run_in(Company::Alone, task)
    }

    fn run_in(&mut self, company: Company, task: &Task) -> Result<CommandResult> {
        if let Some(failure) = self.verifier.deadline.out_of_time() {
            bail!(failure);
        }
        let checkout = self.verifier.checkout()?;
        // What the last command built stays; what it did to tracked files must not help this one.
        if self.is_used {
            checkout.restore_tracked_files(self.verifier.host().repo, &self.commit)?;
        }
        self.is_used = true;
        let turn = Turn::wait_for(self.verifier.host(), company)?;
        let mut result = CommandResult::of_run(self.verifier.runner, task, checkout.dir(), self.limits)?;
        result.has_overlapped = turn.has_overlapped()?;
        Ok(result)
    }
}

pub fn setup_error(setup: &Execution) -> Failure {
    Failure::error(format!("{}, also without any new work, so nothing could be tested", setup.summary()))
        .general()
        .details(setup.evidence())
        .with(Key::Setup.hint("to change it", "COMMAND"))
}
