//! The built-in tracker beside the real bd, on the same tickets; and git tf on top of that bd.
//!
//! `TEST_BD` and `TEST_DOLT_PORT` come from `with_beads` in `.ci/tools-beads.sh`.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::collections::BTreeSet;

use serde_json::Value;
use support::backlog;
use support::scratch::Scratch;
use support::timing::{compare, interleave, time};

const TICKETS: usize = 5_000;
/// For the commands with which bd goes through every ticket, and for the others.
const FEW_ROUNDS: usize = 3;
const MANY_ROUNDS: usize = 21;

fn main() {
    let (builtin, mut beads) = (Scratch::with_files(1), Scratch::with_files(1));
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    std::os::unix::fs::symlink(variable("TEST_BD"), beads.root.join("bin/bd")).unwrap();
    beads.variables = vec![
        ("BEADS_DOLT_SERVER_HOST", "127.0.0.1".into()),
        ("BEADS_DOLT_SERVER_PORT", variable("TEST_DOLT_PORT")),
        ("BEADS_DOLT_AUTO_START", "0".into()),
    ];
    let lines = backlog::jsonl(&backlog::records(TICKETS));
    for scratch in [&builtin, &beads] {
        std::fs::write(scratch.root.join("issues.jsonl"), &lines).unwrap();
    }
    let init = "git tf init --verify true --agent true --prefix app";
    builtin.shell(&format!("{init}; git tf import ../issues.jsonl"));
    beads.shell(&format!(
        "bd init -q --prefix app --database bench{:x} --skip-hooks --skip-agents; {init}; bd import ../issues.jsonl",
        fastrand::u64(..)
    ));

    let run = |scratch: &Scratch, line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        scratch.run(&scratch.repo, words[0], &words[1..])
    };
    let ids = |json: String| -> BTreeSet<_> {
        let tickets: Vec<Value> = serde_json::from_str(&json).unwrap();
        tickets.iter().map(|ticket| ticket["id"].to_string()).collect()
    };
    let ready = ids(run(&beads, "bd ready -n 0 --exclude-type epic --json"));
    for scratch in [&builtin, &beads] {
        assert_eq!(ids(run(scratch, "git tf ready --json")), ready);
        assert_eq!(ids(run(scratch, "git tf list --json")).len(), TICKETS);
    }
    println!("beads: {TICKETS} tickets, of which bd and git tf find the same {} ready", ready.len());

    for (ours, theirs, rounds, target) in [
        ("git tf ready --json", "bd ready -n 0 --json", FEW_ROUNDS, 10.0),
        ("git tf list --json", "bd list --all -n 0 --json", FEW_ROUNDS, 50.0),
        ("git tf show app-2501 --json", "bd show app-2501 --json", MANY_ROUNDS, 10.0),
        ("git tf new Another", "bd create Another", MANY_ROUNDS, 10.0),
    ] {
        let [built_in, on_beads, bd] = interleave(
            rounds,
            [&mut || time(|| run(&builtin, ours)), &mut || time(|| run(&beads, ours)), &mut || {
                time(|| run(&beads, theirs))
            }],
        );
        compare((&format!("{ours}, on beads"), &on_beads), (theirs, &bd), None);
        let factor = bd.median() / built_in.median();
        let verdict = if factor >= target { "met" } else { "MISSED" };
        println!("  {:48}{built_in}", format!("{ours}, built in"));
        println!("  {factor:.1} times as fast as bd, target at least {target}: {verdict}");
    }
    // Plain `bd ready` stops at ten tickets, where git tf lists them all.
    let [ours, theirs] = interleave(
        MANY_ROUNDS,
        [&mut || time(|| run(&builtin, "git tf ready")), &mut || time(|| run(&beads, "bd ready"))],
    );
    compare(("bd ready, the first ten", &theirs), ("git tf ready, built in, all", &ours), None);
}
