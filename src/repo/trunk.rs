//! Moving trunk forward, wherever it is checked out.

use std::path::PathBuf;

use anyhow::Result;

use super::{Checkout, Oid, Repo, branch_ref};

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
}

impl Repo {
    /// Moves `trunk` from `from` to its child `to`. The user's edits in its checkout survive.
    pub fn advance(&self, trunk: &str, from: &Oid, to: &Oid, why: &str) -> Result<Advance> {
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
            Some(checkout) if !files.is_empty() => Ok(Advance::InTheWay { checkout, files }),
            _ => output.successful().map(|_| Advance::Moved),
        }
    }
}
