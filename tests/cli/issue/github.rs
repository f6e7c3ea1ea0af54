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
    lab.exits(129, "git tf flow 1 --resume verify");
    assert_eq!(lab.out("git tf list --json"), "[]");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn nothing_starts_without_an_open_issue() {
    let story = Story::private();
    story.exits(4, &format!("TOKEN= {FLOW}")).says("gh auth login");
    story.exits(3, &format!("{FLOW} --resume verify")).says("has not been started here");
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
        story.forge.state().is_down = false;
    };
    for call in ["issue", "pr list", "pr create"] {
        fails(&[call], Fault::Refuses);
    }
    fails(&["pr create"], Fault::GoesDown);
    fails(&["pr view"], Fault::Refuses);
    fails(&["pr edit", "pr comment"], Fault::Refuses);
    fails(&["pr ready"], Fault::Refuses);
    assert!(story.is_draft());
    fails(&["pr ready"], Fault::GoesDown);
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
    story.flow(3).says("claude-work/1/Research.md").says(&format!("git -C {} rebase", story.worktree(1)));
    assert_eq!((story.remote("branch --list 'tf/*'"), story.forge.state().items.len()), (String::new(), 1));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_secret_in_the_evidence_is_not_posted() {
    let story = Story::new("PUBLIC");
    let check = format!("TOKEN={} sh tests/rain.sh", token());
    let answer = json!({"document": "Done.", "criteria": [{"id": "AC1", "check": check}]});
    story.role("execute", &format!("{FIX}; {}", say(answer)));
    story.flow(0).says("the pull request's description is redacted");
    assert!(story.body().contains("TOKEN=[redacted] sh") && !story.pull().to_string().contains(&token()));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_value_from_a_local_file_reaches_not_even_a_private_repository() {
    let story = Story::private();
    let value = "correct-horse-battery";
    story.write(".env", format!("DB_PASS={value}\n"));
    let criteria = json!([{"id": "AC1", "check": format!("LOGIN={value} sh tests/rain.sh")}]);
    let answer = json!({"document": format!("I used {value}."), "criteria": criteria});
    story.role("execute", &format!("{FIX}; {}", say(answer)));
    story.flow(0);
    let published = story.remote("log -p --all") + &story.pull().to_string();
    assert!(
        published.contains("I used [redacted].") && published.contains("LOGIN=[redacted] sh"),
        "{published}"
    );
    assert!(!published.contains(value), "{published}");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn what_the_gate_would_refuse_is_redacted_before_it_is_committed() {
    let (story, home) = (Story::new("PUBLIC"), ["/home", "mhoffmann"].join("/"));
    story.forge.state().items[0]["title"] = format!("Skip rain: {home}/rain").into();
    story.forge.state().items[0]["body"] = format!("See {home}/drip.log and {}", token()).into();
    story.role("research", &say(json!({"document": format!("It reads `{home}/gauge`.")})));
    story.flow(0).says("Issue.md is redacted where it matched github-pat");
    let pushed = story.remote("log -p --all");
    assert!(pushed.contains("> See ~/drip.log and [redacted]") && pushed.contains("`~/gauge`"), "{pushed}");
    assert_eq!(story.pull()["title"], "Skip rain: ~/rain");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_local_file_is_pushed_neither_on_giving_up_nor_with_the_gate_skipped() {
    let story = Story::private();
    story.write(".env", "DEBUG=1");
    story.write(".worktreeinclude", ".env\n");
    story.executes(&format!("{FIX}; git add -f .env; git commit -qm Settings"));
    story.flow(3).says("the draft lacks the latest commits");
    assert!(story.read("../debug.prompt").contains("git merge-base HEAD origin/main"));
    story
        .exits(3, &format!("ISSUE_WORKFLOW_SKIP_CI_GATE=1 {FLOW} --resume verify"))
        .says("so it is not pushed");
    assert_eq!(story.remote("log --all -- .env"), "");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn another_local_branch_is_not_published_with_the_work_but_a_copy_of_it_is_no_obstacle() {
    for take in ["merge -q --no-edit", "rebase -q"] {
        let story = Story::private().drafted();
        story.ok("git switch -qc idea; echo mine > unpushed; git add unpushed; git commit -qm Idea; git switch -q main");
        story.executes(&format!("git {take} idea; {FIX}; git add -A; git commit -qm Fix; git branch copy"));
        story.flow(2).says("commits of your idea that you have not pushed").says("git push origin idea");
        assert_eq!(story.remote("log --all -- unpushed"), "");
        story.ok("git push -q origin idea");
        story.flow(0);
    }
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn consent_to_one_repository_is_none_to_another() {
    let story = Story::private().drafted();
    story.forge.state().add("octo/other", "PRIVATE");
    story.ok("git remote set-url origin git@github.com:octo/other.git; git push -q");
    story.exits(2, "git tf flow --issue 1 -n 50").says("needs your consent to push").says("octo/other");
    assert_eq!(story.out("git -C ../forge/octo/other.git branch --list 'tf/*'"), "");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn trunk_may_have_another_name_on_github() {
    let story = Story::private();
    story.remote("branch -m main stable");
    story.ok("git fetch -qp; git branch -qu origin/stable");
    story.colleague("stable", "echo news > NEWS");
    story.flow(0);
    assert_eq!(story.pull()["baseRefName"], "stable");
    story.ok("git pull -q --ff-only; git tf verify 1").says("git tf flow --issue 1").never_says("finish");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn unpushed_commits_of_trunk_are_not_published_with_the_branch() {
    let story = Story::private().drafted();
    story.ok("echo mine > unpushed; git add unpushed; git commit -qm 'Not for publishing'");
    story.executes(&format!("git merge -q --no-edit main; {FIX}"));
    story.exits(2, &format!("ISSUE_WORKFLOW_SKIP_CI_GATE=1 {FLOW}")).says("that you have not pushed");
    story.flow(2).says("commits of your main that you have not pushed");
    assert!(!story.remote(&format!("ls-tree {BRANCH}")).contains("unpushed"));
    story.ok("git push -q");
    story.flow(0);
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_fresh_start_goes_on_with_the_same_pull_request() {
    let story = Story::private();
    story.flow(0);
    story.ok("git tf abandon 1").says("stays open as a draft").says("gh pr close");
    assert!(story.is_draft() && !story.body().contains("proven"));
    story.flow(0).says("Going on with").says("AC1  proven");
    assert_eq!((story.is_draft(), story.remote(&format!("rev-parse {BRANCH}"))), (false, story.tip(BRANCH)));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn work_can_be_abandoned_while_github_is_down() {
    let story = Story::private().drafted();
    story.forge.state().is_down = true;
    story.ok("git tf abandon 1").says("pull/2 may be open");
    assert_eq!(story.state(1), "backlog");
}
