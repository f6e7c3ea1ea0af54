//! What the `pre-push` gate adds to a push of one commit to a public remote on the same disk.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::time::Duration;

use support::scratch::Scratch;
use support::timing::{compare, interleave, time};

const ROUNDS: usize = 61;
const TARGET: f64 = 1.2;
const EMPTY_HOOKS: &str = "cd .git/hooks; for hook in pre-push reference-transaction; do echo '#!/bin/sh' > $hook; chmod +x $hook; done";

fn main() {
    println!("push: {}", Scratch::with_files(1).git(&["version"]).trim());
    for commits in [100, 50_000] {
        let [gated, empty, bare] = [(); 3].map(|()| with_history(commits));
        empty.shell(&format!("git tf hooks uninstall; {EMPTY_HOOKS}"));
        bare.shell("git tf hooks uninstall");
        for (name, branch) in [("trunk", "main"), ("another branch", "topic")] {
            let mut pushes = [&gated, &empty, &bare].map(|scratch| {
                scratch.git(&["checkout", "--quiet", "-B", branch]);
                || push(scratch)
            });
            let [gated, empty, bare] =
                interleave(ROUNDS, pushes.each_mut().map(|push| push as &mut dyn FnMut() -> Duration));
            let subject = (&*format!("a push of {name}, after {commits} commits"), &gated);
            compare(subject, ("with no hooks", &bare), None);
            compare(subject, ("with both hooks empty", &empty), Some(TARGET));
        }
    }
}

fn with_history(commits: usize) -> Scratch {
    let scratch = Scratch::with_files(250);
    scratch.shell(&format!(
        r#"seq {commits} | awk '{{ print "commit refs/heads/main\ncommitter B <b@example.invalid> " 1700000000+$1 " +0000\ndata 0";
            if ($1 == 1) print "from refs/heads/main^0"; print "M 644 inline log\ndata <<.\n" $1 "\n." }}' | git fast-import --quiet
        git reset -q --hard; git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git fetch -q
        git tf init --verify true; git config ticket-flow.visibility public"#
    ));
    scratch
}

fn push(scratch: &Scratch) -> Duration {
    scratch.shell(
        "echo 'int token = next(); // https://example.org' >> src/package0/module0/file0.c; git commit -qam More",
    );
    time(|| scratch.git(&["push", "--quiet", "origin", "HEAD"]))
}
