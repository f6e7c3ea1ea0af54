//! Listing, adding and removing worktrees.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::git::{fields, path};
use super::links::write_path;
use super::{Checkout, Oid, Repo, Settings, branch_ref};

/// The pauses between tries at listing the worktrees.
const PAUSES: [Duration; 3] = [Duration::from_millis(10), Duration::from_millis(100), Duration::from_secs(1)];

pub struct Worktree {
    pub dir: PathBuf,
    /// The full name of the branch that is checked out.
    pub head: Option<String>,
    pub is_locked: bool,
}

impl Repo {
    /// All that git has on record, including those whose folder is gone.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = Vec::new();
        for field in fields(&self.worktree_listing()?) {
            if let Some(dir) = field.strip_prefix(b"worktree ") {
                // For a submodule or a separate git dir, git lists the git dir as the main worktree.
                let main = self.main_checkout.clone().filter(|_| worktrees.is_empty());
                worktrees.push(Worktree {
                    dir: main.unwrap_or_else(|| path(dir)),
                    head: None,
                    is_locked: false,
                });
            } else if let Some(worktree) = worktrees.last_mut() {
                worktree.is_locked |= field.starts_with(b"locked");
                if let Some(head) = field.strip_prefix(b"branch ") {
                    worktree.head = Some(String::from_utf8_lossy(head).into_owned());
                }
            }
        }
        Ok(worktrees)
    }

    /// Git fails while anyone has a worktree half added or half removed, so it gets several tries.
    fn worktree_listing(&self) -> Result<Vec<u8>> {
        let list = || self.git(["worktree", "list", "--porcelain", "-z"]).bytes();
        for pause in PAUSES {
            match list() {
                Ok(listing) => return Ok(listing),
                Err(_) => std::thread::sleep(pause),
            }
        }
        list()
    }

    /// The worktree that is on `branch`. A copy of a repository lists the original's too, and they do not count.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let head = Some(branch_ref(branch));
        for worktree in self.worktrees()? {
            if worktree.head == head && self.owns(&worktree.dir) {
                return Ok(Some(worktree.dir));
            }
        }
        Ok(None)
    }

    /// Checks `branch` out at `dir`, making the branch at `start` if there is none.
    pub fn add_worktree(&self, dir: &Path, branch: &str, start: &Oid) -> Result<()> {
        let add = self.with_git_crypt_keys(self.git(["worktree", "add", "--quiet"]))?;
        match self.tip(branch)? {
            Some(_) => add.arg(dir).arg(branch).run(),
            None => add.args(["--no-track", "-b", branch]).arg(dir).arg(start).run(),
        }
    }

    pub fn add_worktree_without_hooks(&self, dir: &Path, branch: &str) -> Result<()> {
        self.with_git_crypt_keys(self.git(["worktree", "add", "--quiet"]))?
            .arg(dir)
            .arg(branch)
            .without_hooks()
            .run()
    }

    /// Removes it with all that is in it. A locked worktree is refused.
    pub fn remove_worktree(&self, dir: &Path) -> Result<()> {
        self.git(["worktree", "remove", "--force"]).arg(dir).run()
    }

    /// Makes a worktree at `dir` that is not on git's record, with its git dir at `git_dir`. It stays
    /// out of `git worktree list` and `git log --all`, and holds on to no commit.
    pub fn add_unlisted_worktree(&self, dir: &Path, git_dir: &Path, start: &Oid) -> Result<()> {
        self.git(["worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout"])
            .arg(dir)
            .arg(start)
            .without_hooks()
            .run()?;
        std::fs::rename(Checkout::new(dir).git_dir()?, git_dir)?;
        self.link_git_crypt_keys(git_dir)?;
        write_path(&git_dir.join("commondir"), "", &self.common_dir)?;
        write_path(&git_dir.join("gitdir"), "", &dir.join(".git"))?;
        write_path(&dir.join(".git"), "gitdir: ", git_dir)
    }

    /// The folder for worktrees, made on demand.
    pub fn worktree_root(&self, settings: &Settings) -> Result<PathBuf> {
        let root = &settings.worktree_root;
        let is_new = !root.exists();
        let root = std::fs::create_dir_all(root).and_then(|()| root.canonicalize()).with_context(|| {
            crate::error::Failure::error(format!("cannot create {} for worktrees", root.display()))
                .with(super::Key::WorktreeRoot.hint("to keep them elsewhere", "FOLDER"))
        })?;
        if is_new && self.main_checkout.as_ref().is_some_and(|main| root.starts_with(main)) {
            std::fs::write(root.join(".gitignore"), "*\n")?;
        }
        Ok(root)
    }
}
