//! Importing what people keep in other layouts: bullets, tables without ids, Backlog.md and spec-kit.

use serde_json::json;

use super::{assert_has, texts};
use crate::lab::Lab;

/// Each as `ID STATE TITLE`, without the prefix.
fn listed(lab: &Lab) -> Vec<String> {
    let mut lines = Vec::new();
    for ticket in lab.json("git tf list --json").as_array().unwrap() {
        let field = |name: &str| ticket[name].as_str().unwrap();
        lines.push(format!(
            "{} {} {}",
            field("id").trim_start_matches("drip-"),
            field("state"),
            field("title")
        ));
    }
    lines.sort();
    lines
}

fn as_saved(text: &str) -> [String; 3] {
    [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")), format!("\n{}", text.trim_end())]
}

#[test]
fn bullets_and_check_boxes_are_tickets() {
    let board = "# Board\n- [Done](#done)\n## To Do\n- [ ] **#07 Skip rain**\n  - AC: it is dry\n- [x] ~~Read it~~\n### Valve\n* Test it\n\
        ## Doing\n- [ ]\n## Review\n- [ ] Test it\n## Done\n1. Water\n";
    for saved in as_saved(board) {
        let lab = Lab::project().initialized();
        lab.write("../KANBAN.md", saved);
        lab.ok("git tf import ../KANBAN.md").says("line ").says("heading names no column: test-it-2");
        let expected = [
            "7 backlog Skip rain",
            "read-it done Read it",
            "test-it backlog Test it",
            "test-it-2 inbox Test it",
            "water done Water",
        ];
        assert_eq!(listed(&lab), expected);
        assert_eq!(lab.ticket(7)["description"], "- AC: it is dry");
        assert_eq!(texts(&lab.ticket(7)["criteria"]), ["it is dry"]);
        lab.ok("git tf import ../KANBAN.md").says("5 here already");
    }
}

#[test]
fn a_table_needs_no_ids_and_a_bullet_beside_it_is_reported() {
    let lab = Lab::project().initialized();
    let board = "## Backlog\n| Priority | Feature | Acceptance Criteria |\n|---|---|---|\n| 🔴 High | Skip rain | It is dry |\n\n- By June\n";
    lab.write("../KANBAN.md", board);
    lab.ok("git tf import ../KANBAN.md").says("Not imported").says("line 6");
    assert_eq!(listed(&lab), ["skip-rain backlog Skip rain"]);
    let ticket = lab.show("drip-skip-rain");
    assert_eq!((&ticket["priority"], texts(&ticket["criteria"])), (&json!(1), vec!["It is dry"]));
}

#[test]
fn a_backlog_md_folder_carries_over() {
    let task = "---\nid: BACK-12.01\ntitle: >-\n  Rain: skip the\n  next watering\nstatus: To Do\nassignee: @ana\ncreated_date: '2026-03-02 09:00'\n\
        labels: [weather]\ndependencies:\n  - task-3\nparent_task_id: task-12\npriority: high\n---\n\n## Description\nWhy.\n\n\
        ## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 It is dry\n- [x] #2 It is silent\n<!-- AC:END -->\n\n## Notes\n- Soon\n";
    for (saved, path) in as_saved(task).into_iter().zip(["../p", "../p/backlog", "../p/backlog/tasks"]) {
        let lab = Lab::project().initialized();
        lab.write("../p/backlog/tasks/back-12.01 - Rain.md", saved);
        for (file, id, status) in [
            ("tasks", "task-12", "Stuck"),
            ("completed", "task-3", "Done"),
            ("completed", "task-12", "Done"),
            ("drafts", "draft-3", "To Do"),
            ("archive/tasks", "task-4", "To Do"),
        ] {
            lab.write(
                &format!("../p/backlog/{file}/{id} - Old.md"),
                format!("---\nid: {id}\ntitle: Old\nstatus: {status}\n---\n"),
            );
        }
        lab.ok(&format!("git tf import {path}")).says("as they are marked stuck");
        let expected = [
            "12 inbox Old",
            "12-2 done Old",
            "12.1 backlog Rain: skip the next watering",
            "3 done Old",
            "draft-3 inbox Old",
        ];
        assert_eq!(listed(&lab), expected);
        let ticket = lab.show("12.1");
        assert_has(
            &ticket,
            json!({"priority": 1, "parent": "drip-12", "needs": ["drip-3"], "created_at": "2026-03-02T09:00:00Z"}),
        );
        assert_eq!(texts(&ticket["criteria"]), ["It is dry", "It is silent"]);

        lab.write("../p/backlog/tasks/task-5 - Broken.md", "---\nid: task-5\ntitle: [\n---\n");
        lab.exits(4, &format!("git tf import {path}")).says("task-5 - Broken.md");
    }
}

#[test]
fn a_spec_kit_feature_becomes_an_epic_whose_tasks_keep_their_order() {
    let tasks = "# Tasks: Skip rain\n## Format\n- **[P]**: parallel\n## Phase 1\n- [X] T001 Begin\n- [ ] T002 [P] Gauge\n  - in mm\n\
        - [ ] T003 [P] [US1] Valve\n## Phase 2\n- [ ] T004 [P] Clock\n- [ ] T005 Join\n- [ ] Celebrate\n";
    for saved in as_saved(tasks) {
        let lab = Lab::project().initialized();
        for feature in ["001-rain", "002-frost"] {
            lab.write(&format!("specs/{feature}/tasks.md"), &saved);
        }
        lab.write("specs/001-rain/spec.md", "### Story\n**Acceptance Scenarios**:\n\n1. It is dry\n");
        lab.ok("git tf import specs/001-rain").says("Imported 6").says("no number such as T001");
        assert_eq!(lab.each("title", "ready"), ["Gauge", "Valve"]);
        let epic = lab.show("drip-001-rain");
        assert_eq!((&epic["title"], texts(&epic["criteria"])), (&json!("Skip rain"), vec!["It is dry"]));
        assert_eq!(
            lab.show("drip-001-rain.t004")["needs"],
            json!(["drip-001-rain.t002", "drip-001-rain.t003"])
        );
        assert_has(
            &lab.show("drip-001-rain.t005"),
            json!({"needs": ["drip-001-rain.t004"], "parent": "drip-001-rain"}),
        );
        lab.ok("git tf show drip-001-rain.t002").says("in mm");
        lab.ok("git tf import specs/001-rain/tasks.md").says("6 here already");
        lab.ok("git tf import specs/002-frost/tasks.md").says("Imported 6");
    }
}

#[test]
fn what_stands_between_spec_kits_tasks_goes_to_the_epic() {
    let tasks = "# Tasks: Skip rain\n## Phase 1\n**Goal**: Save water\n\n**Acceptance Criteria**:\n- It is dry\n- [ ] It is quiet\n\n\
        **Tasks**:\n- [ ] T001 Gauge\n  - AC: It counts in mm\n\n**Checkpoint**: Rain is seen\n";
    for saved in as_saved(tasks) {
        let lab = Lab::project().initialized();
        lab.write("specs/001-rain/tasks.md", saved);
        lab.ok("git tf import specs/001-rain; git tf show drip-001-rain")
            .says("Save water")
            .says("Rain is seen");
        assert_eq!(texts(&lab.show("drip-001-rain")["criteria"]), ["It is dry", "It is quiet"]);
        assert_eq!(texts(&lab.show("drip-001-rain.t001")["criteria"]), ["Gauge", "It counts in mm"]);
    }
    let lab = Lab::project().initialized();
    lab.write("tasks.md", "# Tasks\n#### T001: Gauge\n");
    lab.exits(4, "git tf import tasks.md").says("- [ ] T001");
}

#[test]
fn a_table_of_details_adds_to_the_cards_that_it_names() {
    let lab = Lab::project().initialized();
    let board = "## Done\n- [x] FEAT-22: Skip rain\n## Details\n| ID | Title | Spec |\n|---|---|---|\n| FEAT-22 | Skip rain | rain.md |\n";
    lab.write("../KANBAN.md", board);
    lab.ok("git tf import ../KANBAN.md; git tf show FEAT-22").says("rain.md");
    assert_eq!(listed(&lab), ["feat-22 done Skip rain"]);
}

#[test]
fn an_imported_ticket_has_the_limits_of_a_typed_one() {
    let lab = Lab::project().initialized();
    let long = "a".repeat((1 << 20) + 1);
    let many: Vec<_> = (0..201).map(|number| format!("Fact {number}")).collect();
    for (field, value, why) in [
        ("description", json!(long), "a description can be 1 MiB"),
        ("comments", json!([{"text": long}]), "a note can be 1 MiB"),
        ("acceptance_criteria", json!(many), "201 criteria"),
    ] {
        lab.write("../big.jsonl", json!({"id": "a-1", "title": "Big", field: value}).to_string());
        lab.exits(4, "git tf import ../big.jsonl").says("line 1").says(why);
    }
    assert_eq!(listed(&lab), [""; 0]);
}
