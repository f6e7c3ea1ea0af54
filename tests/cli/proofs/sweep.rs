//! `sweep`.

use super::{CHECK, FIX, TEST, claim, garden};
use crate::lab::{CLAIM, Lab};

fn in_testing() -> Lab {
    let lab = garden();
    lab.agent(&format!("{FIX}; {CLAIM}"));
    lab.ok("git tf flow 1");
    lab
}

#[test]
fn what_nothing_shows_stays_and_costs_no_call() {
    let lab = in_testing();
    lab.ok("echo >> README; git commit -qam More; git tf sweep").says("AC1: no check decides it");
    assert_eq!((lab.state(1), lab.has("../sweep.prompts"), lab.calls()), ("testing".into(), false, 1));
}

#[test]
fn a_check_that_a_person_adds_closes_the_ticket_only_if_it_passes() {
    let lab = in_testing();
    lab.ok("git tf edit 1 --check false; git tf sweep").says("fails on main");
    lab.ok("git tf edit 1 --ac ac1 --check 'sh water.sh rain | grep 0'; git tf sweep");
    assert_eq!((lab.state(1), &lab.ticket(1)["done_by"]), ("done".into(), &"proven".into()));
    lab.ok("git tf show 1").says("before: failed").never_says("To verify");
}

#[test]
fn a_later_test_closes_it_if_it_fails_on_the_code_from_before() {
    let lab = in_testing();
    lab.role("sweep", &claim("sh tests/dry.sh"));
    lab.ok("echo >> tests/dry.sh; git commit -qam Tidy; git tf sweep").says("passes without the change too");
    lab.role("sweep", &claim(CHECK));
    lab.ok("git tf sweep");
    assert_eq!(lab.state(1), "testing", "the same tests are not asked about twice");
    lab.ok(&format!("{TEST}; git add .; git commit -qm Test; git tf sweep"));
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 2));
}

#[test]
fn a_sweep_that_falls_short_says_what_is_missing_and_how_to_go_on() {
    let lab = garden();
    lab.agent(&format!("{FIX}; {CLAIM}"));
    lab.ok(&format!(
        "git tf edit 1 --ac 'No water in a storm'; git tf flow 1; {TEST}; git add .; git commit -qm Test"
    ));
    lab.role("sweep", "exit 9");
    lab.exits(4, "git tf sweep").says("to carry on: git tf sweep");
    lab.role("sweep", &claim(CHECK));
    lab.ok("git tf sweep").says("AC2: no check decides it");
}

#[test]
fn a_ticket_that_broke_old_tests_is_never_swept_to_done() {
    let lab = garden();
    lab.ok("git tf edit 1 --ac AC1 --check 'sh water.sh | grep 0'; cd $(git tf pickup 1)
            echo 'echo 0' > water.sh; echo true > tests/dry.sh; git commit -qam Dry; git tf finish");
    lab.ok("git tf sweep").says("trunk's tests fail with the new code");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn all_names_the_done_tickets_that_have_regressed() {
    let lab = garden();
    lab.agent(&format!("{FIX}; {TEST}; echo $CALL > rain.txt; {}", claim(CHECK)));
    lab.ok("git tf flow 1; git tf new Other --check 'grep 2 rain.txt'; git tf flow 2; git tf sweep --all")
        .says("2 Done tickets");
    lab.exits(1, "echo 'echo 5' > water.sh; git commit -qam Oops; git tf sweep --all")
        .says("drip-1  regressed")
        .says("AC1  $ sh tests/rain.sh: failed")
        .never_says("drip-2");
}

#[test]
fn neither_a_red_check_nor_a_rejected_one_gets_another_chance() {
    let lab = in_testing();
    lab.ok(
        "git tf edit 1 --check '! mkdir $LAB/once && sh water.sh rain | grep 0'; git tf sweep; git tf sweep",
    );
    assert_eq!(lab.state(1), "testing");

    let lab = garden();
    lab.agent(&format!("{FIX}; {TEST}; {}", claim(CHECK)));
    lab.role("review", r#"echo '{"approve": true, "unshown": ["AC1"]}'"#);
    lab.role("sweep", CLAIM);
    lab.ok("git tf flow 1; echo >> tests/dry.sh; git commit -qam Tidy; git tf sweep");
    assert_eq!((lab.state(1), lab.reviews()), ("testing".into(), 1));
}

#[test]
fn an_epic_waits_for_its_parts_and_all_reports_a_red_recipe() {
    let lab = in_testing();
    lab.ok("git tf new Epic -t epic --check 'test -f README'; git tf edit 1 --parent 2; git tf move 2 testing; git tf sweep").says("its part drip-1 is testing");
    lab.ok("git tf accept 1; git tf sweep");
    lab.exits(1, "echo false > tests/dry.sh; git commit -qam Oops; git tf sweep --all")
        .says("on trunk, the recipe failed");
}

#[test]
fn a_ticket_that_git_tf_did_not_land_is_checked_and_not_proven() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new Docs --check 'test -f README'; git tf move 1 testing; git tf flow --loop")
        .says("drip-1  swept");
    assert_eq!((lab.state(1), &lab.ticket(1)["done_by"]), ("done".into(), &"checked".into()));
}
