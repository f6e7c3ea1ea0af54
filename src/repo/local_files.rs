//! Ignored files that a new worktree needs from the user's checkout: `.worktreeinclude` and dependencies.
//!
//! They are copied, never linked: a shared folder lets one checkout test another's code.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

pub use super::include_file::{INCLUDE_FILE, include_patterns};
use super::{Checkout, Git, Presence, disposable};

const LOCAL_CONFIG: &str = ".env .env.* *.env .envrc *.local *.local.* local.* local_settings.py .dev.vars .npmrc .tool-versions .python-version";
/// A larger file is data, not settings.
const LARGEST_SETTINGS_FILE: u64 = 256 << 10;
/// How many files of one listed folder are taken for settings.
const MOST_SETTINGS_FILES: usize = 200;

/// The ignored paths of a checkout; a folder stands for all that it holds.
pub fn ignored(checkout: &Path) -> Result<Vec<PathBuf>> {
    let status = Checkout::new(checkout).status()?.into_iter();
    Ok(status.filter(|change| change.presence == Presence::Ignored).map(|change| change.path).collect())
}

/// Has git ignore each virtualenv or other folder of a tool's that the project forgot to ignore.
/// Otherwise an agent's `git add -A` would commit it.
pub fn ignore_litter(checkout: &Path) -> Result<()> {
    let flags = ["-z", "--others", "--directory", "--exclude-standard"];
    for path in Git::new(checkout, ["ls-files"]).args(flags).paths()? {
        let rules = checkout.join(&path).join(".gitignore");
        let is_folder = path.as_os_str().as_bytes().ends_with(b"/");
        if is_folder && disposable::is_litter(checkout, &path) && rules.symlink_metadata().is_err() {
            fs::write(rules, "*\n")?;
        }
    }
    Ok(())
}

/// Matches the names under which projects keep local settings.
pub fn local_config_patterns() -> Result<Gitignore> {
    let mut patterns = GitignoreBuilder::new(".");
    for pattern in LOCAL_CONFIG.split_whitespace() {
        patterns.add_line(None, pattern)?;
    }
    Ok(patterns.build()?)
}

/// What to copy out of `checkout`, relative to it.
pub fn wanted(checkout: &Path) -> Result<Vec<PathBuf>> {
    wanted_among(checkout, ignored(checkout)?)
}

/// The full paths of the files that may hold the user's secrets: those that worktrees get, other than
/// dependencies, and any other untracked one with a name such as `.env`.
pub fn with_settings(checkout: &Path) -> Result<Vec<PathBuf>> {
    // Much cheaper than a status, which looks at every tracked file.
    let untracked = Git::new(checkout, ["ls-files", "-z", "--others", "--directory"]).paths()?;
    let by_name = local_config_patterns()?;
    let mut paths = untracked.clone();
    paths.retain(|path| by_name.matched(path, false).is_ignore() && checkout.join(path).is_file());
    paths.extend(wanted_among(checkout, untracked)?);
    let mut files = Vec::new();
    for path in paths.iter().map(|path| checkout.join(path)) {
        if disposable::is_dependency_folder(&path) {
            continue;
        }
        let walk = WalkBuilder::new(&path).standard_filters(false).build().flatten();
        let found = walk.map(ignore::DirEntry::into_path).filter(|file| {
            file.metadata()
                .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= LARGEST_SETTINGS_FILE)
        });
        files.extend(found.take(MOST_SETTINGS_FILES));
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn wanted_among(checkout: &Path, mut candidates: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let patterns = include_patterns(checkout)?;
    let mut wanted = Vec::new();
    while let Some(path) = candidates.pop() {
        let source = checkout.join(&path);
        let is_folder = source.is_dir();
        let listed = patterns.matched_path_or_any_parents(&path, is_folder);
        let is_dependencies = disposable::is_dependency_folder(&source);
        if !source.exists() || listed.is_whitelist() || disposable::is_virtualenv(&source) {
            continue;
        }
        if is_dependencies || listed.is_ignore() && (!is_folder || source.is_symlink()) {
            wanted.push(path);
        } else if is_folder && !source.is_symlink() {
            let may_hold_listed =
                !patterns.is_empty() && !disposable::is_cache(&source) && !source.join(".git").exists();
            if listed.is_ignore() && patterns.num_whitelists() == 0 {
                wanted.push(path);
            } else if listed.is_ignore() || may_hold_listed {
                // A folder that cannot be read, such as a container's volume, holds nothing to copy.
                candidates.extend(
                    fs::read_dir(&source)
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|entry| path.join(entry.file_name())),
                );
            }
        }
    }
    wanted.sort();
    Ok(wanted)
}

/// Copies between two checkouts, with reflinks where the file system has them.
pub struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    /// No copy is dated later, so that no cache looks newer than the files that git checked out.
    latest: SystemTime,
}

impl<'a> Copier<'a> {
    pub fn into_worktree(from: &'a Path, to: &'a Path) -> Result<Self> {
        let made = fs::metadata(to.join(".git"))?.modified()?;
        Ok(Self { from, to, latest: made - Duration::from_secs(2) })
    }

    pub fn into_archive(from: &'a Path, to: &'a Path) -> Self {
        Self { from, to, latest: SystemTime::now() }
    }

    /// Copies `path` unless the destination has it. The copy appears whole or not at all.
    pub fn copy(&self, path: &Path) -> Result<()> {
        let (source, target) = (self.from.join(path), self.to.join(path));
        // A link among the folders above could lead the copy out of the destination.
        let is_behind_link =
            path.ancestors().skip(1).any(|folder| folder != "" && self.to.join(folder).is_symlink());
        let name = format!(".{}.copying", self.to.file_name().unwrap_or_default().display());
        // The name is fixed, so that what a kill left of an earlier copy can be removed.
        let _ = fs::remove_dir_all(self.to.with_file_name(&name));
        if is_behind_link || target.symlink_metadata().is_ok() {
            return Ok(());
        }
        let copy = || -> Result<()> {
            let folder = target.parent().context("the path has no folder")?;
            fs::create_dir_all(folder)?;
            // Beside the destination, so that a kill leaves no stray file for git to commit.
            let beside = self.to.parent().filter(|_| self.to.join(".git").is_file()).unwrap_or(folder);
            let scratch = tempfile::Builder::new()
                .prefix(&name)
                .rand_bytes(0)
                .tempdir_in(beside)
                .or_else(|_| tempfile::tempdir_in(folder))?;
            let draft = scratch.path().join("copy");
            // The path itself is followed if it is a link; links inside a folder stay links.
            self.copy_entry(&source.canonicalize().unwrap_or_else(|_| source.clone()), &draft)?;
            if draft.symlink_metadata().is_ok() {
                fs::rename(draft, &target)?;
            }
            Ok(())
        };
        copy().with_context(|| format!("cannot copy {} to {}", source.display(), target.display()))
    }

    fn copy_entry(&self, source: &Path, target: &Path) -> Result<()> {
        let metadata = source.symlink_metadata()?;
        if metadata.is_symlink() {
            let link = fs::read_link(source)?;
            let link = link.strip_prefix(self.from).map(|inside| self.to.join(inside)).unwrap_or(link);
            return Ok(std::os::unix::fs::symlink(link, target)?);
        } else if metadata.is_dir() && !disposable::is_virtualenv(source) {
            fs::create_dir(target)?;
            for entry in fs::read_dir(source)? {
                let name = entry?.file_name();
                self.copy_entry(&source.join(&name), &target.join(&name))?;
            }
            let mode = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions());
            fs::set_permissions(target, std::os::unix::fs::PermissionsExt::from_mode(mode | 0o700))?;
        } else if metadata.is_file() {
            reflink_copy::reflink_or_copy(source, target)?;
            fs::set_permissions(target, metadata.permissions())?;
        } else {
            return Ok(());
        }
        let modified =
            metadata.modified()?.min(self.latest).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let time = Timespec::try_from(modified)?;
        Ok(rustix::fs::utimensat(
            CWD,
            target,
            &Timestamps { last_access: time, last_modification: time },
            AtFlags::empty(),
        )?)
    }
}

/// Whether the file or folder `copy` holds nothing that `original` lacks.
pub fn is_unchanged_copy(copy: &Path, original: &Path) -> bool {
    if copy.is_symlink() {
        return original.is_symlink();
    }
    match fs::read_dir(copy) {
        Ok(mut entries) => entries.all(|entry| {
            entry.is_ok_and(|entry| is_unchanged_copy(&entry.path(), &original.join(entry.file_name())))
        }),
        Err(_) => {
            let size = |file: &Path| {
                file.metadata().ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
            };
            size(copy).is_some()
                && size(copy) == size(original)
                && fs::read(copy).is_ok_and(|bytes| fs::read(original).is_ok_and(|other| bytes == other))
        }
    }
}
