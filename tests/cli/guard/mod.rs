//! The hooks and the audit, met through plain git commands.

mod agents;
mod audit;
mod commands;
mod damage;
mod installation;
mod managers;
mod random;
mod setup;

use crate::lab::Lab;

/// The branch of drip-1.
const BRANCH: &str = "tf/drip-1-skip-rain";

/// Git, with the guard switched off.
const OFF: &str = "git -c core.hooksPath=/dev/null -c hook.git-tf-reference-transaction.enabled=false";

impl Lab {
    /// Adds an empty remote `origin` at `$LAB/up`.
    fn with_origin(self, visibility: &str) -> Self {
        self.ok("git init -q --bare $LAB/up; git remote add origin $LAB/up");
        self.ok(&format!("git config ticket-flow.visibility {visibility}"));
        self
    }

    /// Makes the branch `leak`, which holds a made-up token, without checking it out.
    fn with_leak(self) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let key: String = (0..16).map(|_| random.char('A'..='Z')).collect();
        self.write("../leak", format!("KEY={}{key}\n", "AKIA"));
        self.ok(r#"tree=$(printf '100644 blob %s\tkey.sh\n' $(git hash-object -w $LAB/leak) | git mktree)
            git branch leak $(git commit-tree -p main -m Leak $tree)"#);
        self
    }

    /// Pushes the branch `leak`, which the scan must refuse, and only once.
    #[track_caller]
    fn assert_leak_is_refused(&self, story: &str) {
        let ran = self.run("git push origin leak");
        assert_eq!(self.out("git -C $LAB/up for-each-ref refs/heads/leak"), "", "{story}");
        assert_eq!(ran.stderr.matches("git tf refuses").count(), 1, "{story}: {}", ran.stderr);
        ran.says("key.sh");
    }

    /// Runs a command that would bring drip-1's commits onto trunk, which the guard must refuse, and only once.
    #[track_caller]
    fn assert_trunk_is_kept(&self, command: &str, story: &str) -> crate::lab::Ran {
        let before = self.tip("main");
        let ran = self.git(command);
        assert_eq!(self.tip("main"), before, "{story}");
        assert_eq!(ran.stderr.matches("git tf refuses").count(), 1, "{story}: {}", ran.stderr);
        ran
    }

    /// The names and contents of all hook files, and the repository's config.
    fn hooks_and_config(&self) -> String {
        self.out("cd .git; find *hooks* -type f | sort | xargs cksum; cat config")
    }

    /// Whether this git runs hooks that are declared in config.
    fn has_backstop(&self) -> bool {
        self.run("git -c hook.a.event=pre-auto-gc -c hook.a.command=true hook list pre-auto-gc").code == 0
    }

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
