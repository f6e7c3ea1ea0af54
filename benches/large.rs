//! The CPU that a later ticket costs in a large repository, counted in checkouts of that repository.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use support::scratch::Scratch;
use support::timing::{compare, interleave, machine_cpu};

const FILES: usize = 100_000;
const AGENT: &str =
    r#"test "$GIT_TF_ROLE" = review || touch $GIT_TF_TICKET; echo '{"status": "complete", "approve": true}'"#;

fn main() {
    println!("large: CPU time in a repository of {FILES} files");
    let scratch = Scratch::with_files(FILES);
    scratch.git(&["tf", "init", "--verify", "true", "--agent", AGENT]);
    let [ticket, checkout] = interleave(
        2,
        [
            &mut || {
                let id = scratch.git(&["tf", "new", "Work", "--check", "test -f $GIT_TF_TICKET"]);
                machine_cpu(|| drop(scratch.git(&["tf", "flow", id.trim()])))
            },
            &mut || {
                let cpu = machine_cpu(|| {
                    drop(scratch.git(&["worktree", "add", "--quiet", "--detach", "../plain"]))
                });
                scratch.git(&["worktree", "remove", "--force", "../plain"]);
                cpu
            },
        ],
    );
    compare(("git tf flow, a later one", &ticket), ("git worktree add", &checkout), Some(2.0));
}
