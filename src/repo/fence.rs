//! Keeping git from running, with the user's rights, what sandboxed code has written.
//!
//! Git runs hooks and filters from a checkout's files, and obeys the config of any repository nested in them. So a
//! checkout in which sandboxed code has run is fenced: the git commands that git tf runs there are confined too.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::digest;
use crate::process::sandbox::Policy;

/// In a fence's folder: its [`Limits`].
const LIMITS: &str = "limits.json";
/// In a fence's folder: a link to the checkout's git dir, for as long as its `.git` cannot be trusted.
const GIT_DIR: &str = "git-dir";

/// A process works on one repository.
static COMMON_DIR: OnceLock<PathBuf> = OnceLock::new();

pub(super) fn look_for_fences_in(common_dir: &Path) {
    COMMON_DIR.get_or_init(|| common_dir.to_owned());
}

/// The user's part of the policy, as it was when code last ran in the checkout.
#[derive(Default, Serialize, Deserialize)]
struct Limits {
    writable: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

pub struct Fence {
    pub checkout: PathBuf,
    /// In the repository's common dir.
    pub folder: PathBuf,
    common_dir: PathBuf,
}

impl Fence {
    /// In its folder: the git dir that sandboxed code gets.
    pub const PRIVATE_GIT_DIR: &str = "checkout/.git";

    /// The folder that holds the folders of all fences.
    pub fn root(common_dir: &Path) -> PathBuf {
        common_dir.join("tf/sandbox")
    }

    /// The fence of `checkout`, whether or not it stands.
    pub fn of(common_dir: &Path, checkout: &Path) -> Result<Self> {
        let key = digest(checkout.components().collect::<PathBuf>().as_os_str().as_bytes())?;
        let folder = Self::root(common_dir).join(&key[..12]);
        Ok(Self { checkout: checkout.to_owned(), folder, common_dir: common_dir.to_owned() })
    }

    /// The nearest that stands around `dir`.
    pub(super) fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    pub(super) fn at(checkout: &Path) -> Option<Self> {
        Self::of(COMMON_DIR.get()?, checkout).ok().filter(|fence| fence.folder.join(LIMITS).exists())
    }

    /// Puts it up, with the paths that the user has opened and those that are hidden.
    pub fn raise(&self, policy: &Policy) -> Result<()> {
        let Policy { writable, read_only, hidden, .. } = policy.clone();
        let limits = serde_json::to_vec(&Limits { writable, read_only, hidden })?;
        if fs::read(self.folder.join(LIMITS)).ok().as_ref() != Some(&limits) {
            fs::create_dir_all(self.temp())?;
            let draft = self.folder.join("limits.draft");
            fs::write(&draft, limits)?;
            fs::rename(draft, self.folder.join(LIMITS))?;
        }
        Ok(())
    }

    /// If it stands, puts one up at the place that its checkout has moved to.
    pub(super) fn follow_to(&self, checkout: &Path) -> Result<()> {
        if self.folder.join(LIMITS).exists() {
            Self::of(&self.common_dir, checkout)?.raise(&self.users_policy())?;
        }
        Ok(())
    }

    /// Makes git tf use `git_dir` for the checkout, whatever becomes of its `.git`.
    pub fn pin_git_dir(&self, git_dir: &Path) -> Result<()> {
        self.unpin_git_dir()?;
        Ok(std::os::unix::fs::symlink(git_dir, self.folder.join(GIT_DIR))?)
    }

    pub fn unpin_git_dir(&self) -> Result<()> {
        if self.folder.join(GIT_DIR).is_symlink() {
            fs::remove_file(self.folder.join(GIT_DIR))?;
        }
        Ok(())
    }

    /// None in a copy of the project too, where the pin is the original's.
    pub fn pinned_git_dir(&self) -> Option<PathBuf> {
        self.folder.join(GIT_DIR).read_link().ok().filter(|git_dir| git_dir.starts_with(&self.common_dir))
    }

    /// `TMPDIR` for git's filters.
    pub(super) fn temp(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.common_dir.join("objects")
    }

    /// For a command that changes nothing. Git LFS stores each file that it is asked to compare.
    pub(super) fn policy(&self) -> Policy {
        let mut policy = self.users_policy();
        policy.writable.extend([self.temp(), self.common_dir.join("lfs")]);
        policy
    }

    fn users_policy(&self) -> Policy {
        let saved = fs::read(self.folder.join(LIMITS)).unwrap_or_default();
        let Limits { writable, read_only, hidden } = serde_json::from_slice(&saved).unwrap_or_default();
        Policy { writable, read_only, hidden, ..Policy::default() }
    }
}
