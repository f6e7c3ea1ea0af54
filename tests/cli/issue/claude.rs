//! The stages with the real Claude Code CLI, against a scripted model.

use std::path::Path;

use serde_json::{Value, json};

use super::{FIX, FLOW, Story};
use crate::model::{ScriptedModel, Turn};

#[test]
#[ignore = "needs gh in TEST_GH, and TEST_CLAUDE"]
fn claude_takes_each_stage_and_only_research_has_the_web_and_subagents() {
    let (story, model) = (Story::private(), ScriptedModel::start());
    let claude = std::env::var_os("TEST_CLAUDE").expect("TEST_CLAUDE must name the Claude Code CLI");
    story.install("claude", &Path::new(&claude).canonicalize().unwrap());
    story.ok("git config ticket-flow.agent claude");
    let answer = |input: Value| Turn::Use { tool: "StructuredOutput", input };
    let notes = || answer(json!({"document": "Notes."}));
    let errand =
        json!({"description": "Look", "prompt": "Find the gauge.", "subagent_type": "general-purpose"});
    model.play([
        notes(),
        Turn::Use { tool: "Agent", input: errand },
        Turn::bash(&format!("touch {}/written", story.root.display())),
        Turn::Say("The gauge is in water.sh."),
        notes(),
        notes(),
        answer(json!({"document": "Read the gauge.", "criteria": [{"text": "No water after rain"}]})),
        Turn::bash(FIX),
        answer(json!({"document": "Done.", "status": "complete", "criteria": [{"id": "AC1", "check": "sh tests/rain.sh"}]})),
        notes(),
        answer(json!({"document": "Sound.", "approve": true})),
    ]);
    let login = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 ANTHROPIC_API_KEY=dummy";
    story.ok(&format!("ANTHROPIC_BASE_URL={} {login} {FLOW}", model.url())).says("AC1  proven");
    assert!(!story.has("../written"));

    let opening = |stage: &str| {
        let is_it =
            |request: &Value| request["messages"].to_string().contains(&format!("the **{stage}** stage"));
        model.requests().into_iter().find(is_it).unwrap()
    };
    let tools = |stage: &str| {
        let tools = opening(stage)["tools"].as_array().unwrap().clone();
        ["WebSearch", "WebFetch", "Agent", "Edit"].map(|name| tools.iter().any(|tool| tool["name"] == name))
    };
    assert_eq!(tools("research"), [true, true, true, false]);
    assert_eq!((tools("plan"), tools("execute")), ([false; 4], [false, false, false, true]));
    assert!(opening("setup")["model"].to_string().contains("haiku"));
    assert!(opening("plan")["model"].to_string().contains("opus"));
    assert_eq!(opening("plan")["output_config"]["effort"], "xhigh");
}
