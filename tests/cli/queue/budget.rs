//! Limits of calls, cost and time, and waiting out a usage limit.

use super::{WORK, assert_all_landed_once, queue, states};
use crate::lab::APPROVE;

#[test]
fn the_calls_hold_across_agents_and_resumes() {
    let lab = queue(4, "");
    for again in ["flow --parallel --loop -n 4", "flow --parallel --loop -n 4", "resume"] {
        lab.exits(1, &format!("git tf {again}")).says("git tf resume 1 -n 8");
        assert_eq!(
            (lab.calls() + lab.reviews(), states(&lab).iter().filter(|state| *state == "done").count()),
            (4, 2)
        );
    }
    lab.ok("git tf status").says("Next, to allow more: git tf resume 1 -n 8");
    let checkpoint = &lab.json("git tf checkpoints --json")[0];
    assert_eq!(
        (&checkpoint["iteration"], checkpoint["completed_tasks"].as_array().unwrap().len()),
        (&4.into(), 2)
    );
    lab.exits(4, "git tf resume 1-9999").says("no checkpoint");
    lab.ok(&format!("git tf resume {} -n 8", checkpoint["id"].as_str().unwrap()));
    assert_all_landed_once(&lab, 4);
    lab.ok("git tf resume").says("nothing to resume");
}

#[test]
fn the_cost_holds_across_resumes_and_calls_with_none_are_named() {
    let lab = queue(3, "");
    lab.agent(&format!(r#"{WORK}; echo '{{"status": "complete", "cost_usd": 0.75}}'"#));
    for _ in 0..2 {
        lab.exits(1, "git tf flow --serial --loop --max-cost 1")
            .says("$1.50 and 1 call with no cost reported");
        assert_eq!(lab.calls(), 2);
    }
    lab.ok("git tf resume --max-cost 5").says("$2.25");
    assert_all_landed_once(&lab, 3);
}

#[test]
fn at_the_time_limit_agents_are_ended_and_their_work_is_kept() {
    let lab = queue(1, "test -f half || { touch half; echo $$ > $LAB/pid; sleep 300; }");
    lab.ok("git tf pickup 1");
    for _ in 0..2 {
        lab.exits(1, "git tf flow 1 --max-time 4s").says("has had its 4.0s");
        assert_eq!(lab.calls(), 1);
    }
    lab.wait_for_death("../pid");
    lab.exits(1, "git tf flow 1").says("git tf flow drip-1 --max-time 1m");
    lab.ok("git tf flow 1 --max-time 10m; test -f half");
}

#[test]
fn a_usage_limit_is_waited_out_within_the_time_limit_and_burns_nothing() {
    let lab = queue(1, "");
    // A script in the place of the CLI, which the ignored tests show to say this.
    lab.script(
        "../bin/claude",
        &format!(
            r#"now=$(date +%s); test -f $LAB/reset || echo $((now + $(cat $LAB/wait))) > $LAB/reset; echo >> $LAB/tries
            if test $now -lt $(cat $LAB/reset); then
                echo '{{"type":"rate_limit_event","rate_limit_info":{{"status":"rejected","resetsAt":'$(cat $LAB/reset)'}}}}'
                echo '{{"type":"result","is_error":true,"api_error_status":429}}'
            else {WORK}; echo '{{"type":"result","is_error":false,"result":"<promise>COMPLETE</promise>"}}'; fi"#
        ),
    );
    lab.script("../bin/reviewer", APPROVE);
    lab.ok(
        "git config ticket-flow.agent claude; git config ticket-flow.reviewer reviewer; echo 3600 > ../wait",
    );
    lab.exits(1, "git tf flow --loop --max-time 10m").says("usage limit until");
    lab.ok("rm ../reset; echo 3 > ../wait; git tf flow --loop -n 2").never_says("Handing back");
    assert_eq!((lab.state(1), lab.read("../tries").len()), ("done".into(), 3));
    assert_eq!(
        lab.out("grep -c '\"StopFailure\",\"type\":\"rate_limit\"' ~/.claude/logs/quota-events.jsonl"),
        "2"
    );
}

#[test]
fn raising_one_limit_keeps_the_others_and_the_model_and_a_useless_answer_costs_too() {
    let lab = queue(1, "");
    lab.agent(r#"echo $GIT_TF_MODEL >> $LAB/models; echo '{"status": "finito", "cost_usd": 0.75}'"#);
    lab.exits(1, "git tf flow 1 -n 1 --max-cost 1 --model small").says("git tf flow drip-1 -n 2");
    lab.exits(1, "git tf flow 1 -n 9").says("the run has cost $1.50, and the limit is $1.00");
    assert_eq!(lab.read("../models"), "small\nsmall\n");
}
