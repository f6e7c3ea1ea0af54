//! What GitHub may answer, and what may be sent to it.

use serde_json::json;

use super::{BRANCH, FIX, FLOW, Story, say};
use crate::forge::Fault;

fn token() -> String {
    let mut random = fastrand::Rng::with_seed(8);
    "ghp_".chars().chain((0..36).map(|_| random.alphanumeric())).collect()
}

#[test]
fn it_needs_a_remote_on_github() {
    let lab = crate::lab::Lab::project().initialized();
    lab.exits(4, FLOW).says("no remote");
    lab.exits(4, &format!("git remote add origin ../elsewhere.git; {FLOW}")).says("is not on GitHub");
    lab.exits(3, &format!("{FLOW} --resume verify")).says("has not been started here");
    lab.exits(129, "git tf flow 1 --resume verify");
    assert_eq!(lab.out("git tf list --json"), "[]");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn nothing_starts_without_an_open_issue() {
    let story = Story::private();
    story.exits(4, &format!("TOKEN= {FLOW}")).says("gh auth login");
    story.exits(4, "git tf flow --issue 9").says("could not read issue 9");
    story.exits(3, &format!("git config ticket-flow.visibility local; {FLOW}")).says("git tf publish");
    story.ok("git config ticket-flow.visibility private");
    story.forge.state().items[0]["state"] = "CLOSED".into();
    story.flow(3).says("is closed");
    story.forge.state().items[0]["url"] = "https://github.com/octo/demo/pull/1".into();
    story.flow(3).says("is a pull request");
    assert_eq!((story.roles(), story.out("git tf list --json")), (String::new(), "[]".into()));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn after_a_failure_at_each_call_the_same_command_carries_on() {
    let story = Story::private();
    let fails = |calls: &[&'static str], fault| {
        story.forge.state().faults = calls.iter().map(|call| (*call, fault)).collect();
        story.flow(4).says("gh could not").says("git tf flow --issue 1");
    };
    for call in ["issue", "pr list", "pr create"] {
        fails(&[call], Fault::Refuses);
    }
    fails(&["pr create"], Fault::LosesReply);
    fails(&["pr view"], Fault::Refuses);
    fails(&["pr edit", "pr comment"], Fault::Refuses);
    fails(&["pr ready"], Fault::Refuses);
    assert!(story.is_draft());
    fails(&["pr ready"], Fault::LosesReply);
    story.forge.state().faults = [("pr edit", Fault::Refuses)].into();
    story.flow(0).says("goes in a comment");
    assert_eq!(story.roles(), "setup research interview plan execute verify review");
    assert!(!story.is_draft() && story.comments()[0].contains("**AC1, proven**"));

    story.in_worktree(1, "echo more >> README; git commit -qam More");
    fails(&["pr undo"], Fault::Refuses);
    assert_ne!(story.remote(&format!("rev-parse {BRANCH}")), story.tip(BRANCH));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_secret_in_a_document_is_not_pushed_even_if_the_repository_was_private() {
    let story = Story::private();
    story.role("research", &say(json!({"document": format!("It logs in with {}", token())})));
    story.forge.state().repositories.insert("octo/demo".into(), "PUBLIC".into());
    story.flow(3).says("claude-work/1/Research.md");
    assert_eq!((story.remote("branch --list 'tf/*'"), story.forge.state().items.len()), (String::new(), 1));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_secret_in_the_evidence_is_not_posted() {
    let story = Story::new("PUBLIC");
    let check = format!("TOKEN={} sh tests/rain.sh", token());
    let answer = json!({"document": "Done.", "criteria": [{"id": "AC1", "check": check}]});
    story.role("execute", &format!("{FIX}; {}", say(answer)));
    story.flow(3).says("the pull request's description has");
    assert!(story.is_draft() && !story.pull().to_string().contains(&token()));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn unpushed_commits_of_trunk_are_not_published_with_the_branch() {
    let story = Story::private().drafted();
    story.ok("echo mine > unpushed; git add unpushed; git commit -qm 'Not for publishing'");
    story.executes(&format!("git merge -q --no-edit main; {FIX}"));
    story.exits(2, &format!("ISSUE_WORKFLOW_SKIP_CI_GATE=1 {FLOW}")).says("that you have not pushed");
    story.flow(0).says("onto origin/main");
    assert!(!story.remote(&format!("ls-tree {BRANCH}")).contains("unpushed"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_fresh_start_goes_on_with_the_same_pull_request() {
    let story = Story::private();
    story.flow(0);
    story.ok("git tf abandon 1");
    story.flow(0).says("Going on with").says("a draft again").says("AC1  proven");
    assert_eq!((story.is_draft(), story.remote(&format!("rev-parse {BRANCH}"))), (false, story.tip(BRANCH)));
}
