//! Mangled and oversized input gets a result or a clear error, and never a panic.

use crate::lab::Lab;
use crate::mangle::mangled;

#[track_caller]
fn survives(file: &str, sample: &str, command: &str) {
    let lab = Lab::project().initialized();
    lab.write(file, sample);
    lab.ok(command);
    for text in mangled(sample, 25) {
        lab.write(file, &text);
        let ran = lab.run(command);
        assert!(ran.code <= 4 && (ran.code < 3 || ran.stderr.contains("error: ")), "{text:?}: {ran:?}");
    }
}

#[test]
fn a_board() {
    let board = "# Board\n## 📋 Backlog\n| # | Tag | Title | Note |\n|---|---|---|---|\n\
        | 7a | `bug` | `[rain]` Skip \\| it | [Spec](docs/7a.md) · blocked by: #6 |\n| 6 | change | Gauge | — |\n";
    survives("../KANBAN.md", board, "git tf import ../KANBAN.md");
}

#[test]
fn an_export_of_beads() {
    let line = r#"{"id":"g-1","title":"Heat","status":"open","priority":1,"created_at":"2026-03-14 09:00","labels":["kanban-3"],"description":"AC: warm\nblocked by: #3","acceptance_criteria":"- [ ] a\n- b"}"#;
    survives("../issues.jsonl", line, "git tf import ../issues.jsonl");
}

#[test]
fn private_patterns() {
    survives(
        "../patterns",
        "# hosts\ngreen(house|room)[[:digit:]]{1,3}\\.lan\n\\<shed\\>[^a-z]\n",
        "git tf publish check --patterns ../patterns",
    );
}

#[test]
fn gitleaks_rules() {
    let rules = "[[rules]]\nid = 'a'\nregex = '(?i)\\bdrip_([a-z0-9]{8})\\b'\nsecretGroup = 1\nentropy = 2.5\nkeywords = ['drip_']\n[allowlist]\npaths = ['^docs/.*']\n";
    survives(".gitleaks.toml", rules, "git tf publish check");
}

#[test]
fn a_command_that_claude_is_about_to_run() {
    let lab = Lab::project().initialized();
    for command in mangled(
        "cd a && X=1 git -C . tf accept 1 | sh -c 'gh api -X PATCH repos/a/b -f private=false' <<E\n$(gh repo create --public)\nE",
        25,
    ) {
        lab.write(
            "../event",
            serde_json::json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string(),
        );
        lab.ok("git tf pre-tool-use < ../event");
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let lab = Lab::with_ticket();
    lab.write("../huge", "a\n".repeat(600_000));
    lab.exits(4, "git tf publish check --patterns ../huge").says("larger than 1 MiB");
    lab.exits(4, "git tf finish 1 --verdict ../huge").says("larger than 1 MiB");
    lab.exits(129, "GIT_EDITOR='cp $LAB/huge' git tf edit 1").says("1 MiB at most");
    lab.exits(129, "git tf edit 1 $(seq -f '--ac=%g' 200)").says("at most 200 criteria");
    assert_eq!(lab.ticket(1)["criteria"].as_array().unwrap().len(), 1);
}
