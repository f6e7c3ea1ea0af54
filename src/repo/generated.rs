//! Telling the ignored files that someone wrote from those that a tool generated.
//!
//! A folder's name does not settle it: `build/` and `vendor/` hold both. So the files that pickup
//! copies in and that setup writes are recorded, and any other file counts as someone's work unless
//! it is plainly a tool's.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Checkout, disposable};

/// In the worktree's git dir, so that it goes when the worktree does.
const RECORD_FILE: &str = "tf-generated.json";
/// Package managers write one of these into `node_modules` as an install ends.
const INSTALL_MARKERS: [&str; 5] = [
    ".package-lock.json",
    ".modules.yaml",
    ".pnpm-workspace-state-v1.json",
    ".yarn-integrity",
    ".yarn-state.yml",
];

/// Changes when a file is written.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    /// Seconds and nanoseconds.
    modified: (i64, i64),
}

impl Stamp {
    fn of(metadata: &fs::Metadata) -> Self {
        Self { size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }

    /// For a folder with all that is in it.
    fn of_tree(path: &Path) -> Self {
        let Ok(metadata) = path.symlink_metadata() else { return Self::default() };
        let mut stamp = Self::of(&metadata);
        if metadata.is_dir() {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                let inner = Self::of_tree(&entry.path());
                stamp.size += inner.size;
                stamp.modified = stamp.modified.max(inner.modified);
            }
        }
        stamp
    }
}

/// The generated files of one worktree.
pub struct Generated<'a> {
    worktree: &'a Path,
    stamps: BTreeMap<String, Stamp>,
}

impl<'a> Generated<'a> {
    /// Without a readable record nothing is known to be generated, so more is kept.
    pub fn read(worktree: &'a Path) -> Result<Self> {
        let json = fs::read(Checkout::new(worktree).git_dir()?.join(RECORD_FILE)).unwrap_or_default();
        Ok(Self { worktree, stamps: serde_json::from_slice(&json).unwrap_or_default() })
    }

    /// Runs `step`, and records the ignored files that it wrote, whether or not it succeeds.
    pub fn record<T>(worktree: &'a Path, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = ignored_files(worktree)?;
        let result = step();
        let mut generated = Self::read(worktree)?;
        for (path, stamp) in ignored_files(worktree)? {
            if before.get(&path) != Some(&stamp) {
                generated.stamps.insert(path.display().to_string(), stamp);
            }
        }
        fs::write(
            Checkout::new(worktree).git_dir()?.join(RECORD_FILE),
            serde_json::to_vec(&generated.stamps)?,
        )?;
        result
    }

    /// The files and folders at or under the path `ignored` that may be someone's work.
    pub fn work_in(&self, ignored: &Path) -> Vec<PathBuf> {
        // A folder that ignores itself, as a virtualenv does, is listed by git entry by entry.
        let mut folders = ignored.ancestors().skip(1).filter(|folder| *folder != "");
        if let Some(folder) = folders.find(|folder| disposable::is_tool_folder(&self.worktree.join(folder)))
            && self.worktree.join(folder).join(".gitignore").exists()
        {
            return self.work_in(folder).into_iter().filter(|path| path.starts_with(ignored)).collect();
        }
        let is_output = disposable::is_build_output(self.worktree, ignored);
        let files = possible_work(self.worktree, ignored);
        let count = files.len();
        let mut work = Vec::new();
        for (path, stamp) in files {
            let is_generated = self.stamps.get(&path.display().to_string()) == Some(&stamp);
            let is_compiled = || stamp.size == 0 || disposable::is_compiled(&self.worktree.join(&path));
            if !(is_generated || is_output && is_compiled()) {
                work.push(path);
            }
        }
        // A folder of someone's own is kept whole, with its links and empty folders.
        if !is_output && count > 0 && work.len() == count { vec![ignored.to_owned()] } else { work }
    }
}

fn ignored_files(worktree: &Path) -> Result<BTreeMap<PathBuf, Stamp>> {
    let flags = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let mut files = BTreeMap::new();
    for listed in Checkout::new(worktree).git(["ls-files"]).args(flags).paths()? {
        // Git ends a folder's name with a slash.
        files.extend(possible_work(worktree, listed.components().as_path()));
    }
    Ok(files)
}

/// The files at or under `start`, apart from those in places that only a tool writes to. A nested
/// repository counts as one file. Links are left out, since they hold nothing.
fn possible_work(worktree: &Path, start: &Path) -> Vec<(PathBuf, Stamp)> {
    let mut files = Vec::new();
    // Each with the time of the install that it may be part of.
    let mut pending = vec![(start.to_owned(), None)];
    while let Some((path, installed)) = pending.pop() {
        let full_path = worktree.join(&path);
        let Ok(metadata) = full_path.symlink_metadata() else { continue };
        if metadata.is_file() {
            let stamp = Stamp::of(&metadata);
            if installed.is_none_or(|time| stamp.modified > time) {
                files.push((path, stamp));
            }
        } else if !metadata.is_dir() {
            continue;
        } else if full_path.join(".git").is_dir() {
            files.push((path, Stamp::of_tree(&full_path)));
        } else if disposable::is_tool_folder(&full_path) {
            for kept in disposable::strays_in(worktree, &path) {
                let stamp = Stamp::of_tree(&worktree.join(&kept));
                files.push((kept, stamp));
            }
        } else {
            let installed = installed.or_else(|| last_install(&full_path));
            match fs::read_dir(&full_path) {
                Ok(entries) => {
                    pending.extend(entries.flatten().map(|entry| (path.join(entry.file_name()), installed)))
                }
                // It cannot be copied either, and that failure keeps the worktree.
                Err(_) => files.push((path, Stamp::of(&metadata))),
            }
        }
    }
    files
}

/// When a package manager last filled `folder`, if that is a `node_modules`.
fn last_install(folder: &Path) -> Option<(i64, i64)> {
    if !folder.ends_with("node_modules") {
        return None;
    }
    let markers = INSTALL_MARKERS.iter().filter_map(|name| folder.join(name).metadata().ok());
    markers.map(|marker| Stamp::of(&marker).modified).max()
}
