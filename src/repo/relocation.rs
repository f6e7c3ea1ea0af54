//! Finding a worktree again after the project was moved or copied.
//!
//! A worktree and its git dir name each other by absolute paths. After a move those lead nowhere, and
//! in a copy they lead to the original. `git worktree repair` is no help in a copy: it would take the
//! original's worktrees away from it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::links::{is_stray_checkout, points_back, worktree_of, write_path};
use super::{Checkout, Fence, Repo, submodules};

/// What became of a worktree.
pub enum Whereabouts {
    /// It is here, and its links are right.
    At(PathBuf),
    /// It is here, and its links had to be repaired.
    Repaired(PathBuf),
    /// The folder on record is no worktree of this repository. In a copy, it is the original's.
    Foreign,
    Gone,
}

impl Repo {
    /// Finds the worktree of `branch` that was last seen at `recorded`, and repairs its links if need
    /// be. `root` is where worktrees go now. Nothing of another repository is changed.
    pub fn locate_worktree(&self, recorded: &Path, branch: &str, root: &Path) -> Result<Whereabouts> {
        if self.owns(recorded) && points_back(recorded) {
            return Ok(Whereabouts::At(recorded.to_owned()));
        }
        let fence = Fence::of(&self.common_dir, recorded)?;
        if let Some(git_dir) = self.git_dir_on_record(recorded)? {
            let ending = git_dir.strip_prefix(&self.common_dir)?;
            for dir in self.possible_places(recorded, root) {
                if is_stray_checkout(&dir, ending) || self.was_lent_to_sandbox(&dir, &fence)? {
                    let dir = dir.canonicalize()?;
                    fence.follow_to(&dir)?;
                    self.link(&dir, &git_dir)?;
                    return Ok(Whereabouts::Repaired(dir));
                }
            }
        }
        if let Some(dir) = self.checkout_of(branch)? {
            fence.follow_to(&dir)?;
            return Ok(Whereabouts::At(dir));
        }
        Ok(if Checkout::new(recorded).exists() { Whereabouts::Foreign } else { Whereabouts::Gone })
    }

    /// Whether `dir` is the fence's checkout, moved or copied while its `.git` led to the sandbox's git dir.
    fn was_lent_to_sandbox(&self, dir: &Path, fence: &Fence) -> Result<bool> {
        let ending = fence.folder.strip_prefix(&self.common_dir)?.join(Fence::PRIVATE_GIT_DIR);
        let Ok(former) = Checkout::new(dir).git_dir() else { return Ok(false) };
        let is_originals = dir == fence.checkout && former.exists();
        Ok(former.ends_with(ending) && !is_originals)
    }

    /// Drops this repository's record of the worktree at `dir`, and leaves the folder as it is.
    pub fn forget_worktree(&self, dir: &Path) -> Result<()> {
        if let Some(git_dir) = self.git_dir_on_record(dir)? {
            fs::remove_dir_all(git_dir)?;
        }
        Ok(())
    }

    /// This repository's git dir for a worktree at `dir`.
    fn git_dir_on_record(&self, dir: &Path) -> Result<Option<PathBuf>> {
        let folder = self.common_dir.join("worktrees");
        if folder.is_dir() {
            for entry in folder.read_dir()? {
                let git_dir = entry?.path();
                if worktree_of(&git_dir).is_some_and(|listed| listed == dir) {
                    return Ok(Some(git_dir));
                }
            }
        }
        Ok(None)
    }

    /// Where a worktree that was at `recorded` can be now, likeliest first.
    fn possible_places(&self, recorded: &Path, root: &Path) -> Vec<PathBuf> {
        let mut places = vec![recorded.to_owned()];
        places.extend(recorded.file_name().map(|name| root.join(name)));
        places.extend(self.here.clone());
        // If a folder above both was moved, the end of the old path still holds.
        for new_base in self.common_dir.ancestors() {
            for old_base in recorded.ancestors().skip(1) {
                places.extend(recorded.strip_prefix(old_base).map(|rest| new_base.join(rest)));
            }
        }
        places
    }

    /// Makes the worktree at `dir`, and each submodule in it, use `git_dir`.
    fn link(&self, dir: &Path, git_dir: &Path) -> Result<()> {
        self.link_submodules(dir, git_dir)?;
        write_path(&dir.join(".git"), "gitdir: ", git_dir)?;
        write_path(&git_dir.join("gitdir"), "", &dir.join(".git"))
    }

    fn link_submodules(&self, dir: &Path, git_dir: &Path) -> Result<()> {
        // Git refuses to run in `dir` while its links are broken.
        for (name, path) in submodules::listed_in(dir, self.git(["config"]))? {
            // A branch wrote these, and they must not lead out of the worktree or its git dir.
            let mut parts = path.components().chain(Path::new(&name).components());
            if !parts.all(|part| matches!(part, Component::Normal(_))) {
                continue;
            }
            let submodule = dir.join(path);
            let its_git_dir = git_dir.join("modules").join(name);
            if submodule.join(".git").is_file() && its_git_dir.is_dir() {
                write_path(&submodule.join(".git"), "gitdir: ", &its_git_dir)?;
                let config = self.git(["config", "--file"]).arg(its_git_dir.join("config"));
                config.arg("core.worktree").arg(&submodule).run()?;
                self.link_submodules(&submodule, &its_git_dir)?;
            }
        }
        Ok(())
    }
}
