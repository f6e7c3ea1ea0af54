//! Notes, `stop` and `reject --drop`, while a run goes on.

use super::{assert_all_landed_once, queue, states};
use crate::lab::{APPROVE, Lab, finish};
use crate::terminal::Terminal;

const WAIT: &str = "touch $LAB/waiting; until test -f $LAB/go; do sleep 0.05; done";

/// Starts `command`, and adds a note to drip-1 once something waits.
fn with_note(lab: &Lab, command: &str) -> crate::lab::Ran {
    let run = lab.spawn(command);
    lab.wait_for_file("../waiting");
    lab.ok("git tf note 1 'Mind the frost'").says("does not land it before");
    lab.write("../go", "");
    finish(run)
}

#[test]
fn a_note_gives_the_agent_another_turn_whenever_it_comes() {
    for (during, command) in
        [("agent", "1"), ("review", "1"), ("review", "--parallel"), ("recipe", "--parallel")]
    {
        let lab = queue(1, if during == "agent" { WAIT } else { "" });
        if during == "review" {
            lab.role("review", &format!("{WAIT}; {APPROVE}"));
        } else if during == "recipe" {
            lab.ok(&format!("git config ticket-flow.verify 'if test -f drip-1; then {WAIT}; fi'"));
        }
        with_note(&lab, &format!("git tf flow {command}")).says("another turn").never_says("Handing back");
        assert_all_landed_once(&lab, 1);
        assert_eq!(lab.calls(), 2, "{during}");
        assert!(
            lab.prompt(2).contains("Mind the frost")
                && lab.read("../review.prompts").contains("Mind the frost")
        );
        lab.ok("git tf note 1 Late").says("no agent will read it");
    }
}

#[test]
fn the_turn_for_a_note_uses_up_no_try() {
    let lab = queue(1, &format!("if test $CALL = 1; then {WAIT}; else echo 'echo 0' > water.sh; fi"));
    assert_eq!((with_note(&lab, "git tf flow 1").code, lab.calls()), (3, 5));
}

#[test]
fn a_note_holds_flow_and_not_a_persons_finish() {
    let lab = queue(2, "");
    lab.ok("git tf note 1 Early").says("when it starts");
    lab.ok("git tf flow --serial --hold; git tf note 1 Later; git tf note 2 Later")
        .says("next git tf flow drip-2");
    lab.ok("git tf finish 1");
    assert_eq!(lab.calls(), 2);
    lab.ok("git tf flow 2");
    assert_eq!(lab.calls(), 3);
}

#[test]
fn stop_ends_one_tickets_agent_or_check_and_the_queue_goes_on() {
    let hang = "if test -f drip-1; then touch $LAB/waiting; sleep 600; fi";
    for is_in_recipe in [false, true] {
        let work = format!(
            "echo half > $GIT_TF_TICKET; test $GIT_TF_TICKET = drip-2 || test -f $LAB/go || {{ {hang}; }}"
        );
        let lab = queue(2, if is_in_recipe { "" } else { &work });
        if is_in_recipe {
            lab.ok(&format!("git config ticket-flow.verify 'test -f $LAB/go || {hang}'"));
        }
        let run = lab.spawn("git tf flow --parallel");
        lab.wait_for_file("../waiting");
        for command in ["abandon 1", "move 1 backlog"] {
            lab.exits(3, &format!("git tf {command}")).says("git tf stop drip-1");
        }
        lab.ok("git tf stop 1").says("its work is kept");
        let ran = finish(run);
        assert_eq!(
            (ran.says("drip-1 was stopped").code, states(&lab)),
            (2, vec!["in-progress".into(), "done".into()])
        );
        lab.ok("git tf diff 1").says("+++ b/drip-1");

        lab.write("../go", "");
        lab.exits(2, "git tf flow --loop");
        lab.ok("git tf stop 1").says("Nothing is working");
        lab.ok("git tf flow --parallel 1");
        assert_all_landed_once(&lab, 2);
    }
}

#[test]
fn a_ticket_that_is_stopped_before_its_turn_waits_until_it_is_named_again() {
    let lab = queue(3, WAIT);
    let run = lab.spawn("git tf flow --serial 1 2 3");
    lab.wait_for_file("../waiting");
    lab.ok("git tf stop 2").says("no queue will start it");
    lab.write("../go", "");
    assert_eq!(finish(run).says("drip-2 was stopped").code, 2);
    lab.exits(2, "git tf flow --loop");
    assert_eq!(states(&lab), ["done", "backlog", "done"]);
    lab.ok("git tf report").says("git tf flow drip-2");
    lab.ok("git tf flow --parallel 2");
    assert_all_landed_once(&lab, 3);
}

#[test]
fn carrying_a_run_on_does_not_start_a_ticket_that_was_stopped_in_it() {
    let lab = queue(3, WAIT);
    let run = lab.spawn("git tf flow --serial 1 2 3 -n 2");
    lab.wait_for_file("../waiting");
    lab.ok("git tf stop 2");
    lab.write("../go", "");
    assert_eq!(finish(run).code, 1);
    lab.exits(2, "git tf resume -n 9");
    assert_eq!(states(&lab), ["done", "backlog", "done"]);
}

#[test]
fn a_ticket_that_was_given_up_during_a_run_does_not_wait_in_its_summary() {
    let lab = queue(2, &format!("touch $LAB/$GIT_TF_TICKET; {WAIT}"));
    let run = lab.spawn("git tf flow --parallel");
    lab.wait_for_file("../drip-1");
    lab.ok("git tf stop 1; git tf reject 1 Unwanted --drop");
    lab.write("../go", "");
    finish(run).never_says("Waiting for you");
}

#[test]
fn a_run_that_is_carried_on_exits_for_the_tickets_that_it_had_set_aside() {
    let lab = queue(
        2,
        r#"test $GIT_TF_TICKET = drip-2 || { echo '{"status": "eject", "summary": "No key."}'; exit; }"#,
    );
    lab.exits(1, "git tf flow --serial -n 2");
    lab.ok("git tf report").says("It has not finished drip-2");
    lab.exits(2, "git tf resume -n 9").says("Waiting for you");
}

#[test]
fn a_single_flow_and_the_dashboard_stop_too() {
    let lab = queue(1, &format!("echo Thinking; {WAIT}"));
    let run = lab.spawn("git tf flow 1");
    lab.wait_for_file("../waiting");
    lab.ok("git tf stop 1");
    assert_eq!(finish(run).says("git tf flow drip-1").code, 2);

    let mut terminal = Terminal::run(&lab, "flow --parallel 1");
    assert_eq!(terminal.see("Thinking").press("s").see("Next, ").see("was stopped").exit_code(), 2);
}

#[test]
fn a_dropped_ticket_is_not_reopened_and_its_work_is_archived() {
    let lab = queue(2, "");
    lab.ok("git tf flow 1; git tf flow 2 --hold; git tf reject 1 --drop --revert 'Not wanted'");
    lab.ok("git tf reject 2 --drop 'Nor this'").says("its work is archived");
    assert_eq!((states(&lab), lab.has("drip-1")), (vec!["dropped".to_owned(); 2], false));
    lab.ok("git show refs/tf/archive/drip-2/1:drip-2");
    lab.assert_nothing_left_behind();
}
