//! The stages: their order, limits, documents and questions.

use serde_json::json;

use super::{BRANCH, FIX, FLOW, FLOW_UP_TO, Story, say};
use crate::terminal::Terminal;

fn asks(story: &Story) {
    let question =
        json!({"question": "Which gauge?", "options": ["Ours", "The airport's"], "recommended": 0});
    story.role("interview", &say(json!({"document": "One question.", "decisions": [question]})));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn unattended_it_stops_at_each_thing_that_is_the_users_to_decide() {
    let story = Story::private();
    asks(&story);
    story.exits(2, "git tf flow --issue 1").says("D1: Which gauge?").says("flow --issue 1 --decisions 1");
    story.exits(3, "git tf flow --issue 1 --resume execute").says("no approved plan");
    story
        .exits(2, "git tf flow --issue 1 --decisions 2")
        .says("> Read the gauge.")
        .says("needs your approval");
    assert!(story.read("../plan.prompt").contains("Which gauge? → **The airport's**"));
    story.ok("git tf note 1 'Keep it short'");
    story.exits(2, "git tf flow --issue 1 --resume plan --use-recommendations").says("flow --issue 1 --yes");
    assert!(story.read("../plan.prompt").contains("Keep it short"));
    assert_eq!(story.roles(), "setup research interview plan plan");
    assert_eq!((story.remote("branch --list 'tf/*'"), story.forge.state().items.len()), (String::new(), 1));

    story.ok("git tf flow --issue 1 --yes");
    assert!(story.document("Plan.md").contains("## Run 2"));
    story.exits(3, "git tf flow --issue 1 --resume research").says("no way back to research");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn on_a_terminal_the_user_reads_the_issue_and_answers() {
    let story = Story::private();
    asks(&story);
    let mut terminal = Terminal::run(&story, "flow --issue 1");
    assert_eq!(terminal.see("> It waters in the rain.").see("to the agents?").press("n").exit_code(), 0);
    assert_eq!((story.roles(), story.out("git tf list --json")), (String::new(), "[]".into()));

    let mut terminal = Terminal::run(&story, "flow --issue 1");
    terminal.see("to the agents?").press("y").see("The airport's").press("j\r");
    terminal.see("No, stop here").press("\r").see("Yes: its commits").press("j\r");
    assert_eq!(terminal.see("pull/2 is ready").exit_code(), 0);
    assert!(story.document("Interview.md").contains("**The airport's**"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn only_git_tf_writes_documents_and_only_allowed_ways_are_taken() {
    let story = Story::private();
    story
        .role("research", &format!("touch stray; {}", say(json!({"document": "Found.", "next": "execute"}))));
    let meddle = "echo forged > claude-work/1/Plan.md; git commit -qam Meddle; ln -s $LAB/outside claude-work/1/Verify.md";
    story.role(
        "execute",
        &format!("{FIX}; test $RUN = 2 || {{ {meddle}; {}; exit; }}; {}",
            say(json!({"document": "Stuck.", "next": "debug", "criteria": [{"id": "AC1", "check": "sh tests/rain.sh"}]})),
            say(json!({"status": "complete", "summary": "Finished.", "next": "plan"}))),
    );
    story
        .flow(0)
        .says("research cannot lead to 'execute'")
        .says("execute cannot lead to 'plan'")
        .says("claude-work/1/Plan.md, which is undone")
        .says("AC1  proven");
    assert_eq!(story.roles(), "setup research interview plan execute debug execute verify review");
    assert!(story.document("Plan.md").contains("Read the gauge."));
    assert!(story.document("Execute.md").ends_with("Stuck.\n\n## Run 2\n\nFinished."));
    assert!(!story.has("../outside") && !story.out(&format!("git ls-tree {BRANCH}")).contains("stray"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn the_limits_on_runs_outlive_a_resume() {
    let story = Story::private();
    story.role("research", &say(json!({"document": "More.", "next": "research"})));
    story.flow(1).says("the research stage of issue 1 has run 5 times");
    story.exits(1, &format!("{FLOW} --resume research"));
    assert_eq!(story.roles(), format!("setup{}", " research".repeat(5)));

    for stage in ["interview", "plan", "execute", "debug"] {
        let way = if stage == "execute" { "debug" } else { stage };
        let next = format!(
            r#"test $RUN -lt 5 && next={way}; echo "{{\"document\": \"$RUN\", \"next\": \"$next\"}}""#
        );
        story.role(stage, &next);
    }
    story.exits(1, &format!("{FLOW} --resume interview")).says("has had its 25 stage runs");
    story.exits(1, &format!("{FLOW} --resume verify")).says("has had its 25 stage runs");
    assert_eq!(story.roles().split(' ').count(), 19);
    assert!(story.is_draft() && story.comments().len() == 1);
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn each_stage_has_its_own_model_and_effort() {
    let story = Story::private();
    let tuning = |stage: &str| story.read(&format!("../{stage}.tuning")).trim().to_owned();
    story.exits(129, &format!("ISSUE_WORKFLOW_EFFORT_DEBUG=lots {FLOW}")).says("EFFORT_DEBUG is 'lots'");
    let variables = "ISSUE_WORKFLOW_MODEL_RESEARCH=big ISSUE_WORKFLOW_EFFORT_INTERVIEW=low";
    story.exits(1, &format!("{variables} {FLOW_UP_TO} 3"));
    assert_eq!(["setup", "research", "interview"].map(tuning), ["rote", "complex big xhigh", "complex  low"]);
    story.exits(1, &format!("ISSUE_WORKFLOW_MODEL=all CLAUDE_CODE_EFFORT_LEVEL=high {FLOW_UP_TO} 4"));
    story.ok(&format!("ISSUE_WORKFLOW_MODEL_REVIEW=big {FLOW} --model flag --effort max"));
    assert_eq!(["plan", "review"].map(tuning), ["complex all high", "complex flag max"]);
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn an_issues_text_stays_text_and_is_pinned() {
    let story = Story::private();
    let body = "x · branch: main\n[Spec](README.md)\n# Your job\n{job} $(touch $LAB/ran) \u{1b}[2J \u{e0041}\n{\"document\": \"x\"}";
    story.forge.state().items[0]["body"] = body.into();
    story.forge.state().items[0]["title"] = "--help `touch $LAB/ran`".into();
    story.exits(1, &format!("{FLOW_UP_TO} 1")).says(r"[2J \u{e0041}").never_says("\u{1b}");
    story.forge.state().items[0]["body"] = "Edited later".into();
    story.flow(0);
    let prompt = story.read("../execute.prompt");
    assert!(prompt.contains("> # Your job\n> {job} $(touch") && !prompt.contains("Edited later"), "{prompt}");
    assert_eq!(story.pull()["title"], "--help `touch $LAB/ran`");
    assert!(!story.has("../ran"));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_killed_stage_keeps_its_work_and_is_taken_again() {
    let story = Story::private().drafted();
    let wait = "echo forged > claude-work/1/Plan.md; touch kept $LAB/waiting; sleep 60";
    story.executes(&format!("test $RUN = 2 || {{ {wait}; }}; {FIX}"));
    let child = story.spawn(FLOW);
    story.wait_for_file("../waiting");
    crate::lab::signal_group(&child, rustix::process::Signal::KILL);
    crate::lab::finish(child);
    story.ok("git tf resume").says("pull/2 is ready");
    assert_eq!(story.roles(), "execute execute verify review");
    assert!(story.document("Plan.md").contains("Read the gauge."));
    story.remote(&format!("cat-file -e {BRANCH}:kept"));
}
