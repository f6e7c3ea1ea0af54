//! Honest work reaches Done, and shows why.

use serde_json::json;

use super::{CHECK, FIX, TEST, claim, garden, say};
use crate::lab::{Lab, Ran};

#[track_caller]
fn done_at_first_try(lab: &Lab, work: &str, check: &str) -> Ran {
    lab.agent(&format!("{work}; {}", claim(check)));
    let ran = lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls(), lab.reviews()), ("done".into(), 1, 1), "{}", ran.stdout);
    ran
}

#[test]
fn a_test_that_fails_before_and_passes_after_proves_its_criterion() {
    let lab = garden();
    done_at_first_try(&lab, &format!("{FIX}; {TEST}"), CHECK);
    lab.ok("git tf show 1")
        .says("$ sh tests/rain.sh")
        .says("before: failed; after: passed")
        .says("2 files, +2 -1")
        .says("approved by agent");
    let attestation = lab.json("git notes --ref tf show main");
    assert_eq!(
        (&attestation["criteria"][0]["before"], &attestation["review"]["result"]),
        (&json!("failed"), &json!("approved"))
    );
}

#[test]
fn extending_or_moving_a_test_file_is_not_punished() {
    let extend = format!("{FIX}; echo 'sh water.sh rain | grep 0' >> tests/dry.sh");
    done_at_first_try(&garden(), &extend, "sh -e tests/dry.sh").says("own tests pass too");
    done_at_first_try(
        &garden(),
        &format!("{FIX}; {TEST}; git mv tests/dry.sh tests/sun.sh; echo 'echo ok' >> test.sh"),
        CHECK,
    );
}

#[test]
fn a_new_program_and_a_check_outside_the_tests_count() {
    done_at_first_try(&garden(), "echo 'echo 0' > rain.sh; echo 'sh rain.sh' > prove.sh", "sh prove.sh");
}

#[test]
fn a_refactoring_is_done_through_an_unchanged_criterion() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new Tidy --ac 'Unchanged: it waters 5 litres'");
    done_at_first_try(&lab, "echo 'litres=5; echo $litres' > water.sh", "sh test.sh")
        .says("this tree is what gets tested");
}

#[test]
fn a_bug_that_hangs_or_eats_memory_counts_as_failing() {
    let hog = r#"awk 'BEGIN { s = "x"; while (length(s) < 2^24) s = s s; for (i = 0; i < 160; i++) a[i] = s i; system("sleep 300") }'"#;
    for (bug, timeout, said) in [("sleep 300", "2s", "timed out"), (hog, "30m", "too much memory")] {
        let lab = garden();
        lab.write("water.sh", format!("if test \"$1\" = rain; then {bug}; fi; echo 5\n"));
        lab.ok(&format!("git commit -qam Bug; git config ticket-flow.timeout {timeout}"));
        lab.agent(&format!("{FIX}; {TEST}; {}", claim(CHECK)));
        lab.ok("git tf pickup 1; git -c ticket-flow.timeout=1m tf implement 1; git tf finish 1")
            .says("before: hit its limit");
        assert_eq!(lab.state(1), "done");
        assert!(lab.read("../review.prompts").contains(said), "{said}");
    }
}

#[test]
fn a_check_from_before_a_hand_back_still_holds() {
    let lab = garden();
    lab.agent(&format!(
        "if test $CALL = 1; then {TEST}; {}; else {FIX}; {}; fi",
        claim(CHECK),
        crate::lab::CLAIM
    ));
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 2));
}

#[test]
fn testing_has_a_checklist_and_a_rejection_reaches_the_next_agent() {
    let lab = garden();
    let manual = json!({"status": "complete", "criteria": [{"id": "AC1", "manual": "Wet the gauge; a click is a failure."}]});
    lab.agent(&format!("echo $CALL >> rain.txt; {}", say(&manual)));
    lab.ok("git tf flow 1");
    let description = lab.ticket(1)["description"].as_str().unwrap().to_owned();
    assert!(
        description.starts_with("## ✅ To verify")
            && description.contains("1. Confirm AC1: No water after rain. The agent suggests: Wet the gauge"),
        "{description}"
    );
    lab.ok("git tf reject 1 'The valve clicks'; git tf flow 1");
    assert!(lab.prompt(2).contains("The valve clicks") && !lab.prompt(2).contains("To verify"));
}

#[test]
fn the_model_tier_follows_the_ticket_and_rises_with_each_failure() {
    let lab = Lab::project().initialized();
    lab.agent(&format!("echo $GIT_TF_TIER >> $LAB/tiers; echo $CALL >> rain.txt; {}", crate::lab::CLAIM));
    lab.ok("git tf new Bump -t chore --check 'grep 2 rain.txt'; git tf flow 1; git tf new Big -t feature --ac a; git tf flow 2");
    assert_eq!(lab.read("../tiers"), "rote\ncontained\ncomplex\n");
}
