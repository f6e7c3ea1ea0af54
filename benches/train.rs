//! How long the merge train takes, and how often it runs the recipe. The sandbox is on.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::time::Duration;

use support::scratch::Scratch;
use support::timing::{machine_cpu, time};

const TICKETS: usize = 8;
const SLEEP: Duration = Duration::from_secs(6);
const BUSY: &str = "awk 'BEGIN { for (n = 0; n < 1e8; n++) sum += n }'";
/// The ticket `$BAD` breaks the recipe, and gives up when it is handed back.
const AGENT: &str = r#"if test $GIT_TF_ROLE = implement; then
        test -e $GIT_TF_TICKET && { echo '{"status": "blocked"}'; exit; }
        echo $GIT_TF_TICKET >> $LOGS/calls; touch $GIT_TF_TICKET; test $GIT_TF_TICKET != "$BAD" || touch broken
        sleep 0.${GIT_TF_TICKET#t-}
    fi; echo '{"status": "complete", "approve": true}'"#;

fn main() {
    let sleep = format!("sleep {}", SLEEP.as_secs());
    let in_recipes = |time: Duration| time.as_secs_f64() / SLEEP.as_secs_f64();
    println!("train: {TICKETS} tickets at -j {TICKETS}, trunk known green");

    let good = queue(&sleep, "");
    let took = time(|| drop(good.shell("git tf flow --parallel -j 8")));
    assert_eq!(landings(&good), TICKETS);
    println!(
        "  all good: {:.2} recipe times (target 2.5), {} runs (target 10)",
        in_recipes(took),
        runs(&good)
    );

    let mixed = queue(&sleep, "t-4");
    let started = std::time::SystemTime::now();
    mixed.shell("git tf flow --parallel -j 8 || true");
    let last_landing = mixed.repo.join(".git/refs/heads/main").metadata().unwrap().modified().unwrap();
    assert_eq!((landings(&mixed), mixed.shell("wc -l < $LOGS/calls").trim()), (TICKETS - 1, "8"));
    let took = last_landing.duration_since(started).unwrap();
    println!(
        "  one bad: the other seven land in {:.2} recipe times (target 5), {} runs",
        in_recipes(took),
        runs(&mixed)
    );

    let [parallel, serial] = ["--parallel -j 8", "--serial"].map(|flags| {
        let scratch = queue(BUSY, "");
        let cpu = machine_cpu(|| drop(scratch.shell(&format!("git tf flow {flags}"))));
        assert_eq!(landings(&scratch), TICKETS);
        (cpu.as_secs_f64(), runs(&scratch))
    });
    println!(
        "  a busy recipe: {:.1} s of CPU in {} runs, against {:.1} s in {} with --serial: {:.2}x (target 1.25x)",
        parallel.0,
        parallel.1,
        serial.0,
        serial.1,
        parallel.0 / serial.0
    );
}

fn queue(work: &str, bad: &str) -> Scratch {
    let mut scratch = Scratch::with_files(50);
    let logs = scratch.root.join("logs").display().to_string();
    scratch.variables = vec![("LOGS", logs.clone()), ("BAD", bad.into())];
    let recipe = format!("echo >> $LOGS/runs; {work}; test ! -e broken");
    scratch.git(&["tf", "init", "--prefix", "t", "--verify", &recipe, "--agent", AGENT]);
    scratch.git(&["config", "ticket-flow.writable", &logs]);
    scratch.shell(&format!("for n in $(seq {TICKETS}); do git tf new Work --check \"test -f t-$n\"; done"));
    scratch.shell("git tf verify --trunk; rm $LOGS/runs");
    scratch
}

fn runs(scratch: &Scratch) -> usize {
    scratch.shell("cat $LOGS/runs").lines().count()
}

fn landings(scratch: &Scratch) -> usize {
    scratch.git(&["rev-list", "--merges", "main"]).lines().count()
}
