//! What `git tf flow` costs over the same work done with plain git, when agent and recipe are instant.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::fs;
use std::path::Path;
use std::time::Duration;

use support::scratch::Scratch;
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
    let [fresh, used, unfenced, plain, thrifty] = [(); 5].map(|()| Scratch::with_files(FILES));
    init(&used);
    init(&unfenced);
    unfenced.git(&["config", "ticket-flow.sandbox", "off"]);
    print!("{}", used.shell("git tf status | grep Sandbox"));
    let kept_checkout = thrifty.root.join("verification");
    add_verification_worktree(&thrifty, &kept_checkout);

    let [first, later, without_sandbox, two_worktrees, one_worktree] = interleave(
        ROUNDS,
        [
            &mut || {
                forget_git_tf(&fresh);
                init(&fresh);
                flow(&fresh)
            },
            &mut || flow(&used),
            &mut || flow(&unfenced),
            &mut || plain_git(&plain, None),
            &mut || plain_git(&thrifty, Some(&kept_checkout)),
        ],
    );
    let baseline = ("plain git, two new worktrees", &two_worktrees);
    compare(("git tf flow, the first in a repository", &first), baseline, Some(TARGET));
    compare(("git tf flow, a later one", &later), baseline, Some(1.5));
    compare(("git tf flow, a later one", &later), ("the same with no sandbox", &without_sandbox), Some(1.15));
    // A later flow reuses its verification checkout. This baseline is given the same advantage.
    compare(
        ("git tf flow, a later one", &later),
        ("plain git, keeping its verification worktree", &one_worktree),
        None,
    );
}

fn init(scratch: &Scratch) {
    scratch.git(&["tf", "init", "--verify", RECIPE, "--agent", AGENT]);
}

/// Removes the store and the verification checkout, so that the next flow is a first one.
fn forget_git_tf(scratch: &Scratch) {
    if scratch.repo.join(".git/tf").exists() {
        fs::remove_dir_all(scratch.repo.join(".git/tf")).unwrap();
        fs::remove_dir_all(scratch.repo.join(".git/tf-backup")).unwrap();
        fs::remove_dir_all(scratch.root.join("repo.worktrees")).unwrap();
        for name in scratch.git(&["for-each-ref", "--format=%(refname)", "refs/tf", "refs/notes"]).lines() {
            scratch.git(&["update-ref", "-d", name]);
        }
    }
}

fn flow(scratch: &Scratch) -> Duration {
    let id = scratch.git(&["tf", "new", "Do the work", "--check", CHECK]);
    let elapsed = time_landing(scratch, || {
        scratch.git(&["tf", "flow", id.trim()]);
    });
    let ticket: serde_json::Value =
        serde_json::from_str(&scratch.git(&["tf", "show", id.trim(), "--json"])).unwrap();
    assert_eq!(ticket["state"], "done");
    elapsed
}

/// Verifies in `kept_checkout` if there is one, else in a worktree that is made and removed.
fn plain_git(scratch: &Scratch, kept_checkout: Option<&Path>) -> Duration {
    let work = scratch.root.join("work");
    let new_checkout = scratch.root.join("verification");
    let checkout = kept_checkout.unwrap_or(&new_checkout);
    time_landing(scratch, || {
        scratch.git(&["worktree", "add", "--quiet", "-b", "work", work.to_str().unwrap(), "main"]);
        scratch.run(&work, "sh", &["-c", AGENT]);
        scratch.run(&work, "git", &["add", "--all"]);
        scratch.run(&work, "git", &["commit", "--quiet", "--message", "Do the work"]);

        // A kept checkout is at main already: main moved to its last merge.
        if kept_checkout.is_none() {
            add_verification_worktree(scratch, checkout);
        }
        scratch.run(checkout, "git", &["merge", "--quiet", "--no-ff", "--no-edit", "work"]);
        scratch.run(checkout, "sh", &["-c", RECIPE]);
        scratch.run(checkout, "sh", &["-c", CHECK]);
        let merge = scratch.run(checkout, "git", &["rev-parse", "HEAD"]);
        scratch.git(&["merge", "--quiet", "--ff-only", merge.trim()]);

        scratch.git(&["worktree", "remove", work.to_str().unwrap()]);
        if kept_checkout.is_none() {
            scratch.git(&["worktree", "remove", checkout.to_str().unwrap()]);
        }
        scratch.git(&["branch", "--quiet", "--delete", "work"]);
    })
}

fn add_verification_worktree(scratch: &Scratch, path: &Path) {
    scratch.git(&["worktree", "add", "--quiet", "--detach", path.to_str().unwrap(), "main"]);
}

/// Times `land`, then makes sure that it merged the agent's edit and left no branch.
fn time_landing(scratch: &Scratch, land: impl FnOnce()) -> Duration {
    let before = scratch.git(&["rev-parse", "main"]);
    let elapsed = time(land);
    assert_eq!(scratch.git(&["rev-parse", "main^1"]), before);
    assert_eq!(scratch.git(&["diff", "--numstat", "main^1", "main^2"]), "1\t0\twork.txt\n");
    assert_eq!(scratch.git(&["branch", "--format=%(refname:short)"]), "main\n");
    elapsed
}
