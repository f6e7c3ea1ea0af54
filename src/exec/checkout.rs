//! A verification checkout: a folder that holds exactly one commit's tracked files at a time.
//!
//! It stays between runs, so that builds are incremental. Each concurrent verification has its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::host::Host;
use super::{sandbox, untracked};
use crate::repo::Settings;
use crate::repo::{Checkout, Oid, Repo, is_stray_checkout};
use crate::store::{Lock, Store};

/// In the checkout's git dir, from the start of setup until teardown.
pub(super) const NEEDS_TEARDOWN: &str = "needs-teardown";

/// Removes every verification checkout, and the sandbox's caches. No run may be using them.
pub fn remove_checkouts_and_caches(host: Host) -> Result<()> {
    for entry in fs::read_dir(host.store.folder("verification")?)? {
        let entry = entry?;
        let dir = host.settings.worktree_root.join(entry.file_name());
        if Checkout::new(&dir).git_dir().is_ok_and(|git_dir| git_dir == entry.path()) {
            untracked::remove(&dir)?;
        }
        untracked::remove(&entry.path())?;
    }
    untracked::remove(&sandbox::caches_of(host.repo)?)
}

/// The folders of the verification checkouts and of the sandbox's caches, as far as they exist.
pub fn checkouts_and_caches(repo: &Repo, store: &Store, settings: &Settings) -> Vec<PathBuf> {
    let checkouts = fs::read_dir(store.dir().join("verification")).into_iter().flatten().flatten();
    let checkouts = checkouts.map(|entry| settings.worktree_root.join(entry.file_name()));
    checkouts.chain(sandbox::caches_of(repo)).filter(|folder| folder.exists()).collect()
}

pub struct VerifyCheckout {
    dir: PathBuf,
    git_dir: PathBuf,
    user_checkout: Option<PathBuf>,
    _lock: Lock,
}

impl VerifyCheckout {
    pub fn for_tickets(host: Host) -> Result<Self> {
        Self::first_free(host, "verification")
    }

    /// No code that has not landed ever runs in this one.
    pub fn for_deploy(host: Host) -> Result<Self> {
        Self::first_free(host, "verification-deploy")
    }

    /// Removes all checkouts for tickets but the first, apart from those that are in use or still need their teardown.
    pub fn remove_spare(host: Host) -> Result<()> {
        let root = host.repo.worktree_root(host.settings)?;
        for entry in fs::read_dir(host.store.folder("verification")?)? {
            let (git_dir, name) =
                entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
            let number = name.strip_prefix("verification-").and_then(|number| number.parse::<u32>().ok());
            if number.is_none_or(|number| number == 1) || git_dir.join(NEEDS_TEARDOWN).exists() {
                continue;
            }
            let Some(_lock) = host.store.try_lock(&name)?.acquired() else { continue };
            let dir = root.join(&name);
            if Checkout::new(&dir).git_dir().is_ok_and(|own| own == git_dir) {
                sandbox::forget(host, &dir)?;
                // Its `.git` goes last: a folder without one would pass for someone else's.
                for entry in fs::read_dir(&dir)?.flatten().filter(|entry| entry.file_name() != ".git") {
                    untracked::remove(&entry.path())?;
                }
                untracked::remove(&dir)?;
                untracked::remove(&git_dir)?;
            }
        }
        Ok(())
    }

    /// The first checkout that is this repository's, or not yet made, and that no other run is using.
    fn first_free(Host { repo, store, settings, .. }: Host, prefix: &str) -> Result<Self> {
        let root = repo.worktree_root(settings)?;
        let mut number = 0;
        loop {
            number += 1;
            let name = format!("{prefix}-{number}");
            let dir = root.join(&name);
            let Some(lock) = store.try_lock(&name)?.acquired() else { continue };
            let is_own =
                Checkout::new(&dir).git_dir().is_ok_and(|git_dir| git_dir.starts_with(&repo.common_dir));
            // One that was moved or copied with the project still names the old git dir, and is made again.
            let is_left_over = is_stray_checkout(&dir, &Path::new("tf/verification").join(&name));
            if dir.exists() && !is_own && !is_left_over {
                continue;
            }
            let was_abandoned = lock.was_abandoned;
            let git_dir = store.folder("verification")?.join(name);
            let this =
                Self { dir, git_dir, user_checkout: repo.user_checkout(&settings.trunk)?, _lock: lock };
            if was_abandoned && this.is_whole(repo) {
                this.checkout().break_locks()?;
            }
            return Ok(this);
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Where local files are copied from.
    pub fn user_checkout(&self) -> Option<&Path> {
        self.user_checkout.as_deref()
    }

    fn checkout(&self) -> Checkout<'_> {
        Checkout::new(&self.dir)
    }

    fn is_whole(&self, repo: &Repo) -> bool {
        repo.owns(&self.dir)
            && self.checkout().git_dir().is_ok_and(|git_dir| git_dir == self.git_dir)
            && repo.has_current_git_crypt_keys(&self.git_dir)
    }

    /// Makes the tracked files those of `commit`, in submodules too.
    pub(super) fn switch_to(&self, host: Host, commit: &Oid) -> Result<()> {
        if !self.is_whole(host.repo) || self.restore_tracked_files(host.repo, commit).is_err() {
            sandbox::forget(host, &self.dir)?;
            let _worktrees = host.store.lock_worktrees(host.reporter)?;
            self.rebuild(host.repo, commit)
                .with_context(|| format!("cannot make the verification checkout {}", self.dir.display()))?;
        }
        if let Some(source) = &self.user_checkout {
            self.checkout().fill_submodules(source)?;
            for submodule in self.checkout().submodule_dirs()? {
                Checkout::new(&submodule).git_writing(["clean", "--quiet", "-ffdx"]).run()?;
            }
        }
        Ok(())
    }

    pub fn restore_tracked_files(&self, repo: &Repo, commit: &Oid) -> Result<()> {
        let checkout = self.checkout().git_writing([
            "checkout",
            "--quiet",
            "--force",
            "--detach",
            "--no-recurse-submodules",
        ]);
        checkout.arg(commit).may_download().without_hooks().config("core.sparseCheckout", "false").run()?;
        repo.fill_lfs_files(&self.dir)
    }

    /// Git reads each file again that was written in the same second as its index. A setup that asks git for
    /// the project's version would so seem to depend on them all.
    pub(super) fn settle_index(&self) -> Result<()> {
        const CLOCK_SLACK: Duration = Duration::from_millis(20);
        let written = fs::metadata(self.git_dir.join("index"))?.modified()?;
        let into_second = Duration::from_nanos(written.duration_since(UNIX_EPOCH)?.subsec_nanos().into());
        let wait = Duration::from_secs(1) + CLOCK_SLACK - into_second;
        std::thread::sleep(wait.saturating_sub(written.elapsed().unwrap_or_default()));
        self.checkout()
            .git_writing(["update-index", "-q", "--refresh", "--force-write-index"])
            .without_hooks()
            .run()
    }

    fn rebuild(&self, repo: &Repo, commit: &Oid) -> Result<()> {
        // A run that was killed while making it can have left it on git's record.
        let recorded = self
            .checkout()
            .git_dir()
            .ok()
            .filter(|dir| dir.parent() == Some(&repo.common_dir.join("worktrees")));
        for dir in recorded.iter().chain([&self.git_dir, &self.dir]).filter(|dir| dir.exists()) {
            untracked::remove(dir)?;
        }
        repo.add_unlisted_worktree(&self.dir, &self.git_dir, commit)?;
        self.restore_tracked_files(repo, commit)
    }
}
