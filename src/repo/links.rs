//! The files by which a linked worktree and its git dir name each other.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Checkout, Repo, STAND_IN_LINK};

impl Repo {
    /// Whether git commands in `dir` act on this repository.
    pub fn owns(&self, dir: &Path) -> bool {
        common_dir_of(dir).is_some_and(|common_dir| common_dir == self.common_dir)
    }
}

/// Follows a file that holds one path, which may be relative to the file's folder.
fn path_in(file: &Path) -> Option<PathBuf> {
    let path = gix::discover::path::from_plain_file(file)?.ok()?;
    let path = file.parent()?.join(path);
    Some(gix::path::normalize(path.into(), Path::new("/"))?.into_owned())
}

fn common_dir_of(dir: &Path) -> Option<PathBuf> {
    let git_dir = Checkout::new(dir).git_dir().ok()?;
    let common_dir = path_in(&git_dir.join("commondir")).unwrap_or(git_dir);
    common_dir.join(STAND_IN_LINK).canonicalize().or_else(|_| common_dir.canonicalize()).ok()
}

/// The folder that a linked worktree's git dir names.
pub(super) fn worktree_of(git_dir: &Path) -> Option<PathBuf> {
    Some(path_in(&git_dir.join("gitdir"))?.parent()?.to_owned())
}

/// Whether the git dir of `dir` exists, and belongs to `dir` and no other folder.
pub(super) fn points_back(dir: &Path) -> bool {
    let Ok(git_dir) = Checkout::new(dir).git_dir() else { return false };
    match worktree_of(&git_dir) {
        Some(listed) => listed.canonicalize().ok() == dir.canonicalize().ok(),
        None => git_dir.is_dir(),
    }
}

/// Whether `dir` is a checkout that no repository claims, and the path of its git dir had this `ending`.
pub fn is_stray_checkout(dir: &Path, ending: &Path) -> bool {
    Checkout::new(dir).git_dir().is_ok_and(|former| former.ends_with(ending)) && !points_back(dir)
}

pub(super) fn write_path(file: &Path, prefix: &str, path: &Path) -> Result<()> {
    Ok(fs::write(file, [prefix.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat())?)
}
