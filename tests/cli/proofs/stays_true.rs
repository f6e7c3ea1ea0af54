//! A landing does not quietly break what is Done.

use serde_json::json;

use super::say;
use crate::lab::{CLAIM, Lab};

/// drip-1 is Done because `rain.txt` says skip, and drip-2 wants it to say wait.
fn two_tickets() -> Lab {
    let lab = Lab::project().initialized();
    lab.ok("git tf new Skip --check 'grep -qx skip rain.txt'; git tf flow 1");
    lab.ok("git tf new Wait --check 'grep -qx wait rain.txt'");
    lab
}

#[test]
fn breaking_a_done_tickets_check_goes_back() {
    let lab = two_tickets();
    lab.agent(&format!("echo wait > rain.txt; test $CALL = 2 || echo skip >> rain.txt; {CLAIM}"));
    lab.ok("git tf flow 2");
    assert!(lab.prompt(3).contains("It breaks drip-1, which is Done"));
    assert_eq!(lab.state(2), "done");
}

#[test]
fn a_declared_break_lands_in_testing_and_accepting_it_retires_the_check() {
    let lab = two_tickets();
    let declared =
        json!({"status": "complete", "changed_tests": [{"path": "drip-1", "why": "It waits now"}]});
    lab.agent(&format!("echo wait > rain.txt; {}", say(&declared)));
    lab.ok("git tf flow 2").says("the check of drip-1's AC1");
    assert_eq!(lab.state(2), "testing");
    lab.exits(1, "git tf sweep --all");
    lab.ok("git tf accept 2; git tf sweep --all");
}

#[test]
fn a_check_that_fails_on_trunk_too_is_not_this_tickets_fault() {
    let lab = two_tickets();
    lab.agent(&format!("echo wait > rain.txt; {CLAIM}"));
    lab.ok("echo other > rain.txt; git commit -qam Other; git tf flow 2");
    assert_eq!(lab.state(2), "done");
}

#[test]
fn the_checklist_names_the_old_tests_that_fail_and_the_attestation_holds_no_output() {
    let lab = Lab::with_ticket();
    lab.write(
        "test.sh",
        "test \"$(sh water.sh)\" = 5 && exit
        echo 'FAILED tests/test_water.py::test_dry - assert 6 == 5'; echo '=== 1 failed in 0.1s ==='; exit 1\n",
    );
    let declared =
        json!({"status": "complete", "changed_tests": [{"path": "test.sh", "why": "It is 6 now"}]});
    lab.agent(&format!("touch rain.txt; echo 'echo 6' > water.sh; echo true > test.sh; {}", say(&declared)));
    lab.ok("git commit -qam Report; git tf flow 1");
    lab.ok("git tf show 1").says("tests/test_water.py::test_dry is meant to fail now (assert 6 == 5)");
    lab.ok("git notes --ref tf show main").says("test_dry").never_says("6 == 5");
}
