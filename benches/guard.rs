//! What the `reference-transaction` hook adds to work that has nothing to do with a ticket.
//!
//! The baseline has an empty `#!/bin/sh` hook, since git's starting it is a cost that no hook avoids.
//! It declares an empty hook in config too, as the guard does: git 2.54 and later start both.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::time::Duration;

use support::scratch::Scratch;
use support::timing::{compare, interleave, time};

const COMMIT: [&str; 4] = ["commit", "--quiet", "--allow-empty", "--message=More"];

fn main() {
    println!("guard: {}", Scratch::with_files(1).git(&["version"]).trim());
    let pair = guarded_and_empty(1, 1);
    race("a commit on trunk", &pair, 101, 2.0, |scratch| time(|| scratch.git(&COMMIT)));

    for scratch in &pair {
        scratch.shell(
            "git switch -qc side; for n in $(seq 100); do echo $n > side$n; git add .; git commit -qm $n; done
            git clone -q --bare . ../up; seq 2000 | sed 's,.*,create refs/heads/b& HEAD,' | git -C ../up update-ref --stdin",
        );
    }
    race("a 100-commit rebase", &pair, 7, 1.3, |scratch| {
        time(|| scratch.git(&["rebase", "--force-rebase", "main"]))
    });
    race("a commit on another branch", &pair, 101, 1.3, |scratch| time(|| scratch.git(&COMMIT)));
    race("a 2,000-ref fetch", &pair, 5, 1.3, |scratch| {
        let elapsed =
            time(|| scratch.git(&["fetch", "--quiet", "../up", "refs/heads/b*:refs/remotes/up/b*"]));
        scratch.shell("rm -r .git/refs/remotes .git/logs/refs/remotes");
        elapsed
    });

    let busy = guarded_and_empty(200, 50_000);
    race("on trunk, 200 tickets, 50,000 commits", &busy, 101, 2.0, |scratch| time(|| scratch.git(&COMMIT)));
}

/// Two like repositories, in which each ticket has a commit that has not landed.
fn guarded_and_empty(tickets: usize, commits: usize) -> [Scratch; 2] {
    let pair = [(); 2].map(|()| Scratch::with_files(25));
    for scratch in &pair {
        scratch.shell(&format!(
            r#"seq {commits} | awk '{{ print "commit refs/heads/main\ncommitter B <b@example.invalid> " 1700000000+$1 " +0000\ndata 0";
                if ($1 == 1) print "from refs/heads/main^0" }}' | git fast-import --quiet
            git tf init --verify true
            for n in $(seq {tickets}); do
                git -C "$(git tf pickup $(git tf new Work --check true))" commit -q --allow-empty -m $n
            done"#
        ));
    }
    pair[1].shell("git tf hooks uninstall; cd .git/hooks; echo '#!/bin/sh' > reference-transaction; chmod +x reference-transaction");
    pair[1]
        .shell("git config hook.empty.event reference-transaction; git config hook.empty.command 'exit 0;'");
    pair
}

fn race(
    name: &str,
    [guarded, empty]: &[Scratch; 2],
    rounds: usize,
    target: f64,
    work: fn(&Scratch) -> Duration,
) {
    let [with_guard, with_empty] = interleave(rounds, [&mut || work(guarded), &mut || work(empty)]);
    compare((name, &with_guard), ("with an empty hook", &with_empty), Some(target));
}
