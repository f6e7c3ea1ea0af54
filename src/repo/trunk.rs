//! Moving trunk forward, wherever it is checked out.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Checkout, Oid, Presence, Repo, branch_ref};
use crate::process::interrupt;

/// A person's commit, or their editor's `git status`, holds the index for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const LOCK_POLL: Duration = Duration::from_millis(200);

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
    /// Another git command holds the index or the ref. The line names the file.
    Locked {
        complaint: String,
    },
}

impl Repo {
    /// Moves `trunk` from `from` to its child `to`. The user's edits in its checkout survive.
    pub fn advance(&self, trunk: &str, from: &Oid, to: &Oid, why: &str) -> Result<Advance> {
        let start = Instant::now();
        loop {
            match self.try_advance(trunk, from, to, why)? {
                Advance::Locked { .. } if start.elapsed() < LOCK_PATIENCE => std::thread::sleep(LOCK_POLL),
                advance => return Ok(advance),
            }
            interrupt::check()?;
        }
    }

    fn try_advance(&self, trunk: &str, from: &Oid, to: &Oid, why: &str) -> Result<Advance> {
        let name = branch_ref(trunk);
        let mut command = self.git(["update-ref", "-m", why, &name]).args([to, from]);
        let mut checked_out = None;
        for worktree in self.worktrees()? {
            let checkout = Checkout::new(&worktree.dir);
            let holds_trunk = worktree.head.clone().or_else(|| checkout.rebasing()).as_ref() == Some(&name);
            if !holds_trunk || !checkout.exists() {
                continue;
            }
            if let Some(operation) = checkout.operation()? {
                return Ok(Advance::Busy { checkout: worktree.dir, operation });
            }
            let flags =
                ["--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];
            command = checkout.git(["merge"]).args(flags).arg(to).env("GIT_REFLOG_ACTION", why);
            command = command.config(&format!("branch.{trunk}.mergeOptions"), "");
            checked_out = Some(worktree.dir);
            break;
        }
        if self.tip(trunk)?.as_ref() != Some(from) {
            return Ok(Advance::Moved);
        }
        let output = command.output()?;
        match self.tip(trunk)? {
            Some(tip) if self.contains(&tip, to)? => return Ok(Advance::Done),
            tip if tip.as_ref() != Some(from) => return Ok(Advance::Moved),
            _ => {}
        }
        // In every language, git sets the names of such files off with a tab.
        let files: Vec<_> =
            output.complaint().iter().filter_map(|line| line.strip_prefix('\t')).map(str::to_owned).collect();
        match checked_out {
            Some(dir) if self.complete_half_written(Checkout::new(&dir), &files, to)? => {
                self.try_advance(trunk, from, to, why)
            }
            Some(checkout) if !files.is_empty() => Ok(Advance::InTheWay { checkout, files }),
            _ => match output.complaint().into_iter().find(|line| line.contains(".lock")) {
                Some(complaint) => Ok(Advance::Locked { complaint }),
                None => output.successful().map(|_| Advance::Moved),
            },
        }
    }

    /// A merge that ran out of disk leaves its own files in its way. False if any holds more than `to` has.
    fn complete_half_written(&self, checkout: Checkout, files: &[String], to: &Oid) -> Result<bool> {
        for file in files {
            let (Ok(found), Some(wanted)) = (std::fs::read(checkout.dir.join(file)), self.read(to, file)?)
            else {
                return Ok(false);
            };
            match checkout.presence(file)? {
                Some(Presence::Untracked) if wanted.starts_with(&found) => {}
                Some(Presence::Tracked { staged: false, .. }) if wanted == found => {}
                _ => return Ok(false),
            }
        }
        if !files.is_empty() {
            checkout
                .git(["checkout", to.as_str(), "--"])
                .args(files)
                .env("GIT_LITERAL_PATHSPECS", "1")
                .without_hooks()
                .run()?;
        }
        Ok(!files.is_empty())
    }
}
