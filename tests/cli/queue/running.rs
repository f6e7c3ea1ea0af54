//! What a queue takes, in what order, and when it stops.

use serde_json::Value;

use super::{WORK, assert_all_landed_once, queue, states};
use crate::lab::{CLAIM, Lab, finish};

/// Passes only if three agents are at work at once.
const MEET: &str =
    "touch $LAB/here.$GIT_TF_TICKET; until test $(ls $LAB/here.* | wc -l) -ge 3; do sleep 0.05; done";
/// Notes any other agent that is at work.
const ALONE: &str = "mkdir $LAB/busy || touch $LAB/crowded; sleep 0.2; rmdir $LAB/busy";

#[test]
fn agents_work_at_once_and_each_landing_is_verified_on_its_own_trunk_and_deployed() {
    let lab = queue(4, MEET);
    lab.ok("git config ticket-flow.verify 'git rev-parse HEAD^{tree} >> $LAB/verified'; git config ticket-flow.deploy 'ls drip-* | wc -l >> $LAB/deployed'");
    lab.ok("git tf flow --parallel -j 3").says("8 agent calls, no cost reported");
    assert_all_landed_once(&lab, 4);
    lab.ok("for tree in $(git log --merges --format=%T); do grep $tree ../verified; done");
    assert_eq!((lab.out("xargs < ../deployed"), lab.reviews()), ("1 2 3 4".into(), 4));
}

#[test]
fn two_that_pass_alone_and_clash_do_not_both_land() {
    let lab = queue(2, "");
    lab.ok("git config ticket-flow.verify 'test $(ls drip-* | wc -l) -lt 2'");
    lab.exits(3, "git tf flow --parallel").says("is escalated");
    assert_eq!(lab.landings(1) + lab.landings(2), 1);
}

#[test]
fn tickets_that_name_the_same_file_take_turns() {
    let lab = queue(2, ALONE);
    lab.ok("git tf edit 1 -d 'See src/rain.rs.'; git tf edit 2 -d 'In `rain.rs`, e.g. at the top'; git tf flow --parallel");
    assert!(!lab.has("../crowded"));
    assert_all_landed_once(&lab, 2);
}

#[test]
fn serial_goes_by_priority_or_as_given_and_only_a_loop_takes_what_becomes_ready() {
    let lab = queue(5, ALONE);
    lab.ok("git tf dep 1 --needs 2; git tf edit 3 -p 0; git tf flow --serial 5 4; git tf flow --serial");
    assert_eq!(lab.state(1), "backlog");
    lab.ok("git tf new 'Job 6' --check 'test -f drip-6' --needs 1; git tf flow --serial --loop");
    assert_eq!(lab.out("cut -d- -f2 ../order | xargs"), "5 4 3 2 1 6");
    assert!(!lab.has("../crowded"));
    lab.ok("git tf flow --loop").says("Nothing was ready");
}

#[test]
fn a_ticket_that_fails_or_needs_a_person_stops_no_other() {
    let lab = queue(5, &format!(
        "case $GIT_TF_TICKET in drip-1) echo $CALL > wrong; {CLAIM}; exit;;
            drip-3) grep -q 'Pin 4' $LAB/prompt.$CALL || {{ echo '<promise>INPUT_NEEDED: which pin?</promise>'; exit; }};; esac"
    ));
    lab.write("docs/specs/2.md", "## Decisions\n### D1 Which?\n- a (recommended)\n- b\n");
    lab.ok("git tf edit 4 --ac 'It looks good'");
    let night = lab.exits(3, "git tf flow --serial --loop");
    assert_eq!(states(&lab), ["backlog", "backlog", "in-progress", "testing", "done", "inbox"]);
    for said in
        ["git tf show drip-6", "D1: Which?", "which pin?", "git tf show drip-4", "drip-5  done", "Next, "]
    {
        assert!(night.stdout.contains(said), "{said} in {}", night.stdout);
    }
    assert!(lab.out("git tf log").ends_with(night.stdout.trim_end()));

    let calls = lab.calls();
    lab.exits(2, "git tf flow --serial --loop");
    assert_eq!(lab.calls(), calls, "an agent that asked for a person is not called again without an answer");
    lab.ok("git tf note 3 'Pin 4'; git tf flow --serial --loop --use-recommendations");
    assert_eq!(states(&lab)[1..3], ["done", "done"]);
}

#[test]
fn what_would_fail_every_ticket_stops_the_run_and_the_same_command_carries_on() {
    for (cause, code, said, started) in [
        ("git config ticket-flow.verify 'test -f $LAB/fixed'", 3, "main itself is red", 0),
        ("git config ticket-flow.deploy 'test -f $LAB/fixed'", 4, "the deploy command failed", 1),
        ("touch ../logged-out", 4, "3 tickets failed alike", 3),
    ] {
        let lab = queue(4, "test -f $LAB/logged-out -a ! -f $LAB/fixed && { echo 'Please log in'; exit 1; }");
        lab.exits(code, &format!("{cause}; git tf flow --serial --loop")).says(said).says("git tf resume 1");
        assert_eq!(lab.calls(), started, "{cause}");
        lab.ok("touch ../fixed; git tf flow --serial --loop");
        assert_all_landed_once(&lab, 4);
    }
}

#[test]
fn testing_is_swept_first_and_a_persons_or_held_ticket_is_left_alone() {
    let lab = queue(3, "");
    lab.ok("git tf edit 1 --ac 'It says done'; git tf flow 1; git tf edit 1 --check 'grep done drip-1'; git tf pickup 2; git tf flow 3 --hold");
    lab.ok("git tf flow --loop").says("drip-1  swept");
    assert_eq!(states(&lab), ["done", "in-progress", "in-progress"]);
}

#[test]
fn an_epic_runs_its_own_tickets_and_follows_their_states() {
    let lab = queue(4, "");
    lab.ok("git tf new Later -t epic -p 3; git tf new Sooner -t epic -p 1; git tf edit 1 --parent 5
            git tf edit 2 --parent 6; git tf edit 3 --parent 6 --ac 'It looks good'; git tf dep 2 --needs 3");
    lab.exits(2, "git tf flow --epic").says("drip-6  P1  Sooner");
    lab.ok("git tf flow --auto --checkpoint-interval 0");
    assert_eq!(states(&lab), ["backlog", "done", "testing", "backlog", "backlog", "testing"]);
    lab.ok("git tf accept 3").says("The epic drip-6 is now done");
    lab.exits(3, "git tf dep 1 --needs 4; git tf flow --epic 5").says("drip-1 waits for drip-4");
    lab.ok("git tf flow 4; git tf flow --epic 5; git tf reject 2 Wrong");
    assert_eq!(states(&lab)[4..], ["done", "backlog"]);
}

#[test]
fn json_is_one_event_a_line_and_the_logs_get_a_line_for_each_agent() {
    let lab = queue(2, "printf '\\033[2J\\n'");
    let out = lab.out("CLAUDE_FLOW_TELEMETRY_LOG=$LAB/runs git tf flow --parallel --json");
    let events: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        events.iter().filter(|event| event["event"] == "landed" && event["state"] == "done").count(),
        2
    );
    let report = events.last().unwrap();
    assert_eq!(
        (&report["event"], &report["exit_code"], &report["calls"]),
        (&"report".into(), &0.into(), &4.into())
    );
    let line = lab.json("grep drip-2 ../runs");
    assert_eq!(
        (&line["proven"], &line["verdict_valid"], &line["review"]),
        (&1.into(), &true.into(), &"no findings".into())
    );
    lab.ok("git tf new Third --check 'test -f drip-3'; CLAUDE_FLOW_TELEMETRY_LOG=/dev/null/x git tf flow 3 --json").says(r#""event":"landed""#);
}

#[test]
fn two_controllers_never_take_the_same_ticket_while_a_person_commits_on_trunk() {
    // No agent goes on until both controllers have one at work.
    let meet = "echo $GIT_TF_TICKET >> $LAB/taken-by-$CONTROLLER
        until test -f $LAB/taken-by-a -a -f $LAB/taken-by-b; do sleep 0.05; done";
    let lab = queue(8, meet);
    // One commit after each of the first three landings.
    let person = lab.spawn(
        "for n in 1 2 3; do
           until test $(git rev-list --merges --count main) -ge $n || test -f ../over; do sleep 0.05; done
           until git commit -q --allow-empty --only -m Note$n; do sleep 0.05; done
         done",
    );
    let controllers =
        ["CONTROLLER=a git tf flow --parallel -j 4", "CONTROLLER=b git tf flow --parallel -j 2 --loop"];
    let ran = controllers.map(|script| lab.spawn(script)).map(finish);
    lab.write("../over", "");
    assert_eq!(finish(person).code, 0);

    assert_eq!([ran[0].code, ran[1].code], [0, 0], "{ran:?}");
    assert_eq!(lab.out("sort ../taken-by-a ../taken-by-b | cut -d- -f2 | xargs"), "1 2 3 4 5 6 7 8");
    assert_all_landed_once(&lab, 8);
    assert_eq!(lab.out("git log --format=%s --grep=^Note | xargs"), "Note3 Note2 Note1");
}

#[test]
fn flags_that_contradict_each_other_are_refused() {
    let lab = Lab::with_ticket();
    lab.agent(WORK);
    for flags in [
        "--loop 1",
        "--parallel --here",
        "--serial --decisions 1",
        "--serial -j 2",
        "-j 0",
        "-j 65",
        "1 a b",
        "-n 0",
        "1 --max-time soon",
    ] {
        lab.exits(129, &format!("git tf flow {flags}"));
    }
    lab.exits(3, "git tf flow --epic 1").says("not an epic");
    assert_eq!(lab.calls(), 0);
}

#[test]
fn an_epic_and_a_bare_resume_leave_alone_what_a_person_held_or_abandoned() {
    let lab = queue(2, "test $GIT_TF_TICKET = drip-2 && { echo '<promise>BLOCKED: no</promise>'; exit; }");
    lab.exits(
        2,
        "git tf new Epic -t epic; git tf edit 1 --parent 3; git tf flow 1 --hold; git tf flow --epic 3",
    )
    .says("drip-1 is held");
    lab.exits(3, "git tf flow 2");
    lab.ok("git tf abandon 2; git tf resume").says("nothing to resume");
    assert_eq!((lab.landings(1), lab.calls()), (0, 2));
}

#[test]
fn the_report_names_a_stale_lock_and_the_run_carries_on_without_it() {
    let lab = queue(1, "");
    lab.ok("git config core.packedRefsTimeout 0; touch .git/packed-refs.lock");
    lab.exits(4, "git tf flow --loop");
    lab.ok("git tf hooks status; git tf log")
        .says("packed-refs.lock")
        .says("carry on with: git tf flow drip-1");
    lab.ok("rm .git/packed-refs.lock; git tf flow 1; git tf log").never_says("Waiting for you");
    assert_all_landed_once(&lab, 1);
}

#[test]
fn an_agent_that_never_answers_stops_the_run_after_three_tickets() {
    let lab = queue(4, "echo 'Not logged in'; exit 0");
    lab.exits(3, "git tf flow --serial --loop").says("3 tickets failed alike");
    assert_eq!(lab.calls(), 12);
}

#[test]
fn an_epic_follows_every_ticket_below_it_as_they_come_and_go() {
    let lab = queue(2, "");
    lab.ok("git tf new Epic -t epic; git tf edit 1 --parent 3; git tf edit 2 --parent 1; git tf flow 1");
    assert_eq!(lab.state(3), "backlog");
    lab.exits(3, "git tf dep 2 --needs 3").says("cycle");
    lab.ok("git tf flow 2").says("The epic drip-3 is now done");
    lab.ok("git tf new More --parent 2").says("The epic drip-3 is now backlog");
    lab.ok("git tf edit 4 --no-parent").says("The epic drip-3 is now done");
    lab.ok("git tf edit 4 --parent 3").says("The epic drip-3 is now backlog");
}

#[test]
fn a_ticket_that_trunk_outruns_or_that_is_dropped_is_reported_and_stops_no_other() {
    let lab = queue(3, "");
    lab.ok("git config ticket-flow.verify 'test ! -f drip-1 || sh $LAB/meanwhile'; git tf move 3 dropped");
    lab.write("../meanwhile", "touch $LAB/asked; while test -f $LAB/asked; do sleep 0.05; done");
    let person = lab.spawn(
        "until test -f ../over; do
           if test -f ../asked; then echo >> notes; git add notes; git commit -qm Note; rm ../asked; fi; sleep 0.05
         done",
    );
    let ran = lab.run("git tf flow --serial 1 2");
    lab.write("../over", "");
    finish(person);
    assert_eq!(ran.says("moved during each of 6 verifications").code, 1);
    assert_eq!(states(&lab), ["in-progress", "done", "dropped"]);
    lab.exits(3, "git tf flow --parallel 3").says("its state is dropped");
}
