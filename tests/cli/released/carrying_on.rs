//! Each ticket goes on from where the release left it.

use serde_json::Value;

use super::{fixture, released_project, restore};
use crate::forge::Forge;
use crate::lab::Lab;

/// How often the ticket's implementer has been called, under either release.
fn implementer_calls(lab: &Lab, number: u32) -> usize {
    let log = lab.json(&format!("git tf log {number} --json"));
    log.as_array().unwrap().iter().filter(|entry| entry["event"] == "agent_started").count()
}

#[track_caller]
fn assert_done_and_tidy(lab: &Lab, number: u32) {
    assert_eq!((lab.state(number), lab.landings(number)), ("done".into(), 1));
    assert!(lab.has(&format!("drip-{number}")));
    assert_eq!(lab.out(&format!("git branch --list 'tf/drip-{number}-*'")), "");
    assert_eq!(lab.out("git status --porcelain"), "");
}

#[test]
fn a_done_ticket_stays_done_and_can_be_reverted() {
    let lab = released_project();
    lab.ok("git tf flow 1; git tf sweep --all");
    assert_done_and_tidy(&lab, 1);
    assert_eq!(implementer_calls(&lab, 1), 2);
    lab.ok("git tf diff 1").says("+done");
    lab.ok("git tf reject 1 'Not wanted' --revert");
    assert_eq!((lab.state(1), lab.has("drip-1")), ("backlog".into(), false));
}

#[test]
fn a_testing_ticket_is_not_swept_and_can_be_accepted() {
    let lab = released_project();
    lab.ok("git tf sweep");
    assert_eq!(lab.state(2), "testing");
    lab.ok("git tf accept 2");
    assert_done_and_tidy(&lab, 2);
}

#[test]
fn a_held_ticket_and_a_persons_ticket_land_without_an_implementer() {
    let lab = released_project();
    lab.ok("git tf finish 3; git tf finish 13");
    assert_done_and_tidy(&lab, 3);
    assert_done_and_tidy(&lab, 13);
    assert_eq!((implementer_calls(&lab, 3), implementer_calls(&lab, 13)), (1, 0));
}

#[test]
fn an_escalated_ticket_waits_and_then_goes_on_with_its_work() {
    let lab = released_project();
    lab.exits(3, "git tf flow 4").says("drip-17");
    lab.ok("git tf move 17 done; git tf flow 4");
    assert_done_and_tidy(&lab, 4);
    assert!(lab.has("try"));
}

#[test]
fn a_dead_run_resumes_with_the_work_and_the_cost_of_its_killed_call() {
    let lab = released_project();
    lab.ok("git tf note 10 'Pin 4'; git tf resume 16");
    assert_done_and_tidy(&lab, 5);
    assert_done_and_tidy(&lab, 10);
    assert_eq!(lab.out("git show main:first-half main:second-half"), "1\n2");
    assert_eq!(lab.ticket(5)["dollars"], 0.5);
    lab.ok("git tf ready").says("drip-15");
}

#[test]
fn a_landing_that_was_killed_is_closed_and_not_made_twice() {
    let lab = released_project();
    let trunk = lab.tip("main");
    lab.ok("git tf flow 12");
    assert_done_and_tidy(&lab, 12);
    assert_eq!((lab.tip("main"), implementer_calls(&lab, 12)), (trunk, 1));
}

#[test]
fn rejected_work_goes_back_to_the_agent() {
    let lab = released_project();
    lab.ok("git tf flow 9");
    assert_done_and_tidy(&lab, 9);
    assert_eq!(lab.read("drip-9"), "done\nmore\n");
}

#[test]
fn a_reverted_ticket_starts_afresh() {
    let lab = released_project();
    lab.ok("git tf flow 7");
    assert_eq!((lab.state(7), lab.read("drip-7")), ("done".into(), "more\n".into()));
}

#[test]
fn a_ticket_on_a_pull_request_does_not_land_here() {
    let lab = released_project();
    let trunk = lab.tip("main");
    lab.exits(3, "git tf finish 18").says("git tf flow --issue 2");
    assert_eq!((lab.tip("main"), lab.state(18)), (trunk, "in-progress".into()));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_draft_becomes_ready_and_a_ready_pull_request_closes_its_ticket_once_merged() {
    let lab = Lab::folder("drip");
    let forge = Forge::start(&lab);
    restore(&lab);
    forge.state().repositories.insert("octo/demo".into(), "PRIVATE".into());
    forge.state().items = serde_json::from_str::<Vec<Value>>(&fixture(&lab, "forge.json")).unwrap();

    lab.ok("git tf flow --issue 3 -n 50").says("pull/6 is ready");
    assert_eq!(forge.state().items[5]["isDraft"], false);

    lab.ok("git tf flow --issue 2").says("pull/5 is ready");
    let head = lab.tip("tf/drip-18-skip-frost");
    lab.ok("git clone -q ../forge/octo/demo.git ../colleague; cd ../colleague
        git merge -q --no-ff --no-edit origin/tf/drip-18-skip-frost; git push -q");
    let merge = lab.out("git -C ../colleague rev-parse HEAD");
    {
        let pull = &mut forge.state().items[4];
        pull["state"] = "MERGED".into();
        pull["headRefOid"] = head.into();
        pull["mergeCommit"]["oid"] = merge.into();
    }
    lab.ok("git tf flow --issue 2; git pull -q --ff-only");
    assert_eq!((lab.state(18), lab.has("drip-18")), ("done".into(), true));
}
