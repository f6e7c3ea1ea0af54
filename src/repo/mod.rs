//! The git repository. gix reads; git writes, so that hooks run.

mod checkout;
mod commits;
mod config;
pub mod disposable;
mod fence;
mod filters;
mod generated;
mod git;
mod history;
mod include_file;
mod links;
pub mod local_files;
mod merge;
mod overlay;
mod redactor;
mod refs;
mod relocation;
mod sandbox_settings;
mod settings;
mod signing;
mod submodules;
mod survival;
mod team_settings;
mod trunk;
mod worktrees;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};

pub use checkout::{Change, Checkout, Presence};
pub use commits::Headline;
pub use config::Config;
pub use fence::Fence;
pub use generated::Generated;
pub use git::{Git, configured_hooks, guard_hook_name, skip_hook_files_from_now_on};
pub use history::{DiffSize, Edit, FileChange, Patch, digest_outside};
pub use links::is_stray_checkout;
pub use merge::{Merged, conflict_markers};
pub use overlay::Overlay;
pub use redactor::Redactor;
pub use refs::{Oid, branch_ref};
pub use relocation::Whereabouts;
pub use sandbox_settings::{SandboxSettings, SandboxStatus, resolved};
pub use settings::{Key, Land, Settings};
pub use team_settings::TeamSettings;
pub use trunk::Advance;

use crate::error::{Failure, Hint};
use crate::process::Site;

/// In the sandbox, and while `setup` runs, a worktree has a stand-in for the common dir. This link in it leads to the real one.
pub const STAND_IN_LINK: &str = "tf-real";

pub struct Repo {
    objects: gix::Repository,
    /// gix finds no refs in such a repository, so git is asked.
    uses_reftable: bool,
    /// The git dir that all worktrees share.
    pub common_dir: PathBuf,
    /// The top of the worktree in which the command was typed.
    pub here: Option<PathBuf>,
    /// None in the bare layout.
    pub main_checkout: Option<PathBuf>,
    /// Answers that one ticket asks for many times: `commit.gpgSign`, and the last comparison of two commits.
    signs_commits: OnceCell<bool>,
    last_changes: RefCell<Option<([Oid; 2], Vec<FileChange>)>>,
}

impl Repo {
    pub fn discover() -> Result<Self> {
        let start = std::env::current_dir()
            .context(Failure::error("the current folder is gone").with(Hint::shell("go back", "cd -")))?;
        let found = gix::discover_with_environment_overrides(&start).map_err(|error| {
            let failure = if start.ancestors().any(|dir| dir.join(".git").exists()) {
                Failure::error(format!("cannot open this git repository: {error}"))
            } else {
                Failure::error(format!("{} is not in a git repository", start.display()))
            };
            failure
                .with(Hint::git("change to your project's folder, or make this one a repository", ["init"]))
        })?;
        let real = found.common_dir().join(STAND_IN_LINK);
        if real.exists() {
            return Self::new(gix::open(real.canonicalize()?)?, workdir(&found));
        }
        // The main repository outlives a linked worktree that this run may remove.
        Self::new(found.main_repo()?, workdir(&found))
    }

    /// For a hook. Git starts one at the top of a worktree, and with a `GIT_DIR` that may be half made.
    pub fn for_hook(common_dir: &Path) -> Result<Self> {
        let here = std::env::current_dir().ok().filter(|dir| Checkout::new(dir).exists());
        Self::new(gix::open(common_dir.canonicalize()?)?, here)
    }

    fn new(objects: gix::Repository, here: Option<PathBuf>) -> Result<Self> {
        let common_dir = objects.common_dir().canonicalize()?;
        fence::look_for_fences_in(&common_dir);
        Ok(Self {
            uses_reftable: objects
                .config_snapshot()
                .string("extensions.refStorage")
                .is_some_and(|name| name == "reftable"),
            common_dir,
            here,
            main_checkout: workdir(&objects).filter(|_| !objects.is_bare()),
            objects,
            signs_commits: OnceCell::new(),
            last_changes: RefCell::default(),
        })
    }

    /// For the history scan, which reads packs itself.
    pub fn gix(&self) -> &gix::Repository {
        &self.objects
    }

    /// One setting, read without starting git.
    pub fn setting(&self, key: Key) -> Option<String> {
        self.objects.config_snapshot().string(key.to_string().as_str()).map(|value| value.to_string())
    }

    /// Whether refs whose names differ only in letter case are one file, as on the usual file system of macOS.
    pub fn ignores_case(&self) -> bool {
        let config = self.objects.config_snapshot();
        config.boolean("core.ignoreCase") == Some(true) && !self.common_dir.join("reftable").exists()
    }

    /// A git command about the repository as a whole.
    pub fn git<I: IntoIterator<Item: AsRef<std::ffi::OsStr>>>(&self, args: I) -> Git {
        match &self.main_checkout {
            Some(dir) => Git::new(dir, args),
            None => Git::new(&self.common_dir, args).env("GIT_DIR", &self.common_dir),
        }
    }

    /// The major and minor version of the git on PATH.
    pub fn git_version(&self) -> Result<[u32; 2]> {
        static VERSION: OnceLock<[u32; 2]> = OnceLock::new();
        if let Some(version) = VERSION.get() {
            return Ok(*version);
        }
        let text = self.git(["version"]).text()?;
        let mut numbers = text.split([' ', '.']).filter_map(|part| part.parse().ok());
        Ok(*VERSION.get_or_init(|| [numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)]))
    }

    /// The project's folder: the main checkout, or what stands in its place in the bare layout.
    pub fn home(&self) -> &Path {
        let is_hidden =
            self.common_dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let bare_home = self.common_dir.parent().filter(|_| is_hidden).unwrap_or(&self.common_dir);
        self.main_checkout.as_deref().unwrap_or(bare_home)
    }

    pub fn name(&self) -> String {
        let name = self.home().file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(".git").unwrap_or(&name).to_owned()
    }

    /// The checkout that has the user's local files and installed dependencies.
    pub fn user_checkout(&self, trunk: &str) -> Result<Option<PathBuf>> {
        match &self.main_checkout {
            Some(main) => Ok(Some(main.clone())),
            None => self.checkout_of(trunk),
        }
    }

    pub fn site<'a>(&'a self, dir: &'a Path, user_checkout: Option<&'a Path>) -> Site<'a> {
        static HAS_PYTHON: OnceLock<bool> = OnceLock::new();
        let has_python = *HAS_PYTHON.get_or_init(|| {
            let listing = Checkout::new(user_checkout.unwrap_or(dir)).git(["ls-files", "--", "*.py"]);
            listing.bytes().is_ok_and(|names| !names.is_empty())
        });
        Site { dir, main_checkout: user_checkout, common_dir: &self.common_dir, has_python }
    }
}

pub fn digest(bytes: &[u8]) -> Result<String> {
    Ok(gix::objs::compute_hash(gix::hash::Kind::Sha256, gix::objs::Kind::Blob, bytes)?.to_string())
}

fn workdir(repo: &gix::Repository) -> Option<PathBuf> {
    repo.workdir().and_then(|dir| dir.canonicalize().ok())
}

/// Removes git's lock on the file `name`, if there is one.
fn break_lock(git_dir: &Path, name: &str) -> Result<()> {
    let lock = git_dir.join(format!("{name}.lock"));
    if lock.exists() {
        std::fs::remove_file(lock)?;
    }
    Ok(())
}
