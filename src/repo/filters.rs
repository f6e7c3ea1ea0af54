//! Giving a new checkout the real contents of files that git-crypt or Git LFS stands in for.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Checkout, Config, Git, Repo};

/// Where git-crypt looks for its keys, in the git dir of the worktree at hand. No worktree shares another's.
const KEYS: &str = "git-crypt/keys";

fn key_names(git_dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(git_dir.join(KEYS)).into_iter().flatten().flatten();
    let mut names: Vec<PathBuf> = entries.map(|entry| entry.file_name().into()).collect();
    names.sort();
    names
}

impl Repo {
    /// The git dir in which the user ran `git-crypt unlock`. In the bare layout it is a linked worktree's.
    fn unlocked_git_dir(&self) -> Option<PathBuf> {
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let mut git_dirs = [self.common_dir.clone()].into_iter().chain(linked.map(|entry| entry.path()));
        git_dirs.find(|dir| key_names(dir).iter().any(|name| !dir.join(KEYS).join(name).is_symlink()))
    }

    /// Lets `git` decrypt files into a worktree that it is only just making.
    pub(super) fn with_git_crypt_keys(&self, mut git: Git) -> Result<Git> {
        let Some(unlocked) = self.unlocked_git_dir() else { return Ok(git) };
        // Git expands `%` in a filter's command.
        let unlocked = shell_words::quote(&unlocked.to_string_lossy()).replace('%', "%%");
        let config = Config::read(self)?;
        for (_, key, _) in config.entries() {
            let is_command = key.ends_with(".smudge") || key.ends_with(".clean");
            if is_command
                && key.starts_with("filter.git-crypt")
                && let Some(command) = config.get(key)
            {
                git = git.config(key, format!("GIT_DIR={unlocked} {command}"));
            }
        }
        Ok(git)
    }

    /// Links to each key, not to their folder and with no copy: `git-crypt lock` in the worktree
    /// must not delete the user's key, and in the user's checkout it must leave none behind.
    pub fn link_git_crypt_keys(&self, git_dir: &Path) -> Result<()> {
        let Some(unlocked) = self.unlocked_git_dir() else { return Ok(()) };
        let folder = git_dir.join(KEYS);
        // Relative, so that the project can be moved.
        let up: PathBuf = folder.strip_prefix(&self.common_dir)?.iter().map(|_| "..").collect();
        let source = up.join(unlocked.strip_prefix(&self.common_dir)?).join(KEYS);
        fs::create_dir_all(&folder)?;
        for name in key_names(&unlocked) {
            if folder.join(&name).symlink_metadata().is_err() {
                symlink(source.join(&name), folder.join(&name))?;
            }
        }
        Ok(())
    }

    /// False if the user has locked or unlocked git-crypt since the worktree with this git dir was made.
    pub fn has_current_git_crypt_keys(&self, git_dir: &Path) -> bool {
        key_names(git_dir) == self.unlocked_git_dir().map(|dir| key_names(&dir)).unwrap_or_default()
    }

    /// Where Git LFS is set to leave pointers, replaces those whose files the user has fetched. Downloads nothing.
    pub fn fill_lfs_files(&self, dir: &Path) -> Result<()> {
        let config = self.objects.config_snapshot();
        let commands: Vec<_> = ["filter.lfs.process", "filter.lfs.smudge"]
            .into_iter()
            .filter_map(|key| config.string(key))
            .collect();
        let leaves_pointers = commands.iter().any(|command| command.to_string().contains("--skip"))
            || !commands.is_empty() && std::env::var_os("GIT_LFS_SKIP_SMUDGE").is_some();
        let storage = config.string("lfs.storage").map_or("lfs".into(), |folder| folder.to_string());
        if leaves_pointers && self.common_dir.join(storage).join("objects").is_dir() {
            Checkout::new(dir).git_writing(["lfs", "checkout"]).without_hooks().run()?;
        }
        Ok(())
    }
}
