//! What a queue costs over a plain-git script, how that grows with its length, and its memory under a flood.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::time::Duration;

use support::scratch::Scratch;
use support::timing::{compare, interleave, time};

const FILES: usize = 50;
const TICKETS: usize = 16;
const ANSWER: &str = r#"echo '{"status": "complete", "approve": true}'"#;

/// The same steps by hand: eight worktrees and agents at once, and one checked merge at a time.
const PLAIN_GIT: &str = r#"
git worktree add -q --detach ../verification main
cat > ../ticket <<'TICKET'
set -e
flock ../worktrees.lock git worktree add -q -b t$1 ../t$1 main
(cd ../t$1; sleep 2; echo done > t-$1; git add -A; git commit -qm Work)
flock ../landing.lock sh -ec "cd ../verification; git merge -q --no-ff --no-edit t$1; sh -c true; sh -c 'test -f t-$1'
    git -C ../repo merge -q --ff-only \$(git rev-parse HEAD)"
flock ../worktrees.lock sh -ec "git worktree remove ../t$1; git branch -qd t$1"
TICKET
seq 16 | xargs -P 8 -n 1 sh ../ticket"#;

fn main() {
    println!("queue: a repository of {FILES} files, an instant recipe and an instant reviewer");
    let [ours, plain] = interleave(
        5,
        [&mut || flow(TICKETS, "sleep 2", "--parallel -j 8"), &mut || {
            let scratch = Scratch::with_files(FILES);
            landing(&scratch, TICKETS, || drop(scratch.shell(PLAIN_GIT)))
        }],
    );
    compare(("16 tickets at -j 8, agents sleeping 2 s", &ours), ("a plain-git script", &plain), Some(1.5));

    let per_ticket = |count: u32| flow(count as usize, ":", "--serial --loop") / count;
    let [long, short] = interleave(1, [&mut || per_ticket(200), &mut || per_ticket(20)]);
    compare(("a ticket in a loop of 200", &long), ("a ticket in a loop of 20", &short), Some(1.2));

    println!();
    for size in ["100M", "1G"] {
        // The reviewer runs last. Outside the sandbox, it can see that its parent is git tf.
        let flood = format!("yes $(seq -s - 40) | head -c {size}; echo");
        let scratch = queue(1, &flood);
        let reviewer = format!("grep VmHWM /proc/$PPID/status > ~/peak; {ANSWER}");
        scratch.git(&["config", "ticket-flow.reviewer", &reviewer]);
        scratch.git(&["-c", "ticket-flow.sandbox=off", "tf", "flow", "--loop"]);
        println!("  peak memory when an agent prints {size}B: {}", scratch.shell("cut -f2 ~/peak").trim());
    }
}

fn queue(tickets: usize, work: &str) -> Scratch {
    let scratch = Scratch::with_files(FILES);
    let agent =
        format!("if test $GIT_TF_ROLE = implement; then {work}; echo done > $GIT_TF_TICKET; fi; {ANSWER}");
    scratch.git(&["tf", "init", "--prefix", "t", "--verify", "true", "--agent", &agent]);
    scratch.shell(&format!("for n in $(seq {tickets}); do git tf new Work --check \"test -f t-$n\"; done"));
    scratch
}

fn flow(tickets: usize, work: &str, flags: &str) -> Duration {
    let scratch = queue(tickets, work);
    landing(&scratch, tickets, || drop(scratch.shell(&format!("git tf flow {flags} -n 1000"))))
}

fn landing(scratch: &Scratch, tickets: usize, land: impl FnOnce()) -> Duration {
    let elapsed = time(land);
    assert_eq!(scratch.git(&["rev-list", "--merges", "--count", "main"]).trim(), tickets.to_string());
    elapsed
}
