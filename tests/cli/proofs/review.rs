//! The reviewer: fresh, read-only, and asked once about the same work.

use serde_json::json;

use super::{CHECK, FIX, TEST, claim, garden, say};
use crate::lab::{APPROVE, Lab};

fn honest() -> Lab {
    let lab = garden();
    lab.agent(&format!("{FIX}; {TEST}; {}", claim(CHECK)));
    lab
}

fn objection() -> String {
    say(&json!({"approve": true, "findings": [{"blocking": true, "text": "It ignores snow"}]}))
}

#[test]
fn it_sees_the_ticket_the_diff_and_both_results_and_what_it_writes_is_dropped() {
    let lab = honest();
    lab.role(
        "review",
        &format!("echo junk > junk; echo junk > water.sh; git add .; git commit -qm Junk; {APPROVE}"),
    );
    lab.ok("git tf flow 1; test ! -e junk; sh tests/rain.sh");
    let prompt = lab.read("../review.prompts");
    for part in ["> AC1: No water after rain", "> -echo 5", "Before, it failed", "After, it passed"] {
        assert!(prompt.contains(part), "{part} in {prompt}");
    }
}

#[test]
fn a_blocking_finding_goes_back_to_the_implementer() {
    let lab = garden();
    lab.agent(&format!("{FIX}; {TEST}; test $CALL = 2 && echo '# snow' >> water.sh; {}", claim(CHECK)));
    lab.role("review", &format!("if grep -q snow water.sh; then {APPROVE}; else {}; fi", objection()));
    lab.ok("git tf flow 1").says("Handing back (1 of 3): the reviewer objects");
    assert!(lab.prompt(2).contains("> It ignores snow"));
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 2));
}

#[test]
fn the_same_work_is_not_reviewed_until_it_passes() {
    let lab = honest();
    lab.role("review", &format!("if mkdir $LAB/once; then {}; else {APPROVE}; fi", objection()));
    lab.exits(3, "git tf flow 1").says("escalated");
    assert_eq!((lab.landings(1), lab.reviews()), (0, 1));
}

#[test]
fn verify_gives_the_answer_that_finish_gives_and_a_moved_trunk_needs_no_second_review() {
    let lab = honest();
    lab.ok("git tf pickup 1; git tf implement 1; git tf verify 1").says("would land as done");
    assert_eq!((lab.landings(1), lab.reviews()), (0, 1));
    lab.ok("echo more >> README; git commit -qam More; git tf finish 1");
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 1));
}

#[test]
fn an_agent_can_try_its_answer_without_a_reviewer() {
    let lab = garden();
    let verify = |check| format!("{} | git tf verify --verdict - >> $LAB/seen", claim(check));
    lab.agent(&format!("{FIX}; {TEST}; {}; {}; {}", verify("true"), verify(CHECK), claim(CHECK)));
    lab.ok("git tf flow 1");
    let seen = lab.read("../seen");
    assert!(
        seen.starts_with("drip-1 would land as testing") && seen.contains("would land as done"),
        "{seen}"
    );
    assert_eq!(lab.reviews(), 1);
}

#[test]
fn a_verdict_is_reviewed_and_a_persons_own_work_is_not() {
    let lab = garden();
    lab.ok(&format!("cd $(git tf pickup 1); {FIX}; {TEST}; {} | git tf finish --verdict -", claim(CHECK)));
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 1));
    lab.ok("git tf new Mine --check 'test -f mine'; cd $(git tf pickup 2); touch mine; git add .; git commit -qm Mine; git tf finish");
    assert_eq!((lab.state(2), lab.reviews()), ("done".into(), 1));
}

#[test]
fn a_reviewer_that_cannot_run_stops_the_ticket_and_costs_no_second_implementation() {
    let lab = honest();
    lab.role("review", "echo 'not logged in' >&2; exit 1");
    lab.exits(4, "git tf flow 1").says("not logged in");
    lab.role("review", APPROVE);
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));
}

#[test]
fn changed_lint_settings_are_the_reviewers_to_judge() {
    for (review, state) in [(APPROVE, "done"), ("echo no idea", "testing")] {
        let lab = Lab::with_ticket();
        lab.agent(&format!("touch rain.txt ruff.toml; {}", crate::lab::CLAIM));
        lab.role("review", review);
        lab.ok("git tf flow 1");
        assert_eq!(lab.state(1), state);
        assert!(lab.read("../review.prompts").contains("lint settings in ruff.toml"));
    }
}
