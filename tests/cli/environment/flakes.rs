//! Flakes, collisions, time-outs and outages.

use super::{begin_tests_with, set, ticket_for};
use crate::lab::{CLAIM, Lab};

/// Fails once for each `mkdir $LAB/flake`.
const FLAKE: &str = "if rmdir $LAB/flake 2>/dev/null; then echo 'the valve stuck'; exit 1; fi";

fn flaky_project() -> Lab {
    let lab = Lab::project().initialized();
    begin_tests_with(&lab, FLAKE);
    lab
}

#[test]
fn a_new_flake_lands_in_testing_and_a_known_one_is_done() {
    let lab = flaky_project();
    ticket_for(&lab, "a", "mkdir $LAB/flake");
    lab.ok("git tf flow 1; git tf sweep").says("may have made it flaky");
    ticket_for(&lab, "b", "mkdir $LAB/flake");
    lab.ok("git tf flow 2").says("flaky without this change too");
    assert_eq!((lab.state(1), lab.state(2), lab.calls()), ("testing".into(), "done".into(), 2));
    assert_eq!(
        lab.json("git tf status --json")["flakes"],
        serde_json::json!([{"name": "sh test.sh", "times": 2}])
    );
    assert_eq!(lab.json("git notes --ref tf show main")["flakes"][0]["cause"], "seen_without_change");
}

#[test]
fn a_flake_on_trunk_excuses_the_same_failure_and_no_other() {
    let lab = flaky_project();
    begin_tests_with(&lab, "if rmdir $LAB/other 2>/dev/null; then echo 'the pump ran dry'; exit 1; fi");
    lab.ok("mkdir $LAB/flake; git tf verify --trunk").says("is flaky");
    ticket_for(&lab, "a", "mkdir $LAB/other");
    lab.ok("git tf flow 1");
    ticket_for(&lab, "b", "mkdir $LAB/flake");
    lab.ok("git tf flow 2");
    assert_eq!((lab.state(1), lab.state(2)), ("testing".into(), "done".into()));
}

#[test]
fn a_flake_stays_with_the_work_when_trunk_moves() {
    let lab = flaky_project();
    ticket_for(&lab, "a", "mkdir $LAB/flake");
    lab.ok("git tf flow 1 --hold; echo >> README; git commit -qam More; git tf finish 1 --rerun");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn a_flake_stays_with_the_work_when_it_is_rebased() {
    let lab = flaky_project();
    ticket_for(&lab, "a", "mkdir $LAB/flake");
    lab.ok("git tf flow 1 --hold; echo >> README; git commit -qam More");
    lab.in_worktree(1, "git rebase main; git tf finish").says("may have made it flaky");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn a_flake_in_the_tickets_own_test_goes_back() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new Rain --ac 'It skips rain'");
    let test = shell_words::quote(&format!("{FLAKE}; test -f rain.txt")).into_owned();
    lab.agent(&format!(
        r#"mkdir -p tests; touch rain.txt
        if test $CALL = 1; then mkdir $LAB/flake; echo {test}; else echo 'test -f rain.txt'; fi > tests/rain.sh
        echo '{{"status": "complete", "criteria": [{{"id": "AC1", "check": "sh tests/rain.sh"}}]}}'"#
    ));
    lab.ok("git tf flow 1");
    assert!(lab.prompt(2).contains("a test that the ticket wrote is flaky"));
    assert_eq!(lab.state(1), "done");
}

#[test]
fn what_passes_only_after_its_own_failure_is_red() {
    const SECOND_TIME: &str = "test -f warm.log || { touch warm.log; exit 1; }";
    let lab = Lab::project().initialized();
    ticket_for(&lab, "a", &format!("echo '{SECOND_TIME}' >> test.sh"));
    lab.exits(3, "git tf pickup 1; git tf implement 1; git tf finish 1").says("the recipe failed");
    ticket_for(&lab, "b", "");
    lab.ok(&format!("git tf edit 2 --ac AC1 --check '{SECOND_TIME}'"));
    lab.exits(3, "git tf pickup 2; git tf implement 2; git tf finish 2").says("the check of AC1 failed");
}

#[test]
fn suites_that_collide_take_turns_and_all_are_done() {
    let lab = Lab::project().initialized();
    // With work on the tree, the first run holds the database until another has collided with it.
    begin_tests_with(
        &lab,
        "mkdir $LAB/db || { touch $LAB/collided; exit 1; }
        while test -f $GIT_TF_TICKET && ! test -f $LAB/collided; do sleep 0.05; done; rmdir $LAB/db",
    );
    lab.agent(&format!("touch $GIT_TF_TICKET; {CLAIM}"));
    lab.ok("for n in 1 2; do git tf new Step --check \"test -f drip-$n\"; done; git tf flow --parallel")
        .says("take turns");
    assert_eq!((lab.state(1), lab.state(2), lab.calls()), ("done".into(), "done".into(), 2));
}

#[test]
fn after_an_outage_an_agent_that_changes_nothing_gets_a_fresh_run() {
    let lab = Lab::project().initialized();
    begin_tests_with(&lab, "test -f a && test -f $LAB/down && exit 1");
    ticket_for(&lab, "a", "if test $CALL = 1; then touch $LAB/down; else rm $LAB/down; fi");
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls(), lab.reviews()), ("testing".into(), 2, 1));
}

#[test]
fn a_remembered_failure_says_so_and_a_time_out_or_a_kill_is_not_remembered() {
    for (trouble, is_remembered) in [("exit 1", true), ("sleep 600", false), ("kill -9 $$", false)] {
        let lab = Lab::project().initialized();
        ticket_for(&lab, "a", "");
        let check = format!("if test -f $LAB/trouble; then {trouble}; fi; test -f a");
        lab.ok(&format!("git tf edit 1 --ac AC1 --check '{check}'; git tf pickup 1; git tf implement 1"));
        lab.exits(3, "touch $LAB/trouble; git config ticket-flow.timeout 3; git tf finish 1");
        lab.ok("rm $LAB/trouble; git config --unset ticket-flow.timeout");
        if is_remembered {
            lab.exits(3, "git tf finish 1").says("remembered from an earlier run");
        } else {
            lab.ok("git tf finish 1");
            assert_eq!(lab.state(1), "done", "{trouble}");
        }
    }
}

#[test]
fn what_setup_started_is_started_again_if_it_has_gone() {
    let lab = Lab::project().initialized();
    set(&lab, "setup", "touch $LAB/server");
    begin_tests_with(&lab, "test -f $LAB/server || exit 1");
    ticket_for(&lab, "a", "rm -f $LAB/server");
    lab.ok("git tf flow 1").never_says("is red");
    assert_eq!((lab.landings(1), lab.calls()), (1, 1));
}

#[test]
fn a_sweep_reports_no_regression_for_a_flake_or_a_past_outage() {
    let lab = Lab::project().initialized();
    ticket_for(&lab, "a", "");
    let check = shell_words::quote(&format!("{FLAKE}; test -f a && ! test -f $LAB/down")).into_owned();
    lab.ok(&format!("git tf edit 1 --ac AC1 --check {check}; git tf flow 1"));
    lab.exits(1, "touch $LAB/down; git tf sweep --all");
    lab.ok("rm $LAB/down; git tf sweep --all");
    lab.ok("echo >> README; git commit -qam More; mkdir $LAB/flake; git tf sweep --all").says("is flaky");
}
