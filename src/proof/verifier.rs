//! What every experiment works with.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;

use anyhow::Result;

use super::cache::{CachePolicy, Purpose, ResultCache};
use super::layout::Layout;
use crate::error::Failure;
use crate::exec::{self, Execution, Host, ResourceLimits, Runner, Task, VerifyCheckout};
use crate::process::interrupt::Cancellation;
use crate::repo::{FileChange, Oid};
use crate::store::Lock;

/// The end of a run's time. No command starts after it.
pub trait Deadline {
    fn out_of_time(&self) -> Option<Failure>;
}

#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    pub runner: &'a Runner<'a>,
    pub policy: CachePolicy,
    pub deadline: &'a dyn Deadline,
    pub(super) place: &'a Place,
}

/// The one checkout of a verification. It is taken when the first command is to run.
#[derive(Default)]
pub(super) struct Place {
    checkout: OnceCell<VerifyCheckout>,
    check_job: RefCell<Option<Lock>>,
    /// What is installed there was found sound, or made, for this verification.
    pub is_installed: Cell<bool>,
}

/// Gives `work` a verifier, and runs the teardown command afterwards.
pub fn with_verifier<T>(
    runner: &Runner,
    policy: CachePolicy,
    deadline: &dyn Deadline,
    work: impl FnOnce(Verifier) -> Result<T>,
) -> Result<T> {
    let place = Place::default();
    let verifier = Verifier { runner, policy, deadline, place: &place };
    let result = work(verifier);
    let Some(checkout) = place.checkout.get() else { return result };
    // After Ctrl-C this fails at once, and the next verification in that checkout makes up for it.
    let torn_down = Cancellation::default()
        .around(|| exec::tear_down(runner.host, checkout, &|task, dir| verifier.run_plainly(task, dir)));
    result.and_then(|value| torn_down.map(|()| value))
}

impl<'a> Verifier<'a> {
    pub(super) fn host(&self) -> Host<'a> {
        self.runner.host
    }

    pub(super) fn checkout(&self) -> Result<&'a VerifyCheckout> {
        if let Some(checkout) = self.place.checkout.get() {
            return Ok(checkout);
        }
        let host = self.host();
        self.take_check_job()?;
        let checkout = VerifyCheckout::for_tickets(host)?;
        Ok(self.place.checkout.get_or_init(|| checkout))
    }

    fn take_check_job(&self) -> Result<()> {
        let host = self.host();
        if let Some(places) = host.settings.check_jobs {
            self.place.check_job.replace(Some(host.store.lock_check_job(places, host.reporter)?));
        }
        Ok(())
    }

    /// Lets another verification run during `wait`, which may be waiting for that very one.
    pub(super) fn idle_during(&self, wait: &dyn Fn() -> Result<()>) -> Result<()> {
        self.place.check_job.take();
        wait()?;
        self.take_check_job()
    }

    /// Runs setup or teardown.
    pub(super) fn run_plainly(&self, task: &Task, dir: &Path) -> Result<Execution> {
        self.runner.run(task, dir, ResourceLimits::of(self.host().settings))
    }

    pub(super) fn cache(&self, tree: &'a Oid, purpose: Purpose) -> ResultCache<'a> {
        ResultCache::new(self.host(), tree, purpose, self.policy)
    }
}

/// Two commits, and the files that differ.
pub struct Change<'a> {
    pub from: &'a Oid,
    pub to: &'a Oid,
    pub files: Vec<FileChange>,
    pub layout: Layout,
    /// The id under which flakes are remembered. For a branch it stands for the change, which stays when trunk moves.
    pub work: Oid,
}

impl<'a> Change<'a> {
    pub fn new(host: Host, from: &'a Oid, to: &'a Oid, files: Vec<FileChange>) -> Result<Self> {
        Ok(Self { from, to, files, layout: Layout::of(host.settings)?, work: host.repo.tree_of(to)? })
    }
}
