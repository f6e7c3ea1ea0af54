//! Asking again never changes an answer, whoever asks and by whichever command.

use serde_json::json;

use super::{BREAK, CHECK, FIX, TEST, claim, garden, say};
use crate::lab::{APPROVE, CLAIM, Lab};

/// The agent's work is good but for a comment, to which the reviewer objects. It has been refused once.
fn blocked() -> Lab {
    let lab = garden();
    lab.agent(&format!("{FIX}; {TEST}; echo '# hack' >> water.sh; {}", claim(CHECK)));
    let objection =
        say(&json!({"approve": false, "findings": [{"blocking": true, "text": "It has a hack"}]}));
    lab.role("review", &format!("if grep -q hack water.sh; then {objection}; else {APPROVE}; fi"));
    lab.exits(3, "git tf pickup 1; git tf implement 1; git tf finish 1").says("It has a hack");
    lab
}

#[test]
fn an_objection_stands_for_that_change() {
    let lab = blocked();
    lab.role("review", APPROVE);
    let other_check = format!("{} | git tf finish 1 --verdict -", claim("sh -e tests/rain.sh"));
    for again in [
        "git tf finish 1",
        "git tf finish 1 --rerun",
        "echo >> README; git commit -qam More; git tf finish 1",
        &format!("git -C {} commit -q --allow-empty -m Again; git tf finish 1", lab.worktree(1)),
        &other_check,
        &format!("git -C {} rebase main; git tf finish 1", lab.worktree(1)),
        &format!(
            "echo >> README; git commit -qam More; git -C {} merge main; git tf finish 1",
            lab.worktree(1)
        ),
    ] {
        lab.exits(3, again).says("It has a hack").says("--overrule");
    }
    assert_eq!((lab.landings(1), lab.reviews()), (0, 1));
}

#[test]
fn a_person_who_mends_it_keeps_the_agents_checks_and_the_reviewer_sees_the_objection() {
    let lab = blocked();
    lab.in_worktree(1, "grep -v hack water.sh > new; mv new water.sh; git commit -qam Mend; git tf finish");
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 2));
    assert!(lab.read("../review.prompts").contains("Block again if this still holds:\n\n> It has a hack"));
}

#[test]
fn overruling_lands_in_testing_and_no_sweep_closes_it() {
    let lab = blocked();
    lab.ok("git tf finish 1 --overrule").says("overruled the reviewer's objection (It has a hack)");
    lab.ok(&format!("git tf edit 1 --ac AC1 --check '{CHECK}'; git tf sweep"));
    assert_eq!((lab.state(1), lab.landings(1), lab.reviews()), ("testing".into(), 1, 1));
}

#[test]
fn overruling_lands_nothing_that_fails() {
    let lab = garden();
    lab.agent(&format!("{BREAK}; {TEST}; {}", claim(CHECK)));
    lab.exits(3, "git tf pickup 1; git tf implement 1; git tf finish 1 --overrule").says("the recipe failed");
}

#[test]
fn an_agents_commit_is_reviewed_after_an_abandon_and_under_another_ticket() {
    let lab = blocked();
    lab.ok(&format!("git tf abandon 1; git tf new Other --check '{CHECK}'"));
    lab.exits(3, "cd $(git tf pickup 2); git merge -q refs/tf/archive/drip-1/1; git tf finish")
        .says("It has a hack");
}

#[test]
fn work_that_was_never_reviewed_is_reviewed_when_a_person_finishes_it() {
    let lab = garden();
    lab.ok(&format!("git tf edit 1 --ac AC1 --check '{CHECK}'; git tf pickup 1"));
    lab.agent(&format!("{FIX}; {TEST}; echo no answer"));
    lab.exits(3, "git tf implement 1");
    lab.ok("git tf finish 1");
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 1));
}

#[test]
fn a_persons_work_is_not_reviewed_because_an_agent_failed_to_start() {
    let lab = Lab::with_ticket();
    lab.agent("exit 1");
    lab.exits(4, "git tf flow 1");
    lab.in_worktree(1, "touch rain.txt; git add .; git commit -qm Rain; git tf finish");
    assert_eq!((lab.state(1), lab.reviews()), ("done".into(), 0));
}

#[test]
fn what_the_reviewer_calls_not_shown_is_closed_only_by_another_check() {
    let lab = Lab::with_ticket();
    lab.role("review", &say(&json!({"approve": true, "unshown": ["AC1: any file would do"]})));
    lab.ok("git tf flow 1; echo >> test.sh; git commit -qam Tidy");
    lab.role("review", APPROVE);
    lab.ok("git tf sweep").says("any file would do");
    lab.ok("git tf sweep --all; git tf flow --loop");
    assert_eq!((lab.state(1), lab.reviews()), ("testing".into(), 1));
    lab.ok("git tf edit 1 --ac AC1 --check 'grep skip rain.txt'; git tf sweep");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn a_test_that_changes_git_config_stops_every_command_that_runs_it() {
    let lab = garden().without_sandbox();
    let sets_config = "git config user.email other@example.invalid";
    lab.agent(&format!("{FIX}; {TEST}; echo '{sets_config}' > tests/who.sh; {}", claim(CHECK)));
    lab.ok("git tf pickup 1; git tf implement 1");
    for command in ["verify", "finish", "finish"] {
        lab.exits(3, &format!("git tf {command} 1")).says("user.email");
        lab.ok("git config --unset user.email");
    }
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn commit_hooks_and_the_sweep_run_under_the_audit() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.script("../bin/meddle", "git config ticket-flow.maxCost 99");
    lab.script(".git/hooks/pre-commit", "meddle");
    lab.exits(3, "git tf flow 1").says("during its commit hooks");

    let lab = Lab::project().initialized().without_sandbox();
    lab.exits(
        3,
        "git tf new Old --check 'git config ticket-flow.maxCost 99'; git tf move 1 testing; git tf sweep",
    )
    .says("during the sweep");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn a_check_that_passes_both_times_must_itself_notice_the_change() {
    let lab = Lab::with_ticket();
    lab.ok("git tf edit 1 --ac Loads --check 'sh test.sh' --ac Unrelated --check 'test -f README' --ac Lint --check 'sh -n water.sh'");
    lab.agent(&format!("touch rain.txt; echo >> water.sh; {CLAIM}"));
    lab.ok("git tf flow 1").says("still passes with the changed files broken on purpose");
    let ticket = lab.ticket(1);
    let standings: Vec<_> =
        ticket["criteria"].as_array().unwrap().iter().map(|criterion| &criterion["status"]).collect();
    assert_eq!(standings, ["proven", "proven", "residual", "residual"]);
    assert!(lab.read("../review.prompts").contains("That shows only that it loads"));
}

#[test]
fn a_setup_that_fails_on_the_broken_source_does_not_stand_in_for_the_check() {
    let lab = Lab::project().initialized();
    lab.ok("git config ticket-flow.setup 'sh water.sh'; git tf new Tidy --check true");
    lab.agent(&format!("echo >> water.sh; {CLAIM}"));
    lab.ok("git tf flow 1");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn a_setup_that_fails_once_costs_the_agent_nothing_whenever_it_fails() {
    for failing_run in 1..=4 {
        let lab = garden();
        lab.ok(&format!("git config ticket-flow.setup 'cat *.sh tests/*; echo >> $LAB/setups; test $(wc -l < $LAB/setups) -ne {failing_run}'"));
        lab.agent(&format!("{FIX}; {TEST}; echo true >> tests/dry.sh; {}", claim(CHECK)));
        lab.ok("git tf flow 1").never_says("Handing back");
        assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1), "run {failing_run}");
    }
}

#[test]
fn a_setup_that_keeps_failing_is_an_error_unless_the_change_broke_it() {
    let lab = Lab::with_ticket();
    lab.ok(
        "git config ticket-flow.setup 'cat *; test ! -e $LAB/outage'; git tf pickup 1; git tf implement 1",
    );
    lab.ok("echo >> README; git commit -qam More; touch ../outage");
    lab.exits(4, "git tf flow 1").says("the setup command failed").never_says("Handing back");
    lab.ok("rm ../outage; git tf flow 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));

    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.setup 'test ! -e bad.lock'");
    lab.agent(&format!("touch rain.txt bad.lock; test $CALL = 1 || rm bad.lock; {CLAIM}"));
    lab.ok("git tf flow 1")
        .says("the setup command failed with exit code 1 with this change, and works on main");
}
