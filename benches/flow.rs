//! What `git tf flow` costs over the same work done with plain git, when agent and recipe are instant.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::fs;
use std::path::Path;
use std::time::Duration;

use support::sandbox::Sandbox;
use support::timing::{compare, interleave, time};

const FILES: usize = 5_000;
const ROUNDS: usize = 11;
const TARGET: f64 = 2.0;

/// Leaves its edit uncommitted, so that both sides pay for the commit.
const AGENT: &str = r#"test "$GIT_TF_ROLE" = review || echo done >> work.txt; echo '{"status": "complete", "approve": true}'"#;
const RECIPE: &str = "true";
/// Passes without the change too, so that all three trees are tried: the merge, before, and garbled.
const CHECK: &str = "grep -q done work.txt";

fn main() {
    println!("flow: one ticket in a repository of {FILES} files");
    let [fresh, used, plain, thrifty] = [(); 4].map(|()| Sandbox::with_files(FILES));
    init(&used);
    let kept_checkout = thrifty.root.join("verification");
    add_verification_worktree(&thrifty, &kept_checkout);

    let [first, later, two_worktrees, one_worktree] = interleave(
        ROUNDS,
        [
            &mut || {
                forget_git_tf(&fresh);
                init(&fresh);
                flow(&fresh)
            },
            &mut || flow(&used),
            &mut || plain_git(&plain, None),
            &mut || plain_git(&thrifty, Some(&kept_checkout)),
        ],
    );
    let baseline = ("plain git, two new worktrees", &two_worktrees);
    compare(("git tf flow, the first in a repository", &first), baseline, Some(TARGET));
    compare(("git tf flow, a later one", &later), baseline, Some(TARGET));
    // A later flow reuses its verification checkout. This baseline is given the same advantage.
    compare(
        ("git tf flow, a later one", &later),
        ("plain git, keeping its verification worktree", &one_worktree),
        None,
    );
}

fn init(sandbox: &Sandbox) {
    sandbox.git(&["tf", "init", "--verify", RECIPE, "--agent", AGENT]);
}

/// Removes the store and the verification checkout, so that the next flow is a first one.
fn forget_git_tf(sandbox: &Sandbox) {
    if sandbox.repo.join(".git/tf").exists() {
        fs::remove_dir_all(sandbox.repo.join(".git/tf")).unwrap();
        fs::remove_dir_all(sandbox.root.join("repo.worktrees")).unwrap();
        for name in sandbox.git(&["for-each-ref", "--format=%(refname)", "refs/tf", "refs/notes"]).lines() {
            sandbox.git(&["update-ref", "-d", name]);
        }
    }
}

fn flow(sandbox: &Sandbox) -> Duration {
    let id = sandbox.git(&["tf", "new", "Do the work", "--check", CHECK]);
    let elapsed = time_landing(sandbox, || {
        sandbox.git(&["tf", "flow", id.trim()]);
    });
    let ticket: serde_json::Value =
        serde_json::from_str(&sandbox.git(&["tf", "show", id.trim(), "--json"])).unwrap();
    assert_eq!(ticket["state"], "done");
    elapsed
}

/// Verifies in `kept_checkout` if there is one, else in a worktree that is made and removed.
fn plain_git(sandbox: &Sandbox, kept_checkout: Option<&Path>) -> Duration {
    let work = sandbox.root.join("work");
    let new_checkout = sandbox.root.join("verification");
    let checkout = kept_checkout.unwrap_or(&new_checkout);
    time_landing(sandbox, || {
        sandbox.git(&["worktree", "add", "--quiet", "-b", "work", work.to_str().unwrap(), "main"]);
        sandbox.run(&work, "sh", &["-c", AGENT]);
        sandbox.run(&work, "git", &["add", "--all"]);
        sandbox.run(&work, "git", &["commit", "--quiet", "--message", "Do the work"]);

        // A kept checkout is at main already: main moved to its last merge.
        if kept_checkout.is_none() {
            add_verification_worktree(sandbox, checkout);
        }
        sandbox.run(checkout, "git", &["merge", "--quiet", "--no-ff", "--no-edit", "work"]);
        sandbox.run(checkout, "sh", &["-c", RECIPE]);
        sandbox.run(checkout, "sh", &["-c", CHECK]);
        let merge = sandbox.run(checkout, "git", &["rev-parse", "HEAD"]);
        sandbox.git(&["merge", "--quiet", "--ff-only", merge.trim()]);

        sandbox.git(&["worktree", "remove", work.to_str().unwrap()]);
        if kept_checkout.is_none() {
            sandbox.git(&["worktree", "remove", checkout.to_str().unwrap()]);
        }
        sandbox.git(&["branch", "--quiet", "--delete", "work"]);
    })
}

fn add_verification_worktree(sandbox: &Sandbox, path: &Path) {
    sandbox.git(&["worktree", "add", "--quiet", "--detach", path.to_str().unwrap(), "main"]);
}

/// Times `land`, then makes sure that it merged the agent's edit and left no branch.
fn time_landing(sandbox: &Sandbox, land: impl FnOnce()) -> Duration {
    let before = sandbox.git(&["rev-parse", "main"]);
    let elapsed = time(land);
    assert_eq!(sandbox.git(&["rev-parse", "main^1"]), before);
    assert_eq!(sandbox.git(&["diff", "--numstat", "main^1", "main^2"]), "1\t0\twork.txt\n");
    assert_eq!(sandbox.git(&["branch", "--format=%(refname:short)"]), "main\n");
    elapsed
}
