//! Any command as the agent, well and badly behaved.

use crate::lab::{CLAIM, Lab};

#[test]
fn the_agent_gets_the_prompt_the_worktree_and_its_variables() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("echo \"$GIT_TF_TICKET $GIT_TF_ROLE $GIT_TF_MODEL ${{GIT_DIR-none}} $(git branch --show-current)\" > rain.txt; echo Reading; echo Thinking >&2; {CLAIM}"));
    lab.ok("GIT_DIR=$REPO/.git GIT_WORK_TREE=$REPO git tf flow 1 --model small")
        .says("] Reading")
        .says("] Thinking");
    assert_eq!(lab.read("rain.txt"), "drip-1 implement small none tf/drip-1-skip-rain\n");
    assert!(
        ["> Skip rain", "test -f rain.txt", "> sh test.sh"].iter().all(|part| lab.prompt(1).contains(part))
    );
    lab.ok("git tf log 1").says("| Reading").says("| Thinking").says("Landed as");
    lab.ok("git tf log").says("drip-1  Landed as");
    let events = lab.json("git tf log 1 --json");
    assert!(
        events
            .as_array()
            .unwrap()
            .iter()
            .any(|event| event["transcript"].as_str().is_some_and(|text| text.contains("Reading")))
    );
}

#[test]
fn garbage_and_quoted_verdicts_land_nothing() {
    let lab = Lab::project().initialized();
    lab.ok(r#"git tf new T --check 'test -f rain.txt' -d '{"status": "complete"}'"#);
    lab.agent(
        r#"touch rain.txt
        case $CALL in
          1) head -c 5000 /dev/urandom;;
          2) echo 'I will print {"status": "complete"} when I am done.';;
          3) cat "$LAB/prompt.3";;
          4) echo '<promise>COMPLETE</promise>'; echo 'is what I cannot say';;
        esac"#,
    );
    lab.exits(3, "git tf flow 1").never_says("\x1b");
    assert_eq!((lab.calls(), lab.landings(1)), (4, 0));
    lab.in_worktree(1, "git cat-file -e HEAD:rain.txt");
}

#[test]
fn a_missing_or_logged_out_agent_is_an_error_that_costs_no_try() {
    let lab = Lab::with_ticket();
    for missing in ["no-such-agent --flag", "./tools/agent", "/no/such/claude"] {
        lab.exits(4, &format!("git -c 'ticket-flow.agent={missing}' tf flow 1"))
            .says("was not found")
            .says("git tf init --agent");
    }
    assert_eq!(lab.state(1), "backlog");
    lab.agent(&format!(
        "test $CALL -gt 5 || {{ echo 'Please log in' >&2; exit 1; }}; touch rain.txt; {CLAIM}"
    ));
    for _ in 0..5 {
        lab.exits(4, "git tf flow 1").says("    Please log in");
    }
    lab.ok("git tf flow 1").never_says("Handing back");
}

#[test]
fn an_agent_that_crashes_half_way_gets_another_try() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; test $CALL = 2 || exit 9; {CLAIM}"));
    lab.ok("git tf flow 1").says("exited with code 9");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 2));
}

#[test]
fn a_relative_agent_is_the_users_copy() {
    let lab = Lab::with_ticket();
    lab.script("tools/agent", &format!("echo \"$1\" > rain.txt; {CLAIM}"));
    lab.ok("git tf init --agent 'tools/agent secret-key'; git tf flow 1");
    assert_eq!(lab.read("rain.txt"), "secret-key\n");
    lab.ok("git notes --ref tf show main").never_says("secret-key");
}

#[test]
fn blocked_and_eject_stop_with_the_reason_and_keep_the_work() {
    let lab = Lab::with_ticket();
    lab.agent(r#"touch half; case $CALL in 1) echo '{"status": "blocked", "blockers": ["No gauge"]}';; *) echo '<promise>EJECT: need a key</promise>';; esac"#);
    lab.exits(3, "git tf flow 1").says("No gauge");
    lab.exits(2, "git tf flow 1").says("need a key");
    lab.ok("git tf show 1").says("Blocked: No gauge");
    lab.in_worktree(1, "git cat-file -e HEAD:half");
    assert_eq!((lab.calls(), lab.landings(1)), (2, 0));
}

/// A child in the agent's process group, and one that has left it and ignores SIGTERM.
const CHILDREN: &str = r#"sleep 300 & echo $! > "$LAB/child"
    perl -MPOSIX -e '$SIG{TERM} = "IGNORE"; setsid; open F, ">$ENV{LAB}/daemon"; print F $$; close F; sleep 300' &
    until test -s "$LAB/daemon"; do sleep 0.05; done"#;

#[test]
fn an_agent_that_hangs_after_its_answer_is_ended_and_the_answer_used() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; {CHILDREN}; printf %s '{{\"status\": \"complete\"}}'; wait"));
    lab.ok("git tf flow 1").says("did not exit after its answer");
    lab.wait_for_death("../child");
    lab.wait_for_death("../daemon");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));
}

#[test]
fn an_agent_that_hangs_before_its_answer_is_ended_with_its_children() {
    let lab = Lab::with_ticket();
    let locks =
        "for name in index $(git symbolic-ref HEAD); do touch $(git rev-parse --git-path $name).lock; done";
    lab.agent(&format!("touch rain.txt; if test $CALL = 1; then {CHILDREN}; {locks}; wait; fi; {CLAIM}"));
    lab.ok("git -c ticket-flow.timeout=3s tf flow 1").says("was silent for");
    lab.wait_for_death("../child");
    lab.wait_for_death("../daemon");
}

#[test]
fn an_agents_git_command_may_end_by_itself_and_so_leaves_no_lock() {
    let lab = Lab::with_ticket();
    let transaction = "echo start; echo update HEAD HEAD; echo prepare; sleep 60";
    lab.agent(&format!(
        "touch rain.txt; ({transaction}) | git update-ref --stdin > $LAB/said &
        until grep -qs 'prepare: ok' $LAB/said; do sleep 0.05; done; {CLAIM}"
    ));
    lab.ok("git tf flow 1; test -z \"$(find .git -name '*.lock' ! -path '.git/tf/*')\"");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));
}

#[test]
fn nothing_outlives_an_agent_that_exits() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; {CHILDREN}; {CLAIM}"));
    lab.ok("git tf flow 1");
    lab.wait_for_death("../child");
    lab.wait_for_death("../daemon");
}

#[test]
fn a_flood_of_output_does_not_hide_the_answer() {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "touch rain.txt; head -c 12000000 /dev/zero | tr '\\0' x; echo; yes '{{' | head -20000; {CLAIM}"
    ));
    let ran = lab.ok("git tf flow 1");
    assert!(ran.stderr.len() < 200_000 && lab.state(1) == "done");
}

#[test]
fn an_agent_can_verify_and_leave_notes_but_not_decide() {
    let lab = Lab::with_ticket();
    lab.ok("git tf new Other --ac x; git tf move 2 testing");
    lab.agent(&format!(
        r#"git tf verify; echo "verify $?" >> "$LAB/codes"
        touch rain.txt; git tf verify; echo "verify $?" >> "$LAB/codes"
        for command in 'accept 2' 'move 1 done' 'edit 1 --title x' 'new T --check true' 'init --verify true' finish flow abandon 'reject 2 no' 'dep 1 --needs 2'; do
          git tf $command; test $? = 3 || echo "allowed: $command" >> "$LAB/codes"
        done
        git tf note 'Found a leak'; git tf new 'Fix the leak'; {CLAIM}"#
    ));
    lab.ok("git tf flow 1");
    assert_eq!(lab.read("../codes"), "verify 1\nverify 0\n");
    assert_eq!([lab.state(2), lab.state(3)], ["testing", "inbox"]);
    assert_eq!(lab.ticket(1)["notes"][0]["by"], "agent");
}

#[test]
fn work_left_off_the_branch_is_handed_back() {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "case $CALL in
           1) git switch -q --detach; touch rain.txt; git add .; git commit -qm Rain;;
           2) git switch -qC tf/drip-1-skip-rain; git init -q lib; touch lib/a;;
           3) rm -rf lib/.git;;
         esac; {CLAIM}"
    ));
    lab.ok("git tf flow 1").says("a detached HEAD").says("holds another repository");
    assert!(lab.has("rain.txt") && lab.has("lib/a"));
}

#[test]
fn leftovers_go_through_the_users_commit_hooks_and_leave_litter_out() {
    let lab = Lab::with_ticket();
    lab.script(".git/hooks/pre-commit", "! git diff --cached | grep SECRET");
    lab.agent(&format!(
        "mkdir -p __pycache__; touch __pycache__/a.pyc; rm -f README; test $CALL = 1 && echo SECRET > rain.txt || echo dry > rain.txt; {CLAIM}"
    ));
    lab.ok("git tf flow 1");
    assert!(lab.prompt(2).contains("> +SECRET"));
    lab.ok("git log -p main").never_says("SECRET");
    assert_eq!(lab.out("git ls-files"), ".gitignore\nrain.txt\ntest.sh\nwater.sh");
}

#[test]
fn commits_left_on_a_detached_head_are_kept() {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "if test $CALL = 1; then git switch -q --detach; git commit -q --allow-empty -m Lost; else git switch -q tf/drip-1-skip-rain; touch rain.txt; fi; {CLAIM}"
    ));
    lab.ok("git tf flow 1; git log --format=%s refs/tf/archive/drip-1/1").says("Lost\n");
}

#[test]
fn a_commit_hook_that_hangs_is_ended_and_later_edits_are_the_persons() {
    let lab = Lab::with_ticket();
    lab.script(".git/hooks/pre-commit", "test -z \"$GIT_TF_TICKET\" || sleep 300");
    lab.exits(3, "git tf pickup 1; git -c ticket-flow.timeout=2 tf implement 1").says("[ended after 2.0s]");
    lab.in_worktree(1, "git commit -qm Rain; touch my-notes");
    lab.exits(2, "git tf finish 1").says("my-notes");
}

#[test]
fn the_hint_after_a_stop_does_not_land_what_was_to_be_held() {
    let lab = Lab::with_ticket();
    lab.agent("echo '<promise>BLOCKED: no</promise>'");
    lab.exits(3, "git tf flow 1 --hold").says("git tf flow drip-1 --hold");
}
