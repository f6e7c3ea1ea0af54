//! What may go wrong with a provider overnight, and how the user hears of it.

use serde_json::Value;

use super::{assert_all_landed_once, queue};
use crate::lab::{APPROVE, CLAIM, wait_until};

const OVERLOADED: &str = "echo 'API Error: 529 overloaded_error' >&2; exit 1";

#[test]
fn an_overload_is_waited_out_and_costs_neither_a_try_nor_a_call() {
    let lab = queue(1, &format!("if test $CALL = 1; then {OVERLOADED}; fi"));
    lab.role("review", &format!("test -f $LAB/seen || {{ touch $LAB/seen; {OVERLOADED}; }}; {APPROVE}"));
    lab.ok("git tf flow --loop -n 2")
        .says("trying again at")
        .says("2 agent calls")
        .never_says("Handing back");
    assert_all_landed_once(&lab, 1);
}

#[test]
fn an_outage_that_outlasts_the_run_stops_it_without_blame() {
    let lab = queue(2, OVERLOADED);
    lab.exits(4, "git tf flow --serial --max-time 20s").says("overloaded").never_says("escalated");
    assert_eq!(lab.state(2), "backlog");
}

#[test]
fn the_fallback_takes_over_at_a_usage_limit_without_the_first_agents_model() {
    let lab = queue(2, "echo 'Usage limit reached' >&2; exit 1");
    let work =
        format!("test -z \"$GIT_TF_MODEL\" || exit 9; test $GIT_TF_ROLE = review && {{ {APPROVE}; exit; }}");
    lab.script("../bin/spare", &format!("cat > /dev/null; {work}; touch $GIT_TF_TICKET; {CLAIM}"));
    lab.exits(4, "git config ticket-flow.fallback absent; git tf flow --serial")
        .says("'absent' was not found");
    lab.ok("git config ticket-flow.fallback spare; git tf flow --serial --model big")
        .says("fallback agent takes over");
    assert_all_landed_once(&lab, 2);
    let attested = lab.json("git notes --ref tf show main");
    assert_eq!(
        (lab.calls(), &attested["agent"], &attested["review"]["by"]),
        (1, &"spare".into(), &"spare".into())
    );
}

#[test]
fn a_prompt_that_is_too_long_is_cut_down_and_never_sent_again() {
    let too_long = "echo 'Prompt is too long' >&2; exit 1";
    let lab = queue(1, &format!("if test $(wc -c < $LAB/prompt.$CALL) -gt 20000; then {too_long}; fi"));
    lab.ok("git tf edit 1 -d \"$(seq 10000)\"; git tf flow 1").says("cut down");
    assert!(
        lab.calls() == 3 && lab.prompt(3).contains("A part is left out") && lab.prompt(3).contains("AC1")
    );

    let lab = queue(1, too_long);
    lab.exits(2, "git tf flow 1").says("cannot be cut any further");
    assert_eq!(lab.calls(), 1);
}

#[test]
fn tokens_are_shown_for_an_agent_that_reports_no_dollars() {
    let lab = queue(1, "");
    lab.agent(r#"touch drip-1; echo '{"status": "complete", "tokens": 12345}'"#);
    for command in ["flow --serial", "log 1", "report"] {
        lab.ok(&format!("git tf {command}")).says("12,345 tokens");
    }
}

#[test]
fn notify_hears_of_each_ticket_that_needs_a_person_and_of_the_end() {
    let lab = queue(2, r#"test $GIT_TF_TICKET = drip-1 && { echo '{"status": "eject"}'; exit; }"#);
    lab.write(".env", "DB_PASS=correct-horse-battery\n");
    lab.exits(
        2,
        "git tf edit 1 --title 'Use correct-horse-battery'
        git config ticket-flow.notify 'cat >> $LAB/events'; git tf flow --serial",
    );
    let events: Vec<Value> =
        lab.read("../events").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [needs, ended] = &events[..] else { panic!("{events:?}") };
    assert_eq!((&needs["event"], &needs["title"]), (&"needs-person".into(), &"Use [redacted]".into()));
    assert_eq!(
        (&ended["event"], &ended["landed"], &ended["waiting"]),
        (&"run-ended".into(), &1.into(), &1.into())
    );

    lab.ok("git config ticket-flow.notify false; git tf new More --check 'test -f drip-3'; git tf flow 3")
        .says("ticket-flow.notify failed");
}

#[test]
fn the_machine_is_kept_awake_for_as_long_as_the_run_lasts() {
    let lab = queue(1, "until test -f $LAB/awake; do sleep 0.05; done; test ! -e $LAB/asleep || exit 9");
    lab.script("../bin/caffeinate", "touch $LAB/awake; shift; \"$@\"; touch $LAB/asleep");
    lab.ok("git tf flow 1");
    wait_until("the machine to be let go", || lab.has("../asleep"));
}
