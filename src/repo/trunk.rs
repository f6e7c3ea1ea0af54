//! Moving trunk forward, wherever it is checked out.
//!
//! `git merge` moves whichever branch is checked out when it runs, and the user can switch at any
//! moment. So the files and the ref are updated apart, the ref by its name. Afterwards the files are
//! put right in any checkout that has switched meanwhile.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Checkout, Edit, FileChange, Oid, Presence, Repo, branch_ref};
use crate::process::interrupt;

/// A person's commit, or their editor's `git status`, holds the index for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const LOCK_POLL: Duration = Duration::from_millis(200);
/// How often a failure with no visible cause is tried again. Its cause may have just gone away.
const RETRIES: u32 = 2;
/// Keeps a command line within the system's limit.
const PATHS_PER_COMMAND: usize = 200;

/// Updates the files from commit `$1` to `$2`, and then the refs named on stdin. As an alias it is
/// one git command, which carries on if `git tf` is killed. It exits `REFS_REFUSED` if only the files
/// were updated.
const FAST_FORWARD: &str = r#"!f() {
    git read-tree -m -u --no-recurse-submodules "$1" "$2" </dev/null || exit 1
    git update-ref -m "$3" --stdin || exit 2
}; f"#;
const REFS_REFUSED: i32 = 2;

pub enum Advance {
    Done,
    /// Trunk is no longer where the caller saw it.
    Moved,
    /// The user's uncommitted files would be overwritten.
    InTheWay {
        checkout: PathBuf,
        files: Vec<String>,
    },
    /// The user is in the middle of a merge, a rebase or the like on trunk.
    Busy {
        checkout: PathBuf,
        operation: &'static str,
    },
    /// Another git command holds the index or the ref.
    Locked {
        lock_file: PathBuf,
    },
}

enum Attempt {
    Ended(Advance),
    /// Git refused, and nothing is seen to be in its way.
    Failed(anyhow::Error),
}

struct FastForward<'a> {
    repo: &'a Repo,
    trunk: &'a str,
    from: &'a Oid,
    to: &'a Oid,
    /// The message for the reflog.
    why: &'a str,
}

impl Repo {
    /// Moves `trunk` from `from` to its child `to`, and no other branch. The user's edits in its
    /// checkout survive.
    pub fn advance(&self, trunk: &str, from: &Oid, to: &Oid, why: &str) -> Result<Advance> {
        let fast_forward = FastForward { repo: self, trunk, from, to, why };
        let start = Instant::now();
        let mut retries = 0;
        loop {
            match fast_forward.attempt()? {
                Attempt::Ended(Advance::Locked { .. }) if start.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(LOCK_POLL)
                }
                Attempt::Ended(advance) => return Ok(advance),
                Attempt::Failed(_) if retries < RETRIES => retries += 1,
                Attempt::Failed(error) => return Err(error),
            }
            interrupt::check()?;
        }
    }
}

impl FastForward<'_> {
    fn attempt(&self) -> Result<Attempt> {
        let dir = self.trunk_checkout()?;
        let checkout = dir.as_deref().map(Checkout::new);
        if let Some(obstacle) = self.obstacle(checkout)? {
            return Ok(Attempt::Ended(obstacle));
        }
        let update_trunk = format!("update {} {} {}\n", branch_ref(self.trunk), self.to, self.from);
        let command = match checkout {
            Some(checkout) => checkout
                .git_as_user(["tf-fast-forward", self.from.as_str(), self.to.as_str(), self.why])
                .config("alias.tf-fast-forward", FAST_FORWARD)
                .input(format!("{update_trunk}update ORIG_HEAD {}\n", self.from)),
            None => self.repo.git(["update-ref", "-m", self.why, "--stdin"]).input(update_trunk),
        };
        let output = command.output()?;
        if output.status.success() {
            self.finish(checkout)?;
            return Ok(Attempt::Ended(Advance::Done));
        }

        if let Some(checkout) = checkout {
            if output.status.code() == Some(REFS_REFUSED) {
                self.take_back_files(checkout)?;
            } else if self.trunk_checkout()? == dir && self.repo.tip(self.trunk)?.as_ref() == Some(self.from)
            {
                if let Some(obstacle) = self.clear_the_way(checkout)? {
                    return Ok(Attempt::Ended(obstacle));
                }
                // `read-tree` takes a file that was only touched for an edited one.
                checkout.git_as_user(["update-index", "-q", "--refresh"]).output()?;
            }
        }
        Ok(match (self.obstacle(checkout)?, output.successful()) {
            (None, Err(error)) => Attempt::Failed(error),
            (obstacle, _) => Attempt::Ended(obstacle.unwrap_or(Advance::Moved)),
        })
    }

    /// The checkout that is on trunk, or is rebasing it.
    fn trunk_checkout(&self) -> Result<Option<PathBuf>> {
        let name = Some(branch_ref(self.trunk));
        for worktree in self.repo.worktrees()? {
            let checkout = Checkout::new(&worktree.dir);
            if worktree.head.or_else(|| checkout.rebasing()) == name && self.repo.owns(checkout.dir) {
                return Ok(Some(worktree.dir));
            }
        }
        Ok(None)
    }

    /// What is known, before git is asked, to keep trunk from moving.
    fn obstacle(&self, checkout: Option<Checkout>) -> Result<Option<Advance>> {
        let common_dir = &self.repo.common_dir;
        let mut locks = vec![
            common_dir.join(format!("{}.lock", branch_ref(self.trunk))),
            common_dir.join("reftable/tables.list.lock"),
        ];
        if let Some(checkout) = checkout {
            if let Some(operation) = checkout.operation()? {
                return Ok(Some(Advance::Busy { checkout: checkout.dir.into(), operation }));
            }
            let git_dir = checkout.git_dir()?;
            locks.extend(["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| git_dir.join(name)));
        }
        match self.repo.tip(self.trunk)? {
            Some(tip) if tip == *self.from => {}
            Some(tip) if self.repo.contains(&tip, self.to)? => return Ok(Some(Advance::Done)),
            _ => return Ok(Some(Advance::Moved)),
        }
        if let Some(lock) = locks.iter().find(|lock| lock.exists()) {
            return Ok(Some(Advance::Locked { lock_file: lock.clone() }));
        }
        // `read-tree` would overwrite an ignored file without asking.
        match checkout {
            Some(checkout) if !self.untracked_files(checkout)?.is_empty() => self.clear_the_way(checkout),
            _ => Ok(None),
        }
    }

    /// Follows up a move of trunk, whose files were updated in `updated`.
    fn finish(&self, updated: Option<Checkout>) -> Result<()> {
        let dir = self.trunk_checkout()?;
        if let Some(updated) = updated {
            if Some(updated.dir) == dir.as_deref() {
                // As after `git merge`, the hook's exit code changes nothing.
                updated.git_as_user(["hook", "run", "--ignore-missing", "post-merge", "--", "0"]).output()?;
                return Ok(());
            }
            self.take_back_files(updated)?;
        }
        // This one has switched to trunk meanwhile, perhaps before it moved.
        if let Some(checkout) = dir.as_deref().map(Checkout::new)
            && self.untracked_files(checkout)?.is_empty()
        {
            move_files(checkout, self.from, self.to)?;
        }
        Ok(())
    }

    /// For a checkout that was given the files of `to`, and whose HEAD has not moved there.
    fn take_back_files(&self, checkout: Checkout) -> Result<()> {
        match checkout.head()? {
            Some(head) => move_files(checkout, self.to, &head),
            None => Ok(()),
        }
    }

    /// The untracked and ignored files that lie where `to` adds something.
    fn untracked_files(&self, checkout: Checkout) -> Result<Vec<PathBuf>> {
        let mut occupied = BTreeSet::new();
        for FileChange { path, edit } in self.repo.changes(self.from, self.to)? {
            // Git leaves a repository that lies where a submodule is added as it is.
            let is_submodule = || self.repo.gitlink(self.to, &path).map(|link| link.is_some());
            if edit != Edit::Added || checkout.dir.join(&path).is_dir() && is_submodule()? {
                continue;
            }
            for part in path.ancestors().filter(|part| *part != Path::new("")) {
                let Ok(found) = checkout.dir.join(part).symlink_metadata() else { continue };
                if part == path || !found.is_dir() {
                    occupied.insert(part.to_owned());
                }
            }
        }
        let mut untracked = Vec::new();
        for paths in Vec::from_iter(occupied).chunks(PATHS_PER_COMMAND) {
            let list = checkout.git_as_user(["ls-files", "-z", "--others", "--"]).args(paths);
            untracked.extend(list.env("GIT_LITERAL_PATHSPECS", "1").paths()?);
        }
        Ok(untracked)
    }

    /// The tracked files with edits that `to` would overwrite.
    fn edited_files(&self, checkout: Checkout) -> Result<Vec<PathBuf>> {
        let changes = self.repo.changes(self.from, self.to)?;
        let changed: HashSet<_> = changes.iter().map(|change| change.path.as_path()).collect();
        // Git keeps what is staged as `to` has it, so only the other files can be in its way.
        let staged_otherwise = checkout
            .git_as_user(["diff-index", "--cached", "--name-only", "-z"])
            .arg(self.to)
            .arg("--")
            .paths()?;
        let staged_otherwise: HashSet<_> = staged_otherwise.into_iter().collect();
        let mut files = Vec::new();
        for edit in checkout.edits()?.into_iter().chain(checkout.hidden_edits()?) {
            if matches!(edit.presence, Presence::Tracked { .. } | Presence::Unmerged)
                && edit.path.ancestors().any(|part| changed.contains(part))
                && staged_otherwise.contains(&edit.path)
            {
                files.push(edit.path);
            }
        }
        Ok(files)
    }

    /// Names the user's files that are in the way. If they are only
    /// what an earlier landing wrote before it ran out of disk, it completes them instead.
    fn clear_the_way(&self, checkout: Checkout) -> Result<Option<Advance>> {
        let files = [self.edited_files(checkout)?, self.untracked_files(checkout)?].concat();
        for file in &files {
            if !self.is_half_written(checkout, file)? {
                let files = files.iter().map(|file| file.display().to_string()).collect();
                return Ok(Some(Advance::InTheWay { checkout: checkout.dir.into(), files }));
            }
        }
        for files in files.chunks(PATHS_PER_COMMAND) {
            let complete = checkout.git_as_user(["checkout", self.to.as_str(), "--"]).args(files);
            complete.env("GIT_LITERAL_PATHSPECS", "1").without_hooks().run()?;
        }
        Ok(None)
    }

    /// Whether `file` holds nothing that `to` lacks.
    fn is_half_written(&self, checkout: Checkout, file: &Path) -> Result<bool> {
        let (Ok(found), Some(wanted)) =
            (std::fs::read(checkout.dir.join(file)), self.repo.read(self.to, file)?)
        else {
            return Ok(false);
        };
        Ok(match checkout.presence(&file.to_string_lossy())? {
            Some(Presence::Untracked) => wanted.starts_with(&found),
            Some(Presence::Tracked { staged: false, .. }) => wanted == found,
            _ => false,
        })
    }
}

/// Changes the index and the files as a switch between two commits would, once no other git command
/// holds the index. Git refuses if that would overwrite an edit, and the checkout then stays as it is.
fn move_files(checkout: Checkout, from: &Oid, to: &Oid) -> Result<()> {
    let lock = checkout.git_dir()?.join("index.lock");
    let start = Instant::now();
    while lock.exists() && start.elapsed() < LOCK_PATIENCE {
        std::thread::sleep(LOCK_POLL);
    }
    checkout.git_as_user(["update-index", "-q", "--refresh"]).output()?;
    checkout.git_as_user(["read-tree", "-m", "-u", "--no-recurse-submodules"]).args([from, to]).output()?;
    Ok(())
}
