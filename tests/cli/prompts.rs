//! What each role is told, and which calls are saved.

use crate::lab::{CLAIM, Lab};

#[test]
fn an_epics_child_is_told_of_the_epic_the_setup_and_its_own_last_answer() {
    let lab = Lab::with_ticket();
    lab.agent(r#"test $CALL = 2 && touch rain.txt; touch other; echo '{"status": "complete", "summary": "I tried the gauge."}'"#);
    lab.ok("git config ticket-flow.setup 'echo installing'; git tf new 'Save water' -t epic -d 'The well is low.'
        git tf new 'Fix the hose' --parent 2; git tf edit 1 --parent 2; git tf flow 1");
    for part in ["The well is low.", "drip-3 (backlog): Fix the hose", "> echo installing"] {
        assert!(lab.prompt(1).contains(part), "{part} is not in {}", lab.prompt(1));
    }
    assert!(lab.prompt(2).split_once("## Your last answer").unwrap().1.contains("I tried the gauge."));
}

#[test]
fn a_dependencys_summary_is_of_what_landed() {
    let lab = Lab::with_ticket();
    lab.agent(
        r#"touch rain.txt $GIT_TF_TICKET; echo '{"status": "complete", "summary": "It asks a forecast."}'"#,
    );
    lab.ok("git tf flow 1 --hold");
    lab.in_worktree(1, "echo gauge > rain.txt; git commit -qam 'Read the gauge instead'");
    lab.ok("git tf finish 1; git tf new Next --needs 1 --check 'test -f drip-2'; git tf flow 2");
    let prompt = lab.prompt(2);
    assert!(
        prompt.contains("Read the gauge instead") && prompt.contains("It changed: drip-1, rain.txt"),
        "{prompt}"
    );
    assert!(!prompt.contains("forecast"), "{prompt}");
}

#[test]
fn a_small_request_is_drafted_by_a_middle_tier_and_its_reviewer_reads_the_spec_once() {
    let lab = Lab::project().initialized();
    lab.role("spec", r#"echo $GIT_TF_TIER > $LAB/tier; echo '{"summary": "Mind the gauge.", "criteria": ["No water after rain"]}'"#);
    lab.ok("git tf flow -m 'Skip rain'");
    let prompt = lab.read("../review.prompts");
    assert_eq!(lab.read("../tier"), "contained\n");
    assert_eq!(
        (prompt.matches("Mind the gauge.").count(), prompt.matches("No water after rain").count()),
        (1, 1),
        "{prompt}"
    );
}

#[test]
fn a_sweep_asks_neither_outside_its_epic_nor_about_what_only_a_person_can_judge() {
    let lab = Lab::project().initialized();
    let by_hand = r#"echo '{"status": "complete", "criteria": [{"id": "AC1", "manual": "Listen"}]}'"#;
    lab.agent(&format!("touch $GIT_TF_TICKET; if test $CALL = 1; then {by_hand}; else {CLAIM}; fi"));
    lab.ok("git tf new Quiet --ac 'It is quiet'; git tf new Dry --ac 'It is dry'; git tf flow --serial
        mkdir tests; echo true > tests/new.sh; git add tests; git commit -qm 'Add a test'
        git tf new Epic -t epic; git tf new Part --parent 3 --check 'test -f drip-4'; git tf flow --epic 3");
    assert!(!lab.has("../sweep.prompts"));
    lab.ok("git tf sweep");
    let prompts = lab.read("../sweep.prompts");
    assert!(prompts.contains("It is dry") && !prompts.contains("It is quiet"), "{prompts}");
}
