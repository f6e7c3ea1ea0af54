//! A verification checkout that is set up, in which commands run one after another on one tree.

use anyhow::{Result, bail};

use super::result::CommandResult;
use super::verifier::Verifier;
use crate::error::Failure;
use crate::exec::{Execution, ResourceLimits, Task, VerifyCheckout};
use crate::repo::{Key, Oid};

pub struct Session<'a> {
    verifier: Verifier<'a>,
    checkout: VerifyCheckout<'a>,
    pub limits: ResourceLimits,
    /// A command has run here, and may have changed tracked files.
    is_used: bool,
}

pub enum Opened<'a> {
    Ready(Box<Session<'a>>),
    /// Setup fails on this tree, although it works on another.
    SetupFails(Execution),
}

impl<'a> Session<'a> {
    /// Checks `commit` out and runs setup. If that fails on `control` as well, the cause lies outside
    /// the tree, and it is an error.
    pub fn open(verifier: Verifier<'a>, commit: &Oid, control: &Oid) -> Result<Opened<'a>> {
        if let ready @ Opened::Ready(_) = Self::try_open(verifier, commit)? {
            return Ok(ready);
        }
        verifier.host().reporter.done("The setup command failed; trying it again");
        let on_control = Self::try_open(verifier, control)?;
        if let Opened::SetupFails(setup) = on_control {
            bail!(setup_error(&setup));
        }
        if commit == control {
            return Ok(on_control);
        }
        drop(on_control);
        Self::try_open(verifier, commit)
    }

    /// The same for `tree`, which is `sound` with some files replaced.
    pub fn open_variant(verifier: Verifier<'a>, tree: &Oid, sound: &Oid) -> Result<Opened<'a>> {
        let commit = verifier.host().repo.private_commit(tree, &[sound], "A variant for git tf to test")?;
        Self::open(verifier, &commit, sound)
    }

    /// The same for a commit that no ticket is to blame for, so that any failure of setup is an error.
    pub fn open_trunk(verifier: Verifier<'a>, trunk: &Oid) -> Result<Self> {
        match Self::open(verifier, trunk, trunk)? {
            Opened::Ready(session) => Ok(*session),
            Opened::SetupFails(setup) => bail!(setup_error(&setup)),
        }
    }

    fn try_open(verifier: Verifier<'a>, commit: &Oid) -> Result<Opened<'a>> {
        if let Some(failure) = verifier.deadline.out_of_time() {
            bail!(failure);
        }
        let host = verifier.host();
        let checkout = VerifyCheckout::holding(commit, host)?;
        let mut session =
            Self { verifier, checkout, limits: ResourceLimits::of(host.settings), is_used: false };
        if let Some(setup) = Task::setup(host.settings) {
            session.get_ready()?;
            let execution = verifier.runner.run(&setup, session.checkout.dir(), session.limits, &[])?;
            if !execution.ran.passed() {
                return Ok(Opened::SetupFails(execution));
            }
        }
        Ok(Opened::Ready(Box::new(session)))
    }

    pub fn run(&mut self, task: &Task) -> Result<CommandResult> {
        self.get_ready()?;
        CommandResult::of_run(self.verifier.runner, task, self.checkout.dir(), self.limits)
    }

    fn get_ready(&mut self) -> Result<()> {
        if let Some(failure) = self.verifier.deadline.out_of_time() {
            bail!(failure);
        }
        // What the last command built stays; what it did to tracked files must not help this one.
        if self.is_used {
            self.checkout.restore_tracked_files()?;
        }
        self.is_used = true;
        Ok(())
    }
}

fn setup_error(setup: &Execution) -> Failure {
    Failure::error(format!("{}, also without any new work, so nothing could be tested", setup.summary()))
        .general()
        .details(setup.evidence())
        .with(Key::Setup.hint("to change it", "COMMAND"))
}
