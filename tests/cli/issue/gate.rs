//! When a pull request turns ready, and when it stays a draft.

use serde_json::json;

use super::{BRANCH, BREAK, FIX, FLOW, FLOW_UP_TO, Story, say};

#[test]
#[ignore = "needs gh in TEST_GH"]
fn red_work_reenters_twice_and_stays_a_draft_whatever_the_agents_say() {
    let story = Story::private().drafted();
    story.executes(&format!("{FIX}; {BREAK}"));
    story.role("verify", &say(json!({"document": "All green!", "status": "green", "next": "review"})));
    story.flow(3).says("not ready after 3 tries").says("wrong amount of water");
    assert_eq!(story.roles(), "execute verify debug verify debug verify");
    assert!(story.read("../debug.prompt").contains("wrong amount of water"));
    let comments = story.comments();
    assert!(
        story.is_draft() && comments.len() == 1 && comments[0].contains("the recipe failed"),
        "{comments:?}"
    );

    story.in_worktree(1, FIX);
    story.exits(2, &format!("{FLOW} --resume verify")).says("uncommitted changes");
    story.in_worktree(1, "git commit -qam Mend");
    story.flow(0).says("AC1  proven");
    assert_eq!((story.roles(), story.is_draft()), ("verify review".into(), false));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn neither_a_document_nor_a_reworded_answer_retries_a_failure_but_a_person_can() {
    let story = Story::private();
    story.ok(
        "touch $LAB/outage; git config ticket-flow.verify '! grep -q rain water.sh || test ! -e $LAB/outage'",
    );
    let reworded = r#"{"document": "Same.", "criteria": [{"id": "AC1", "check": "sh tests/rain.sh # %s"}]}"#;
    story.role("debug", &format!("printf '{reworded}' $RUN"));
    story.flow(3).says("at fault and not the code: git tf flow --issue 1 --rerun");
    assert_eq!((story.is_draft(), story.roles().matches("debug").count()), (true, 2));

    story.ok("rm $LAB/outage");
    story.exits(3, &format!("GIT_TF_TICKET=drip-1 {FLOW} --rerun")).says("only a person");
    story.ok(&format!("{FLOW} --rerun"));
    assert_eq!(story.roles(), "verify review");
    assert!(!story.is_draft() && story.body().contains("the recipe failed earlier"));
    story.merge("git merge -q --squash");
    story.flow(0).says("drip-1 is in testing");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_new_document_does_not_make_a_flake_forgotten() {
    let story = Story::private();
    story.ok("git config ticket-flow.verify 'test ! -e tests/rain.sh || ! mkdir $LAB/once'");
    story.flow(3).says("a test that the ticket wrote is flaky");
    assert!(story.is_draft());
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_pull_request_that_someone_else_made_ready_is_a_draft_again() {
    let story = Story::private().drafted();
    let ready = "gh pr ready https://github.com/octo/demo/pull/2";
    story.executes(&format!("{FIX}; {ready}"));
    story.exits(1, &format!("{FLOW_UP_TO} 5")).says("a draft again");
    assert!(story.is_draft());

    story.role(
        "verify",
        &format!(
            "gh pr view 2 -R octo/demo --json isDraft > $LAB/seen; {}",
            say(json!({"document": "Seen."}))
        ),
    );
    story.ok(&format!("{ready}; {FLOW}"));
    assert!(story.read("../seen").contains("true"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn the_recipe_must_pass_with_the_last_document_in_the_tree() {
    let story = Story::private();
    story.ok("git config ticket-flow.verify 'test ! -e claude-work/1/Integration.md'");
    story.flow(3).says("Checking the final tree");
    assert!(story.is_draft());
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn the_reviewer_has_the_same_say_as_on_any_ticket() {
    let story = Story::private().drafted();
    let objects =
        say(json!({"approve": false, "findings": [{"blocking": true, "text": "Say so in the README"}]}));
    let doubts = say(json!({"approve": true, "unshown": ["AC1: only one kind of rain"]}));
    story.role("review", &format!("if test $RUN = 1; then {objects}; else {doubts}; fi"));
    story.role(
        "debug",
        &format!("test $RUN = 1 || echo rain >> README; {}", say(json!({"document": "Tried."}))),
    );
    story.flow(0).says("AC1  unproven");
    assert_eq!(story.roles(), "execute verify review debug debug review");
    assert!(story.read("../debug.prompt").contains("> Say so in the README"));
    assert!(story.body().contains("**AC1, unproven**") && story.body().contains("only one kind of rain"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn it_is_rebased_and_verified_again_when_trunk_moves() {
    let story = Story::private().drafted();
    story.colleague("main", "echo 'echo 5 # litres' > water.sh");
    let resolve =
        format!("git rebase origin/main || {{ {FIX}; git add -A; GIT_EDITOR=true git rebase --continue; }}");
    story.role(
        "integrate",
        &format!("test $RUN = 1 || {{ {resolve}; }}; {}", say(json!({"document": "Resolved."}))),
    );
    story.flow(0);
    assert_eq!(story.roles(), "execute verify review integrate integrate verify");
    assert!(story.read("../integrate.prompt").contains("> water.sh"));

    story.colleague("main", "echo news > NEWS");
    story
        .ok(&format!("{FLOW} --resume integrate"))
        .says("a draft again")
        .says("Rebased the branch onto origin/main");
    assert_eq!(story.remote(&format!("rev-list --count {BRANCH}..main")), "0");
    assert_eq!(story.remote(&format!("rev-list --count --merges {BRANCH}")), "0");
    assert!(!story.is_draft() && story.body().contains(&story.remote(&format!("rev-parse {BRANCH}"))));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn another_persons_commits_are_never_overwritten() {
    let story = Story::private().drafted();
    story.colleague(BRANCH, "echo theirs > theirs");
    story.colleague("main", "echo news > NEWS");
    let theirs = story.remote(&format!("rev-parse {BRANCH}"));
    let stopped = story.flow(2);
    assert_eq!(story.remote(&format!("rev-parse {BRANCH}")), theirs);
    let hint = stopped.stderr.lines().find_map(|line| line.split_once("take them in: ")).unwrap().1;
    story.ok(hint);
    story.flow(0).says("Merged origin/main");
    story.remote(&format!("merge-base --is-ancestor {theirs} {BRANCH}"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_person_can_skip_the_gate_and_the_pull_request_says_so() {
    let story = Story::private();
    story.executes(BREAK);
    let skipping = format!("ISSUE_WORKFLOW_SKIP_CI_GATE=1 {FLOW}");
    story.ok(&skipping).says("unverified");
    assert!(!story.is_draft() && story.body().contains("**This is unverified.**"));
    story.merge("git merge -q --squash");
    story.ok(&skipping).says("drip-1 is in testing");
    assert_eq!(story.ticket(1)["criteria"][0]["status"], "residual");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn rejected_work_is_a_draft_again_until_its_code_changes() {
    let story = Story::private();
    story.flow(0);
    story.ok("git tf reject 1 'Mention it in the README'");
    story.role(
        "debug",
        &format!("test $RUN = 1 || echo rain >> README; {}", say(json!({"document": "Tried."}))),
    );
    story.flow(0).says("a draft again").says("still as it was when a person rejected it");
    assert!(story.read("../debug.prompt").contains("Mention it in the README"));
    assert!(story.remote(&format!("show {BRANCH}:README")).contains("rain") && !story.is_draft());
}
