//! One folder of hooks.
//!
//! A hook that makes way for a shim goes to `<folder>.chained`, under its own name and at the same depth,
//! with links to its former neighbours, so that it still finds its files.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::{self, EXECUTABLE, entries, is_taken, name_of};
use super::managers::{is_lefthook_script, is_pre_commit_script};
use super::scripts::{FORWARDER, GUARD_HOOKS, appended_lines, holds, is_shim};
use crate::repo::Repo;

/// The name of the forwarding folder, in git's common dir.
pub const FORWARDING: &str = "tf-hooks";

const ALWAYS_FORWARDED: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
    pre-rebase post-checkout post-merge post-rewrite pre-auto-gc pre-receive update post-receive post-update
    sendemail-validate";
/// Git runs these for each commit, so a forwarder that has nothing to run is a waste. The forwarder of
/// `pre-commit` comes before them, and notices a new one.
const PER_COMMIT: &str = "prepare-commit-msg commit-msg post-commit";
/// These change what git does, or slow it down, merely by existing.
const FORWARDED_IF_PRESENT: &str = "push-to-checkout proc-receive post-index-change p4-changelist
    p4-prepare-changelist p4-post-changelist p4-pre-submit";

pub struct Folder {
    pub dir: PathBuf,
    chained: PathBuf,
}

impl Folder {
    pub fn at(dir: PathBuf) -> Self {
        Self { chained: dir.with_extension("chained"), dir }
    }

    /// Where git looks for hooks by default.
    pub fn default_of(repo: &Repo) -> Self {
        Self::at(repo.common_dir.join("hooks"))
    }

    /// Where git is sent to look instead. Its shims run the hooks that git would have found.
    pub fn forwarding_of(repo: &Repo) -> Self {
        Self::at(repo.common_dir.join(FORWARDING))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = [entries(&self.dir), entries(&self.chained)].concat();
        files.retain(|file| file.is_file() && file.extension().is_none_or(|extension| extension != "sample"));
        files.retain(|file| !self.is_neighbour_link(file));
        files
    }

    /// All that is not the guard's, here or among the hooks that have made way.
    pub fn users_files(&self) -> Vec<PathBuf> {
        let mut files = [entries(&self.dir), entries(&self.chained)].concat();
        files.retain(|file| file.extension().is_none_or(|extension| extension != "sample"));
        files.retain(|file| !self.is_neighbour_link(file) && !is_shim(file));
        files
    }

    /// Where the shim belongs. pre-commit keeps the first place, and calls `<name>.legacy` itself.
    pub fn slot(&self, name: &str) -> PathBuf {
        let first = self.dir.join(name);
        if is_pre_commit_script(&first) { first.with_extension("legacy") } else { first }
    }

    /// Puts the guard's shims in front. Returns a sentence for each hook that had to make way.
    pub fn install(&self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        // A link leads to a folder that is committed, or shared with other repositories.
        if self.dir.is_symlink() {
            return Ok(notes);
        }
        for hook in GUARD_HOOKS {
            notes.extend(self.place(hook.name, hook.shim)?);
        }
        self.link_neighbours()?;
        Ok(notes)
    }

    /// Forwards to `outer`. Unless `is_fixed`, that folder may differ with the worktree, or be filled later.
    pub fn install_forwarders(&self, outer: &Path, is_fixed: bool) -> Result<()> {
        let forward = |name: &str, is_wanted: bool| -> Result<()> {
            let is_present = is_taken(&outer.join(name)) || self.has_chained(name);
            if is_wanted || is_present {
                self.place(name, FORWARDER)?;
            } else if holds(&self.dir.join(name), FORWARDER) {
                fs::remove_file(self.dir.join(name))?;
            }
            Ok(())
        };
        for name in ALWAYS_FORWARDED.split_whitespace() {
            forward(name, true)?;
        }
        for name in PER_COMMIT.split_whitespace() {
            forward(name, !is_fixed)?;
        }
        for name in FORWARDED_IF_PRESENT.split_whitespace() {
            forward(name, false)?;
        }
        Ok(())
    }

    fn has_chained(&self, name: &str) -> bool {
        let file = self.chained.join(name);
        is_taken(&file) && !self.is_neighbour_link(&file)
    }

    fn place(&self, name: &str, shim: &str) -> Result<Option<String>> {
        self.free_old_name(name)?;
        let slot = self.slot(name);
        let chained = self.chained.join(name);
        if holds(&slot, shim) {
            return Ok(None);
        }
        let mut note = None;
        if is_shim(&slot) {
            if let Some(lines) = appended_lines(&slot) {
                append(&chained, &lines)?;
                note = Some(format!(
                    "Moved the lines that were added to the {name} hook to {}",
                    chained.display()
                ));
            }
        } else if is_taken(&slot) {
            self.move_over(&slot, &chained)?;
            note = Some(format!(
                "The {name} hook that was there runs after git tf's, from {}",
                chained.display()
            ));
        }
        files::write(&slot, shim, EXECUTABLE)?;
        Ok(note)
    }

    /// `lefthook install` renames a shim to `<name>.old`, and fails if that name is taken.
    fn free_old_name(&self, name: &str) -> Result<()> {
        let old = format!("{name}.old");
        let file = self.dir.join(&old);
        if is_shim(&file) {
            fs::remove_file(file)?;
        } else if is_taken(&file) {
            self.move_over(&file, &self.chained.join(old))?;
        }
        Ok(())
    }

    /// Moves `file` to `target`. What was there is kept under another name, unless it can be made again.
    fn move_over(&self, file: &Path, target: &Path) -> Result<()> {
        fs::create_dir_all(&self.chained)?;
        let is_same = fs::read(target).is_ok_and(|old| fs::read(file).is_ok_and(|new| old == new));
        let is_generated = is_shim(target) || is_lefthook_script(target) && is_lefthook_script(file);
        if is_same || is_generated || self.is_neighbour_link(target) {
            fs::remove_file(target)?;
        } else if is_taken(target) {
            let mut number = 1;
            let kept = |number: u32| self.chained.join(format!("{}.replaced-{number}", name_of(target)));
            while is_taken(&kept(number)) {
                number += 1;
            }
            fs::rename(target, kept(number))?;
        }
        Ok(fs::rename(file, target)?)
    }

    /// Moves what installers have written here to `default`, where it would have gone without git tf.
    pub fn hand_over_to(&self, default: &Self) -> Result<()> {
        for file in [entries(&self.chained), entries(&self.dir)].concat() {
            let name = name_of(&file);
            if self.is_neighbour_link(&file) {
                fs::remove_file(file)?;
            } else if !is_shim(&file) {
                fs::create_dir_all(&default.dir)?;
                default.move_over(&file, &default.dir.join(name))?;
            } else if let Some(lines) = appended_lines(&file) {
                let is_guarded = is_shim(&default.slot(&name));
                append(&if is_guarded { default.chained.join(name) } else { default.slot(&name) }, &lines)?;
                fs::remove_file(file)?;
            }
        }
        // Each stays if it holds something.
        let _ = fs::remove_dir(&self.chained);
        let _ = fs::remove_dir(&default.chained);
        Ok(())
    }

    /// What a link in the chained folder to `file`'s namesake in this folder holds.
    fn link_to(&self, file: &Path) -> PathBuf {
        Path::new("..").join(name_of(&self.dir)).join(name_of(file))
    }

    fn is_neighbour_link(&self, file: &Path) -> bool {
        file.read_link().is_ok_and(|target| target == self.link_to(file))
    }

    fn link_neighbours(&self) -> Result<()> {
        if !self.chained.exists() {
            return Ok(());
        }
        for file in entries(&self.chained) {
            if self.is_neighbour_link(&file) && (!file.exists() || is_shim(&file)) {
                fs::remove_file(file)?;
            }
        }
        for file in entries(&self.dir) {
            let link = self.chained.join(name_of(&file));
            let is_guarded = GUARD_HOOKS.iter().any(|hook| file.ends_with(hook.name));
            if !is_taken(&link) && !is_guarded && !is_shim(&file) {
                symlink(self.link_to(&file), link)?;
            }
        }
        Ok(())
    }

    /// Removes the shims, and puts back the hooks that made way.
    pub fn uninstall(&self) -> Result<()> {
        let has_shims = entries(&self.dir).iter().any(|file| is_shim(file));
        if self.dir.is_symlink() || !has_shims && !self.chained.exists() {
            return Ok(());
        }
        // This settles whatever has displaced or extended a shim.
        self.install()?;
        for file in entries(&self.dir) {
            if is_shim(&file) {
                fs::remove_file(file)?;
            }
        }
        for file in entries(&self.chained) {
            let slot = self.slot(&name_of(&file));
            if self.is_neighbour_link(&file) {
                fs::remove_file(&file)?;
            } else if !is_taken(&slot) {
                fs::rename(&file, slot)?;
            }
        }
        // Each stays if it still holds something.
        let _ = fs::remove_dir(&self.chained);
        if self.dir.ends_with(FORWARDING) {
            let _ = fs::remove_dir(&self.dir);
        }
        Ok(())
    }
}

/// Adds lines to a hook, or makes a shell script of them.
fn append(hook: &Path, lines: &str) -> Result<()> {
    let mut script = fs::read(hook).unwrap_or_else(|_| b"#!/bin/sh\n".into());
    script.extend(lines.as_bytes());
    files::write(hook, script, EXECUTABLE)
}
