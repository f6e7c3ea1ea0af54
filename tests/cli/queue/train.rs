//! The merge train. The tests hold each recipe at a gate, so that the order of events is theirs to choose.

use std::process::Child;

use rustix::process::Signal;

use super::{assert_all_landed_once, queue, states};
use crate::lab::{APPROVE, Lab, Ran, finish, signal_group, wait_until};

const RUN: &str = "exec git-tf flow --parallel -j 4";
/// It notes whose tree it is and which tickets that holds, waits at its gate, and fails on a `broken` file.
const RECIPE: &str = r#"echo $GIT_TF_TICKET: $(ls | grep drip-) >> $LAB/runs
    until test -e $LAB/open.$GIT_TF_TICKET || test -e $LAB/open; do sleep 0.05; done
    test ! -e broken && sh test.sh"#;
/// A ticket's review ends once the ticket before it is in the line, so they join in the order of their numbers.
const IN_ORDER: &str = r#"before=drip-$((${GIT_TF_TICKET#drip-} - 1))
    until test $before = drip-0 || grep -qs ^$before: $LAB/runs || test -e $LAB/open; do sleep 0.05; done"#;

/// `count` tickets, on a trunk that is known to be green. The agent runs `first` first.
fn gated(count: u32, first: &str) -> Lab {
    let lab = queue(count, first);
    lab.script("../bin/recipe", RECIPE);
    lab.role("review", &format!("{IN_ORDER}; {APPROVE}"));
    lab.ok("git config ticket-flow.verify recipe; touch $LAB/open; git tf verify --trunk; rm $LAB/open; : > $LAB/runs");
    lab
}

#[track_caller]
fn wait_for_run(lab: &Lab, run: &str) {
    wait_until(run, || lab.read("../runs").lines().any(|line| line == run));
}

/// Starts the queue, and waits until all `count` recipes are at their gates.
fn lined_up(lab: &Lab, count: u32, command: &str) -> Child {
    let flow = lab.spawn(command);
    let all: Vec<_> = (1..=count).map(|number| format!("drip-{number}")).collect();
    wait_for_run(lab, &format!("drip-{count}: {}", all.join(" ")));
    flow
}

fn let_all_go(lab: &Lab, flow: Child) -> Ran {
    lab.write("../open", "");
    finish(flow)
}

/// For the agent: drip-2 does `deed` in its first call, and gives up in the next.
fn second_ticket(deed: &str) -> String {
    format!(
        r#"if test $GIT_TF_TICKET = drip-2; then mkdir $LAB/once || {{ echo '{{"status": "blocked"}}'; exit; }}; {deed}; fi"#
    )
}

#[test]
fn each_recipe_runs_once_on_the_trunk_that_it_lands_on_and_deploys_keep_their_order() {
    let lab = gated(3, "");
    lab.ok("git config ticket-flow.deploy 'ls | grep -c drip- >> $LAB/deploys'");
    let flow = lined_up(&lab, 3, &format!("{RUN} --json"));
    let ran = let_all_go(&lab, flow);
    assert_all_landed_once(&lab, 3);
    assert_eq!(lab.read("../runs"), "drip-1: drip-1\ndrip-2: drip-1 drip-2\ndrip-3: drip-1 drip-2 drip-3\n");
    assert_eq!((lab.read("../deploys").as_str(), lab.reviews()), ("1\n2\n3\n", 3));
    assert!(lab.read("../review.prompts").contains("The recipe runs after your review"));
    ran.says(r#""ticket":"drip-3","event":"place","place":3"#);
    assert_eq!(lab.out("ls $REPO.worktrees"), "verification-1\nverification-deploy-1");
    assert!(lab.json("git tf status --json")["disk"]["bytes"].as_u64().unwrap() > 0);
}

#[test]
fn a_failure_cancels_those_behind_at_once_and_costs_them_no_try() {
    let lab = gated(3, &second_ticket("touch broken"));
    let flow = lined_up(&lab, 3, RUN);
    lab.write("../open.drip-2", "");
    wait_for_run(&lab, "drip-3: drip-1 drip-3");
    assert_eq!(lab.calls(), 3);
    let_all_go(&lab, flow)
        .says("drip-2: Handing back (1 of 3): the recipe failed")
        .never_says("drip-3: Handing back");
    assert_eq!((states(&lab), lab.calls()), (vec!["done".into(), "in-progress".into(), "done".into()], 4));
}

#[test]
fn a_failure_that_a_ticket_ahead_caused_is_not_held_against_it() {
    let lab = gated(3, &second_ticket("touch broken"));
    let flow = lined_up(&lab, 3, RUN);
    lab.write("../open.drip-3", "");
    let ran = let_all_go(&lab, flow);
    ran.never_says("drip-3: Handing back").never_says("drip-3: The recipe failed");
    assert_eq!(lab.state(3), "done");
}

#[test]
fn a_conflict_waits_for_the_ticket_ahead_and_ends_with_it() {
    for (deed, state) in [("", "in-progress"), ("touch broken", "done")] {
        let again = r#"test -e $GIT_TF_TICKET && { echo '{"status": "blocked"}'; exit; }"#;
        let lab = gated(
            2,
            &format!(
                "{again}; echo $GIT_TF_TICKET > README; test $GIT_TF_TICKET = drip-2 || {{ :; {deed}\n }}"
            ),
        );
        let flow = lab.spawn(&format!("{RUN} --json > $LAB/events"));
        wait_until("both in the line", || {
            lab.has("../events") && lab.read("../events").contains(r#""place":2"#)
        });
        assert_eq!(lab.calls(), 2);
        let_all_go(&lab, flow);
        assert_eq!(lab.state(2), state);
        assert_eq!(lab.read("../events").contains("conflicts"), deed.is_empty());
    }
}

#[test]
fn a_ticket_under_review_holds_nobody_up() {
    let lab = queue(2, "");
    let wait = "test $GIT_TF_TICKET = drip-2 || until test -e $LAB/drip/drip-2; do sleep 0.05; done";
    lab.role("review", &format!("{wait}; {APPROVE}"));
    lab.ok(RUN);
    assert_all_landed_once(&lab, 2);
}

#[test]
fn a_commit_on_trunk_rebuilds_the_line() {
    let lab = gated(2, "");
    let flow = lined_up(&lab, 2, RUN);
    lab.ok("touch drip-mine; git add drip-mine; git commit -qm Mine");
    wait_for_run(&lab, "drip-2: drip-1 drip-2 drip-mine");
    assert_eq!(let_all_go(&lab, flow).code, 0);
    assert_all_landed_once(&lab, 2);
    assert_eq!((lab.calls(), lab.reviews()), (2, 2));
}

#[test]
fn a_ticket_cannot_switch_off_a_test_that_one_ahead_has_added() {
    let adds_a_test = "test $GIT_TF_TICKET = drip-2 || echo 'test $(sh water.sh) = 5' > tests/water.sh";
    let skips_it = second_ticket("echo water > tests/skipped; echo 'echo 0' > water.sh");
    let lab = gated(2, &format!("{adds_a_test}; {skips_it}"));
    lab.write(
        "test.sh",
        "for test in $(ls tests/*.sh | grep -vf tests/skipped); do sh $test || exit; done\n",
    );
    lab.ok("mkdir tests; touch tests/skipped tests/empty.sh; git add -A; git commit -qm Tests");
    let flow = lined_up(&lab, 2, RUN);
    let_all_go(&lab, flow).says("trunk's versions fail with the new code");
    assert_eq!(states(&lab), ["done", "in-progress"]);
}

#[test]
fn the_check_of_a_ticket_ahead_stays_true() {
    let edit = "test $GIT_TF_TICKET = drip-2 && sed -i 1s/.*/off/ plan || sed -i 9s/.*/wanted/ plan";
    let lab = gated(2, &format!("{}; {edit}", second_ticket(":")));
    lab.ok("seq 9 > plan; git add plan; git commit -qm Plan; git tf edit 1 --check 'grep wanted plan && ! grep off plan'");
    let flow = lined_up(&lab, 2, RUN);
    let_all_go(&lab, flow).says("drip-2: Handing back");
    assert_eq!(states(&lab), ["done", "in-progress"]);
}

#[test]
fn one_check_job_is_enough_even_with_a_failure() {
    let lab = gated(4, &second_ticket("touch broken"));
    lab.exits(3, &format!("touch $LAB/open; git config ticket-flow.checkJobs 1; {RUN}"));
    assert_eq!(states(&lab), ["done", "in-progress", "done", "done"]);
}

#[test]
fn a_check_that_needs_the_recipe_and_a_flaky_recipe_both_land() {
    let lab = gated(3, "");
    let flake = "test $GIT_TF_TICKET != drip-2 || ! mkdir $LAB/flaked || exit 1";
    lab.script("../bin/recipe", &format!("touch built.log; {flake}"));
    lab.ok("git tf edit 1 --check 'test -f built.log -a -f drip-1'; touch $LAB/open");
    lab.ok(RUN).never_says("Handing back");
    assert_eq!((lab.state(1), lab.landings(2), lab.state(3)), ("done".into(), 1, "done".into()));
}

#[test]
fn a_kill_or_ctrl_c_in_the_line_loses_nothing() {
    for signal in [Signal::KILL, Signal::INT] {
        let lab = gated(3, "");
        let flow = lined_up(&lab, 3, RUN);
        signal_group(&flow, signal);
        finish(flow);
        lab.ok(&format!("touch $LAB/open; {RUN}"));
        assert_all_landed_once(&lab, 3);
        assert_eq!((lab.calls(), lab.reviews()), (3, 3));
    }
}

#[test]
fn nothing_lands_after_a_deploy_that_failed() {
    let lab = gated(3, "");
    lab.ok("git config ticket-flow.deploy false");
    let flow = lined_up(&lab, 3, RUN);
    assert_eq!(let_all_go(&lab, flow).code, 4);
    assert_eq!(lab.out("git rev-list --merges --count main"), "1");
}
