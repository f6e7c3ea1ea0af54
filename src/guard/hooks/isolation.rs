//! Keeping a `setup` that installs hooks away from the user's hooks and config.
//!
//! All worktrees share one hooks folder, and installers find it through the worktree's `commondir` file. While
//! setup runs, that file names a stand-in: a folder with hooks, config and `info` of its own, and links to
//! everything else. Each checkout has its own, at `tf/setup/<key>/checkout/.git`.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files::{self, PLAIN, entries, name_of};
use super::git_config::HOOKS_PATH;
use crate::process::agent_config;
use crate::repo::{Checkout, Config, Repo, STAND_IN_LINK, digest};
use crate::store::Store;

/// What the stand-in does not share with the real folder, by the start of its name.
const NOT_SHARED: [&str; 6] = ["hooks", "tf", "config", "info", "HEAD", "index"];
/// Files that git may create during setup. It writes through a link, even one that leads nowhere.
const ALWAYS_SHARED: [&str; 2] = ["packed-refs", "shallow"];
/// The stand-in lacks the main checkout's index and HEAD, so nothing may be pruned from there.
const NO_PRUNING: &str = "[gc]\n\tauto = 0\n\tpruneExpire = never\n[maintenance]\n\tauto = false\n";

/// Runs `setup`, which works in `checkout`. Hooks and git config that it writes are dropped.
///
/// The main checkout is the exception: what setup installs from there is what the user would install.
pub fn with_private_hooks<T>(repo: &Repo, checkout: &Path, setup: impl FnOnce() -> Result<T>) -> Result<T> {
    let git_dir = Checkout::new(checkout).git_dir()?.canonicalize()?;
    let Some(stand_in) = StandIn::for_git_dir(repo, &git_dir)? else { return setup() };
    let lock = stand_in.lock_file()?;
    lock.lock()?;
    let entered = stand_in.enter(repo, checkout, &git_dir);
    let result = entered.context("cannot give the setup command hooks of its own").and_then(|()| setup());
    let left = stand_in.leave();
    // Closing is not enough while another thread's child holds a copy, between fork and exec.
    lock.unlock()?;
    left.and(result)
}

/// Gives each worktree its real common dir back if its setup was killed, and removes unused stand-ins.
pub fn recover(repo: &Repo) -> Result<()> {
    for dir in entries(&StandIn::root(repo)) {
        let stand_in = StandIn { dir };
        // A stand-in that is still being made has no link yet.
        if !stand_in.git_dir_link().is_symlink() {
            continue;
        }
        let lock = stand_in.lock_file()?;
        if lock.try_lock().is_ok() {
            stand_in.leave()?;
            if !stand_in.git_dir_link().exists() {
                fs::remove_dir_all(&stand_in.dir)?;
            }
            lock.unlock()?;
        }
    }
    Ok(())
}

struct StandIn {
    dir: PathBuf,
}

impl StandIn {
    fn root(repo: &Repo) -> PathBuf {
        Store::dir_in(&repo.common_dir).join("setup")
    }

    /// None for the main checkout.
    fn for_git_dir(repo: &Repo, git_dir: &Path) -> Result<Option<Self>> {
        let Ok(relative) = git_dir.strip_prefix(&repo.common_dir) else { return Ok(None) };
        if !git_dir.join("commondir").exists() {
            return Ok(None);
        }
        let key = digest(relative.as_os_str().as_bytes())?;
        Ok(Some(Self { dir: Self::root(repo).join(&key[..16]) }))
    }

    /// Locked for as long as setup runs.
    fn lock_file(&self) -> Result<File> {
        fs::create_dir_all(&self.dir)?;
        Ok(File::create(self.dir.join("lock"))?)
    }

    /// A relative link to the worktree's git dir, which holds after the project is moved.
    fn git_dir_link(&self) -> PathBuf {
        self.dir.join("git-dir")
    }

    /// The worktree's real `commondir` file, for as long as it is replaced.
    fn saved_file(&self) -> PathBuf {
        self.dir.join("commondir")
    }

    fn enter(&self, repo: &Repo, checkout: &Path, git_dir: &Path) -> Result<()> {
        self.leave()?;
        files::remove(&self.git_dir_link())?;
        symlink(Path::new("../../..").join(git_dir.strip_prefix(&repo.common_dir)?), self.git_dir_link())?;
        let common_dir = self.build(repo)?;

        let commondir_file = git_dir.join("commondir");
        files::write(&self.saved_file(), fs::read(&commondir_file)?, PLAIN)?;
        files::write(&commondir_file, [common_dir.as_os_str().as_bytes(), b"\n"].concat(), PLAIN)?;

        // The repository's own setting is dropped. One that remains is global, and has to be outranked.
        let git_config = |args: &[&str]| Checkout::new(checkout).git_as_user(["config"]).args(args);
        // It fails if there is none.
        git_config(&["--unset-all", "--file"]).arg(common_dir.join("config")).arg(HOOKS_PATH).output()?;
        if git_config(&[HOOKS_PATH]).optional()?.is_some() {
            append_config(&common_dir, &hooks_path_section(&common_dir.join("hooks")))?;
        }
        Ok(())
    }

    /// The stand-in itself stays, since another git may have read `commondir` a moment ago.
    fn leave(&self) -> Result<()> {
        let Ok(saved) = fs::read(self.saved_file()) else { return Ok(()) };
        if self.git_dir_link().exists() {
            files::write(&self.git_dir_link().join("commondir"), saved, PLAIN)?;
        }
        files::remove(&self.saved_file())
    }

    /// Makes the stand-in afresh, and returns its path.
    fn build(&self, repo: &Repo) -> Result<PathBuf> {
        let real = &repo.common_dir;
        let parent = self.dir.join("checkout");
        let common_dir = parent.join(".git");
        if parent.exists() {
            fs::remove_dir_all(&parent)?;
        }
        fs::create_dir_all(common_dir.join("hooks"))?;
        fs::create_dir_all(common_dir.join("info"))?;
        symlink("../../../../..", common_dir.join(STAND_IN_LINK))?;

        // Setup scripts look for the user's checkout, and its `.env`, above the common dir.
        for neighbour in real.parent().map(entries).unwrap_or_default() {
            if let Some(name) = neighbour.file_name().filter(|name| *name != ".git") {
                symlink(&neighbour, parent.join(name))?;
            }
        }
        let mut shared: Vec<_> = entries(real).iter().map(|entry| name_of(entry)).collect();
        shared.retain(|name| !NOT_SHARED.iter().any(|start| name.starts_with(start)));
        shared.retain(|name| !name.ends_with(".lock") && !name.ends_with(".new"));
        shared.retain(|name| !ALWAYS_SHARED.contains(&name.as_str()));
        for name in shared.iter().map(String::as_str).chain(ALWAYS_SHARED) {
            symlink(real.join(name), common_dir.join(name))?;
        }
        for file in entries(&real.join("info")).iter().chain(&[real.join("HEAD"), real.join("config")]) {
            if file.is_file() {
                fs::copy(file, common_dir.join(file.strip_prefix(real)?))?;
            }
        }
        // The guard's include leads nowhere from here. With no guard to scan a push, none is possible.
        let no_pushes = agent_config::contents(Config::read(repo)?.push_urls());
        append_config(&common_dir, &format!("{NO_PRUNING}{no_pushes}"))?;
        Ok(common_dir)
    }
}

fn hooks_path_section(hooks: &Path) -> String {
    format!("[core]\n\thooksPath = {}\n", agent_config::quoted(&hooks.to_string_lossy()))
}

fn append_config(common_dir: &Path, sections: &str) -> Result<()> {
    let file = common_dir.join("config");
    Ok(fs::write(&file, [&fs::read(&file)?, b"\n".as_slice(), sections.as_bytes()].concat())?)
}
