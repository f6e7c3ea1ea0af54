//! The hooks and the audit, met through plain git commands.

mod agents;
mod audit;
mod commands;
mod installation;
mod managers;
mod random;

use crate::lab::Lab;

/// The branch of drip-1.
const BRANCH: &str = "tf/drip-1-skip-rain";

impl Lab {
    /// Writes drip-1, picks it up and makes two commits on it.
    fn with_unlanded_work(self) -> Self {
        self.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf pickup 1");
        self.in_worktree(1, "echo skip > rain.txt; git add .; git commit -qm One; echo '# rain' >> water.sh; git commit -qam Two");
        self
    }

    /// Runs a script in which `$T` is the branch of drip-1.
    fn git(&self, script: &str) -> crate::lab::Ran {
        self.run(&format!("T={BRANCH}; export GIT_EDITOR=true; {script}"))
    }

    /// Refs, HEAD, index and files.
    fn everything(&self) -> String {
        self.out("git for-each-ref; git symbolic-ref HEAD; git status --porcelain=2; git diff; git reflog --all --format=%gD -- | grep -c refs/heads/")
    }

    fn has_reftable(&self) -> bool {
        self.run("git init -q --ref-format=reftable \"$LAB/tmp/reftable\"").code == 0
    }
}
