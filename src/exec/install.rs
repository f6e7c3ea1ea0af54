//! Giving a verification checkout what a fresh clone has after setup, and no more.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::checkout::{NEEDS_TEARDOWN, VerifyCheckout};
use super::host::Host;
use super::installed::{Freshness, Installed, Reuse, Stamps, last_change};
use super::reads::{self, Reads};
use super::task::{Execution, Task};
use super::{slot, untracked};
use crate::repo::local_files::{self, Copier};
use crate::repo::{Checkout, Oid, Presence, disposable};

/// In a checkout's git dir: the fingerprint of its compiler caches when an agent was let in.
const CACHES_BEFORE_AGENT: &str = "caches-before-agent";

/// Runs setup or teardown in the given folder.
pub type RunTask<'a> = &'a dyn Fn(&Task, &Path) -> Result<Execution>;

pub enum Installation {
    Made,
    /// Setup's work was there already.
    Reused,
    SetupFails(Execution),
}

/// The user's files that a verification checkout gets.
#[derive(Default)]
pub struct LocalFiles {
    /// Copied afresh each time.
    pub settings: Vec<PathBuf>,
    /// Copied only when they change, since they are large.
    pub dependencies: Vec<PathBuf>,
}

impl LocalFiles {
    /// With a setup command, that installs the dependencies: the user's own may hold more than the manifests name.
    pub fn of(host: Host, source: &Path) -> Result<Self> {
        let listed = local_files::include_patterns(source)?;
        let mut files = Self::default();
        for path in local_files::wanted(source)? {
            if !disposable::is_dependency_folder(&source.join(&path)) {
                files.settings.push(path);
            } else if host.settings.setup.is_none()
                || listed.matched_path_or_any_parents(&path, true).is_ignore()
            {
                files.dependencies.push(path);
            }
        }
        Ok(files)
    }

    fn stamps(&self, source: &Path) -> Stamps {
        let stamp = |path: &PathBuf| (path.to_string_lossy().into_owned(), last_change(&source.join(path)));
        self.settings.iter().chain(&self.dependencies).map(stamp).collect()
    }
}

/// Checks `commit` out, cleans the checkout, copies the user's local files in, and runs setup unless its work is still there and current.
/// `on_trial` are more of the user's files to copy, in an experiment that must leave no trace.
pub fn install(
    host: Host,
    checkout: &VerifyCheckout,
    commit: &Oid,
    reuse: Reuse,
    on_trial: &[PathBuf],
    run: RunTask,
) -> Result<Installation> {
    let dir = checkout.dir();
    let source = checkout.user_checkout();
    let local = source.map(|source| LocalFiles::of(host, source)).transpose()?.unwrap_or_default();
    let stamps = source.map(|source| local.stamps(source)).unwrap_or_default();
    if reuse != Reuse::WithinVerification {
        tear_down(host, checkout, run)?;
    }
    checkout.switch_to(host, commit)?;
    remove_what_an_agent_built(checkout)?;
    let mut earlier = Installed::read(checkout.git_dir());
    let freshness = match &earlier {
        Some(installed) => installed.freshness(host, dir, commit, &stamps, &local.dependencies, reuse)?,
        None => Freshness::Stale,
    };
    if freshness != Freshness::Current {
        Installed::forget(checkout.git_dir())?;
        tear_down(host, checkout, run)?;
    }
    if freshness == Freshness::Stale {
        earlier = None;
    }
    if freshness == Freshness::Stale || (host.settings.setup.is_none() && reuse == Reuse::IfUntouched) {
        slot::release(host.store, dir)?;
    }
    let is_as_setup_left_it = freshness != Freshness::NeedsSetup
        || earlier.as_ref().is_some_and(|earlier| earlier.is_untouched(dir));
    clean(dir, earlier.as_ref(), freshness, reuse)?;
    if let Some(source) = source {
        let copier = Copier::into_worktree(source, dir)?;
        for path in local.settings.iter().chain(&local.dependencies).chain(on_trial) {
            copier.copy(path)?;
        }
    }
    if freshness == Freshness::Current {
        return Ok(Installation::Reused);
    }

    let mut installed = Installed {
        setup: host.settings.setup.clone(),
        sandbox: host.settings.sandbox.fingerprint(),
        commit: commit.clone(),
        reads: Some(Reads::default()),
        stamps,
        products: local.dependencies.clone(),
        fingerprint: None,
        lapses: host.settings.teardown.is_some(),
        is_agents: host.is_agents(),
    };
    if let Some(setup) = Task::setup(host.settings) {
        let execution = run_setup(host, checkout, &setup, &local, &mut installed, run)?;
        if !execution.ran.passed() {
            return Ok(Installation::SetupFails(execution));
        }
    }
    // Setup reads less when part of its work is there already.
    if let Some(earlier) = earlier {
        installed.reads = installed.reads.zip(earlier.reads).map(|(mut reads, more)| {
            reads.extend(more);
            reads
        });
    }
    if let Some(reads) = &installed.reads {
        installed.stamps.retain(|name, _| {
            let path = Path::new(name);
            let is_read = || dir.join(path).is_dir() || reads.files.contains(path);
            local.dependencies.iter().any(|folder| folder == path) || is_read()
        });
    }
    installed.fingerprint = is_as_setup_left_it.then(|| untracked::fingerprint(dir, &installed.products));
    if on_trial.is_empty() {
        installed.save(checkout.git_dir())?;
    }
    Ok(Installation::Made)
}

/// A checkout of `commit` for an agent that only reads. No setup runs, and nothing is lost of the last one's work.
pub fn checkout_to_read(host: Host, commit: &Oid) -> Result<VerifyCheckout> {
    let checkout = VerifyCheckout::for_tickets(host)?;
    checkout.switch_to(host, commit)?;
    remove_what_an_agent_built(&checkout)?;
    clean(
        checkout.dir(),
        Installed::read(checkout.git_dir()).as_ref(),
        Freshness::Current,
        Reuse::IfUntouched,
    )?;
    let fingerprint = untracked::fingerprint(checkout.dir(), &compiler_caches(checkout.dir())?);
    std::fs::write(checkout.git_dir().join(CACHES_BEFORE_AGENT), fingerprint.to_string())?;
    Ok(checkout)
}

fn compiler_caches(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = untracked::list(dir)?;
    paths.retain(|path| untracked::is_compiler_cache(&dir.join(path)));
    Ok(paths)
}

/// Removes the compiler caches if an agent that was asked a question here has written to them.
fn remove_what_an_agent_built(checkout: &VerifyCheckout) -> Result<()> {
    let (dir, marker) = (checkout.dir(), checkout.git_dir().join(CACHES_BEFORE_AGENT));
    let Ok(before) = std::fs::read_to_string(&marker) else { return Ok(()) };
    let caches = compiler_caches(dir)?;
    if untracked::fingerprint(dir, &caches).to_string() != before {
        caches.iter().try_for_each(|cache| untracked::remove(&dir.join(cache)))?;
    }
    untracked::remove(&marker)
}

/// Runs setup, and notes in `installed` what it read and what it made.
fn run_setup(
    host: Host,
    checkout: &VerifyCheckout,
    setup: &Task,
    local: &LocalFiles,
    installed: &mut Installed,
    run: RunTask,
) -> Result<Execution> {
    let dir = checkout.dir();
    if host.settings.teardown.is_some() {
        std::fs::write(checkout.git_dir().join(NEEDS_TEARDOWN), "")?;
    }
    let is_compiler_cache = |path: &PathBuf| untracked::is_compiler_cache(&dir.join(path));
    let caches = compiler_caches(dir)?;
    let caches_before = untracked::fingerprint(dir, &caches);
    let mut watched = host.repo.files(&installed.commit)?;
    watched.extend(local.settings.iter().filter(|path| dir.join(path).exists()).cloned());
    checkout.settle_index()?;

    let (execution, reads) = reads::during(dir, &watched, || run(setup, dir));
    let (caches, mut products): (Vec<_>, Vec<_>) =
        untracked::list(dir)?.into_iter().partition(is_compiler_cache);
    products.retain(|path| !local.settings.contains(path) && !path.ends_with("__pycache__"));
    installed.products = products;
    installed.reads = reads;
    installed.lapses |=
        Checkout::new(dir).edits()?.iter().any(|edit| matches!(edit.presence, Presence::Tracked { .. }));
    // A compiler with a warm cache does not open the files that it depends on. Nor is a submodule watched.
    if untracked::fingerprint(dir, &caches) != caches_before || dir.join(".gitmodules").exists() {
        installed.reads = None;
        installed.lapses = true;
    }
    execution
}

/// Removes all that is not tracked, but for what `installed` accounts for and what compilers can check.
fn clean(dir: &Path, installed: Option<&Installed>, freshness: Freshness, reuse: Reuse) -> Result<()> {
    for path in untracked::list(dir)? {
        let full = dir.join(&path);
        let is_product = installed.is_some_and(|installed| installed.products.contains(&path));
        let holds_dependencies = disposable::is_dependency_folder(&full) || disposable::is_virtualenv(&full);
        let stays = match freshness {
            Freshness::Stale => false,
            Freshness::NeedsSetup => is_product && holds_dependencies,
            // A recipe may install its own dependencies, as `uv run` and tox do.
            Freshness::Current => {
                is_product || (reuse == Reuse::WithinVerification && disposable::is_cache(&full))
            }
        };
        if !stays && !untracked::is_compiler_cache(&full) {
            untracked::remove(&full)?;
        } else if reuse != Reuse::WithinVerification {
            untracked::trim(&full)?;
        }
    }
    Ok(())
}

/// Runs the teardown command, if setup has run in the checkout since it last did.
pub fn tear_down(host: Host, checkout: &VerifyCheckout, run: RunTask) -> Result<()> {
    let marker = checkout.git_dir().join(NEEDS_TEARDOWN);
    if !marker.exists() || !checkout.dir().exists() {
        return Ok(());
    }
    if let Some(teardown) = Task::teardown(host.settings) {
        let execution = run(&teardown, checkout.dir())?;
        if !execution.ran.passed() {
            host.reporter.warn(format!("{} in {}", execution.summary(), checkout.dir().display()));
        }
    }
    untracked::remove(&marker)
}
