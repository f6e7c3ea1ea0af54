//! The verification checkout: exactly one commit's files, the user's local files, and its own caches.
//!
//! It stays between runs, so that builds are incremental. Each concurrent verification has its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::runner::Host;
use crate::repo::local_files::{self, Copier};
use crate::repo::{Checkout, Oid, Presence, Repo, Settings, disposable, is_stray_checkout};
use crate::store::{Lock, Store};

/// In the checkout's git dir: how fresh the user's dependency folders were when they were copied.
const STAMPS: &str = "copied.json";

pub struct VerifyCheckout<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    git_dir: PathBuf,
    commit: Oid,
    user_checkout: Option<PathBuf>,
    _lock: Lock,
}

impl<'a> VerifyCheckout<'a> {
    /// Takes a free checkout, and makes it hold exactly `commit`.
    pub fn holding(commit: &Oid, Host { repo, store, settings, reporter }: Host<'a>) -> Result<Self> {
        let (name, dir, lock) = free_place(repo, store, settings)?;
        let was_abandoned = lock.was_abandoned;
        let git_dir = store.folder("verification")?.join(name);
        let user_checkout = repo.user_checkout(&settings.trunk)?;
        let this = Self { repo, dir, git_dir, commit: commit.clone(), user_checkout, _lock: lock };
        let is_whole = repo.owns(&this.dir)
            && this.checkout().git_dir().is_ok_and(|git_dir| git_dir == this.git_dir)
            && repo.has_current_git_crypt_keys(&this.git_dir);
        if is_whole && was_abandoned {
            this.checkout().break_locks()?;
        }
        if !is_whole || this.restore_tracked_files().is_err() {
            let _worktrees = store.lock_worktrees(reporter)?;
            this.rebuild()
                .with_context(|| format!("cannot make the verification checkout {}", this.dir.display()))?;
        }
        clean(&this.dir)?;
        if let Some(source) = &this.user_checkout {
            this.checkout().fill_submodules(source)?;
            this.checkout().submodule_dirs()?.iter().try_for_each(|dir| clean(dir))?;
            this.copy_local_files(source)?;
        }
        Ok(this)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn checkout(&self) -> Checkout<'_> {
        Checkout::new(&self.dir)
    }

    pub fn restore_tracked_files(&self) -> Result<()> {
        let checkout =
            self.checkout().git(["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules"]);
        checkout.arg(&self.commit).without_hooks().config("core.sparseCheckout", "false").run()?;
        self.repo.fill_lfs_files(&self.dir)
    }

    fn rebuild(&self) -> Result<()> {
        // A run that was killed while making it can have left it on git's record.
        let recorded = self
            .checkout()
            .git_dir()
            .ok()
            .filter(|dir| dir.parent() == Some(&self.repo.common_dir.join("worktrees")));
        for dir in recorded.iter().chain([&self.git_dir, &self.dir]).filter(|dir| dir.exists()) {
            fs::remove_dir_all(dir)?;
        }
        self.repo.add_unlisted_worktree(&self.dir, &self.git_dir, &self.commit)?;
        self.restore_tracked_files()
    }

    fn copy_local_files(&self, source: &Path) -> Result<()> {
        let file = self.git_dir.join(STAMPS);
        let read = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let copied: BTreeMap<String, Option<SystemTime>> = read.unwrap_or_default();
        let mut stamps = BTreeMap::new();
        let copier = Copier::into_worktree(source, &self.dir)?;
        for path in local_files::wanted(source)? {
            let name = path.display().to_string();
            let stamp = last_change(&source.join(&path));
            let kept = self.dir.join(&path);
            if copied.get(&name).is_some_and(|old| *old != stamp) && disposable::is_cache(&kept) {
                fs::remove_dir_all(kept)?;
                self.restore_tracked_files()?;
            }
            copier.copy(&path)?;
            stamps.insert(name, stamp);
        }
        Ok(fs::write(file, serde_json::to_vec(&stamps)?)?)
    }
}

/// The first checkout that is this repository's, or not yet made, and that no other run is using.
fn free_place(repo: &Repo, store: &Store, settings: &Settings) -> Result<(String, PathBuf, Lock)> {
    let root = repo.worktree_root(settings)?;
    let mut number = 0;
    loop {
        number += 1;
        let name = format!("verification-{number}");
        let dir = root.join(&name);
        let Ok(lock) = store.try_lock(&name)? else { continue };
        let is_own = Checkout::new(&dir).git_dir().is_ok_and(|git_dir| git_dir.starts_with(&repo.common_dir));
        // One that was moved or copied with the project still names the old git dir, and is made again.
        let is_left_over = is_stray_checkout(&dir, &Path::new("tf/verification").join(&name));
        if !dir.exists() || is_own || is_left_over {
            return Ok((name, dir, lock));
        }
    }
}

/// Deletes all that is not tracked, apart from caches: an earlier run's files must not help this one.
fn clean(dir: &Path) -> Result<()> {
    for change in Checkout::new(dir).status()? {
        let path = dir.join(&change.path);
        let removed = match change.presence {
            Presence::Tracked { .. } | Presence::Unmerged => continue,
            _ if path.is_symlink() || !path.is_dir() => fs::remove_file(&path),
            Presence::Ignored if disposable::is_cache(&path) => continue,
            _ => fs::remove_dir_all(&path),
        };
        removed.with_context(|| format!("cannot remove {}", path.display()))?;
    }
    // Git does not list empty folders, and Python would import one as a package.
    Checkout::new(dir).git(["clean", "--quiet", "--force", "-d"]).run()
}

/// When a package was last added to, replaced in or removed from a dependency folder.
fn last_change(folder: &Path) -> Option<SystemTime> {
    let entries = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.metadata());
    entries.chain([folder.metadata()]).filter_map(|metadata| metadata.ok()?.modified().ok()).max()
}
