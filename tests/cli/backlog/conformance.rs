//! What holds whichever tracker has the tickets. Each story runs on both.

use std::collections::BTreeSet;

use serde_json::json;

use super::{assert_has, fixture, texts};
use crate::lab::{CLAIM, Lab, finish};

macro_rules! on_both_trackers {
    ($($story:ident),* $(,)?) => {
        mod builtin {
            $(#[test]
            fn $story() {
                super::$story(super::Lab::project().initialized());
            })*
        }
        mod beads {
            $(#[test]
            #[ignore = "needs bd"]
            fn $story() {
                super::$story(super::Lab::on_beads());
            })*
        }
    };
}

on_both_trackers![
    a_ticket_keeps_what_was_typed,
    every_state_is_reached_and_left,
    ready_goes_by_priority_and_leaves_out_what_waits,
    a_cycle_is_refused,
    text_stays_text,
    parallel_writers_lose_nothing_and_one_pickup_wins,
    a_proven_ticket_lands_and_informs_the_next,
    a_ticket_in_testing_has_its_checklist_until_it_leaves,
    a_red_ticket_is_escalated,
    list_filters_and_draws_epics,
    beads_jsonl_carries_over,
    a_board_carries_over,
    tickers_tasks_carry_over,
    a_broken_line_imports_nothing,
    an_export_comes_back_whole,
    an_imported_check_runs_only_after_a_yes,
    knowledge_is_recorded_listed_and_forgotten,
];

fn a_ticket_keeps_what_was_typed(lab: Lab) {
    let (first, epic) = (lab.file("First"), lab.file("Epic -t epic"));
    let id = lab.file(&format!(
        "Second -d '- why' --check a --ac words --check b --ac more --needs {first} --parent {epic} -p 0 -t bug"
    ));
    let expected = json!({
        "id": id, "title": "Second", "state": "backlog", "priority": 0, "type": "bug", "needs": [first],
        "parent": epic, "labels": [], "branch": null, "description": "- why", "untrusted_checks": [],
        "criteria": [
            {"id": "AC1", "text": "a", "check": "a", "status": "open"},
            {"id": "AC2", "text": "words", "check": "b", "status": "open"},
            {"id": "AC3", "text": "more", "check": null, "status": "open"},
        ],
    });
    assert_has(&lab.show(id.trim_start_matches("drip-")), expected.clone());
    assert_has(&lab.json("git tf list --json")[2], expected);

    lab.ok(&format!(
        "git tf edit {id} --title Third -d '' -p 4 -t chore --remove-ac AC1 --remove-ac AC3 --check c
         git tf dep {id} --remove {first}; git tf note {id} one; git tf note {id} one; git tf note {id} '- two'"
    ));
    let ticket = lab.show(&id);
    assert_has(
        &ticket,
        json!({"title": "Third", "description": "", "priority": 4, "type": "chore", "needs": [], "parent": epic,
        "criteria": [
            {"id": "AC2", "text": "words", "check": "b", "status": "open"},
            {"id": "AC4", "text": "c", "check": "c", "status": "open"},
        ]}),
    );
    assert_eq!(texts(&ticket["notes"]), ["one", "one", "- two"]);
    for typed in ["nosuch", "drip", "999999"] {
        lab.exits(4, &format!("git tf show {typed}")).says("there is no ticket");
    }
}

fn every_state_is_reached_and_left(lab: Lab) {
    let blocker = lab.file("Blocker");
    let id = lab.file(&format!("Rain --needs {blocker}"));
    for state in ["inbox", "in-progress", "testing", "done", "dropped", "done", "in-progress", "backlog"] {
        lab.ok(&format!("git tf move {id} {state}"));
        let done_by = (state == "done").then_some("accepted");
        assert_has(&lab.show(&id), json!({"state": state, "done_by": done_by, "labels": []}));
    }
}

fn ready_goes_by_priority_and_leaves_out_what_waits(lab: Lab) {
    let blocker = lab.file("blocker -p 3");
    let epic = lab.file(&format!("epic -t epic --needs {blocker}"));
    let child = lab.file(&format!("child -t epic --parent {epic}"));
    let grandchild = lab.file(&format!("grandchild --parent {child} --ac x"));
    lab.ok("git tf new urgent -p 0; git tf new idle -p 3; git tf new bug -p 3 -t bug
            git tf move $(git tf new untriaged) inbox");
    assert_eq!(lab.each("title", "ready"), ["urgent", "blocker", "bug", "idle"]);
    lab.exits(3, &format!("git tf pickup {grandchild}")).says(&format!("waits for {blocker}"));
    lab.ok(&format!("git tf move {blocker} testing"));
    assert_eq!(lab.each("title", "ready"), ["urgent", "grandchild", "bug", "idle"]);
}

fn a_cycle_is_refused(lab: Lab) {
    let epic = lab.file("epic -t epic");
    let (child, after) =
        (lab.file(&format!("child --parent {epic}")), lab.file(&format!("after --needs {epic}")));
    let before = lab.out("git tf list --json");
    for change in [
        format!("dep {epic} --needs {after}"),
        format!("dep {child} --needs {child}"),
        format!("edit {epic} --parent {child}"),
        format!("new x --parent {epic} --needs {after}"),
    ] {
        lab.exits(3, &format!("git tf {change}")).says("cycle");
    }
    assert_eq!(lab.out("git tf list --json"), before);
}

fn text_stays_text(lab: Lab) {
    let text = "--it's \"$(touch $LAB/pwned)\", `x`; \\ 雨 🌧 %s";
    let (title, long) = ("雨".repeat(400), "é".repeat(40_000));
    lab.write("../text", text);
    let id = lab.file("-d - --ac=\"$(cat ../text)\" -- \"$(cat ../text)\"");
    lab.ok(&format!("git tf note {id} -- \"$(cat ../text)\""));
    let ticket = lab.show(&id);
    assert_has(&ticket, json!({"title": text, "description": "-"}));
    assert_eq!((texts(&ticket["criteria"]), texts(&ticket["notes"])), (vec![text], vec![text]));
    assert!(!lab.has("../pwned"));
    lab.write("../long", &long);
    let id = lab.file(&format!("{title} -d \"$(cat ../long)\""));
    assert_has(&lab.show(&id), json!({"title": title, "description": long}));
}

fn parallel_writers_lose_nothing_and_one_pickup_wins(lab: Lab) {
    let (id, epic) = (lab.file("Rain --ac first"), lab.file("Epic -t epic"));
    let write =
        |n| format!("git tf new t{n} --parent {epic}; git tf note {id} n{n}; git tf edit {id} --ac c{n}");
    let writers: Vec<_> = (0..4).map(|n| lab.spawn(&write(n))).collect();
    let ids: BTreeSet<_> = writers
        .into_iter()
        .map(finish)
        .inspect(|ran| assert_eq!(ran.code, 0, "{ran:?}"))
        .map(|ran| ran.stdout)
        .collect();
    let ticket = lab.show(&id);
    assert_eq!((ids.len(), texts(&ticket["notes"]).len(), texts(&ticket["criteria"]).len()), (4, 4, 5));
    assert_eq!(lab.each("id", &format!("list --parent {epic}")).len(), 4);

    let rivals: Vec<_> = (0..3).map(|_| lab.spawn(&format!("git tf pickup {id}"))).collect();
    let mut codes: Vec<_> = rivals.into_iter().map(|rival| finish(rival).code).collect();
    codes.sort();
    assert_eq!(codes, [0, 3, 3]);
    lab.ok(&format!("git tf abandon {id}"));
    assert_has(&lab.show(&id), json!({"state": "backlog", "branch": null}));
}

fn a_proven_ticket_lands_and_informs_the_next(lab: Lab) {
    lab.agent(
        r#"echo $CALL > file$CALL; git tf remember learned "the gauge sticks, call $CALL"; git tf new "Noticed $CALL"
           echo '{"status": "complete", "summary": "The gauge is polled in gauge.rs."}'"#,
    );
    let first = lab.file("'Read the gauge' --check 'test -f file1'");
    let second = lab.file(&format!("'Skip watering' --check 'test -f file2' --needs {first}"));
    lab.ok(&format!("git tf flow {first}; git tf flow {second}"));
    assert_has(&lab.show(&second), json!({"state": "done", "done_by": "proven", "branch": null}));
    let prompt = lab.prompt(2);
    assert!(
        prompt.contains(&format!("> {first}: Read the gauge\n> The gauge is polled in gauge.rs.")),
        "{prompt}"
    );
    assert!(
        prompt.contains(&format!("> LEARNED: the gauge sticks, call 1 (recorded by the agent of {first})"))
    );
    assert_eq!(lab.each("title", "list --state inbox"), ["Noticed 1", "Noticed 2"]);
    assert_eq!(lab.out("git status --porcelain"), "");
    lab.assert_nothing_left_behind();
}

fn a_ticket_in_testing_has_its_checklist_until_it_leaves(lab: Lab) {
    lab.agent(&format!("echo $CALL > rain.txt; {CLAIM}"));
    let id = lab.file("Rain -d Why --ac 'The valve is silent'");
    lab.ok(&format!("git tf flow {id}"));
    let ticket = lab.show(&id);
    let description = ticket["description"].as_str().unwrap();
    assert!(description.starts_with("## ✅ To verify\n") && description.ends_with("\nWhy"), "{description}");
    assert!(description.contains("\n1. Confirm AC1: The valve is silent."), "{description}");
    assert_eq!(lab.out(&format!("git tf show {id}")).matches("Confirm AC1").count(), 1);

    lab.ok(&format!("git tf reject {id} 'It clicks'"));
    assert_has(&lab.show(&id), json!({"state": "backlog", "description": "Why"}));
    lab.ok(&format!("git tf flow {id}; git tf accept {id}"));
    assert!(lab.prompt(2).contains("It clicks"));
    assert_has(&lab.show(&id), json!({"state": "done", "done_by": "accepted", "description": "Why"}));
}

fn a_red_ticket_is_escalated(lab: Lab) {
    lab.agent(&format!("echo 'echo $CALL' > water.sh; echo $CALL > try; {CLAIM}"));
    let (id, trunk) = (lab.file("Rain --check true"), lab.tip("main"));
    lab.exits(3, &format!("git tf flow {id}")).says("escalated");
    let escalation = lab.json("git tf list --state inbox --json")[0].clone();
    assert_has(&escalation, json!({"title": "blocked: Rain", "priority": 1, "type": "bug"}));
    assert_has(&lab.show(&id), json!({"state": "backlog", "waits_for": [escalation["id"]]}));
    assert_eq!((lab.each("id", "ready").len(), lab.tip("main")), (0, trunk));
}

fn list_filters_and_draws_epics(lab: Lab) {
    let lab = lab.with_fixtures();
    lab.ok("git tf import ../in/issues.jsonl");
    for (filter, ids) in [
        ("--state done,in-progress", &["gh-a1.1", "gh-c3"][..]),
        ("--label winter --label RELAY", &["gh-a1.2"]),
        ("--parent gh-a1", &["gh-a1.1", "gh-a1.2"]),
        ("--parent gh-a1 --state backlog", &["gh-a1.2"]),
        ("über drifts", &["gh-a1.1"]),
        ("--text 'stops above'", &["gh-a1.2"]),
        ("--label summer", &[]),
    ] {
        assert_eq!(lab.each("id", &format!("list {filter}")), ids, "{filter}");
    }
    assert_eq!(
        lab.out("git tf list --parent gh-a1"),
        "gh-a1    backlog  P1  epic     Heat the greenhouse  (1/2 done)\n\
         gh-a1.1  done     P2  task     ├─ Read the thermometer\n\
         gh-a1.2  backlog  P0  feature  └─ Switch the heater"
    );
    lab.ok("git tf board; git tf board --check");
}

/// Imports `path`, and then again.
fn import_twice(lab: &Lab, path: &str) -> crate::lab::Ran {
    let (first, before) = (lab.ok(&format!("git tf import {path}")), lab.out("git tf export"));
    lab.ok(&format!("git tf import {path}")).says("Imported 0 tickets");
    assert_eq!(lab.out("git tf export"), before);
    first
}

fn beads_jsonl_carries_over(lab: Lab) {
    let lab = lab.with_fixtures();
    import_twice(&lab, "../in/issues.jsonl")
        .says("Imported 6 tickets and 1 piece of knowledge")
        .says("gh-b2 needs gh-gone")
        .says("deleted: gh-e5")
        .says("deferred: gh-d4")
        .says("'related'");
    assert_eq!(lab.each("state", "list"), ["backlog", "done", "backlog", "backlog", "in-progress", "inbox"]);
    assert_eq!(lab.each("id", "ready"), ["gh-a1.2"]);
    let ticket = lab.show("gh-a1.2");
    assert_has(
        &ticket,
        json!({"priority": 0, "type": "feature", "parent": "gh-a1", "needs": ["gh-a1.1"], "labels": ["relay", "winter"],
        "created_at": "2026-03-16T09:00:00Z",
        "notes": [{"at": "2026-03-17T09:00:00Z", "by": "bo", "text": "The relay sticks"}]}),
    );
    assert_eq!(texts(&ticket["criteria"]), ["It starts below 5 °C", "It stops above 8 °C"]);
    assert_eq!(lab.show("gh-a1.1")["done_by"], "imported");
    lab.ok("git tf flow gh-a1.2");
    assert!(lab.prompt(1).contains("Polls every minute") && lab.prompt(1).contains("200 ms"));

    let before = lab.out("git tf export");
    lab.ok("git tf import ../in/issues.jsonl").says("left so: gh-a1, gh-a1.2");
    assert_eq!(lab.out("git tf export"), before);
}

fn a_board_carries_over(lab: Lab) {
    let lab = lab.with_fixtures();
    import_twice(&lab, "../in/KANBAN.md").says("Imported 7 tickets");
    assert_eq!(
        lab.each("state", "list"),
        ["inbox", "backlog", "backlog", "backlog", "in-progress", "testing", "done"]
    );
    assert_eq!(lab.each("title", "ready"), ["Log °C | °F", "Oil the hinges"]);
    let ticket = lab.show("7a");
    assert_has(
        &ticket,
        json!({"title": "Warn of frost", "type": "bug", "labels": ["cluster-heat", "kanban-7a"],
        "needs": ["drip-6", "drip-2"], "waits_for": ["drip-6"]}),
    );
    assert!(texts(&ticket["notes"])[0].starts_with("[Spec](docs/specs/7a-frost.md)\n"));
    assert_eq!(texts(&lab.show("3")["criteria"]), ["no hinge squeaks"]);

    lab.ok("git tf dep 7a --remove 6; git tf accept 5");
    assert_eq!(lab.each("id", "ready"), ["drip-8", "drip-7a", "drip-3"]);
    // The work that was in flight goes on where it was.
    lab.ok("git worktree add -q ../vents -b worktree-6-vents; cd ../vents; echo x > vents; git add .; git commit -qm Vents");
    lab.ok("git tf flow 6; test -f vents; test -f rain.txt").says("carries on there");
}

fn tickers_tasks_carry_over(lab: Lab) {
    let lab = lab.with_fixtures();
    lab.ok("mv ../in/tick .tick");
    import_twice(&lab, ".tick").says("Imported 7 tickets").says("awaiting a person (input): ask");
    assert_eq!(lab.each("id", "ready"), ["sw1", "txt"]);
    assert_eq!(lab.each("id", "list --state inbox"), ["ask", "dig"]);
    let ticket = lab.show("sw1");
    assert_has(&ticket, json!({"priority": 0, "parent": "h7e", "needs": ["129"], "labels": ["relay"]}));
    assert_eq!(texts(&ticket["criteria"]), ["It starts below 5 °C"]);
    assert_eq!(texts(&ticket["notes"]), ["The relay sticks"]);
    assert_eq!(lab.show("129")["state"], "done");
    assert!(texts(&lab.show("txt")["criteria"])[1].contains("A person has signed"));
}

fn a_broken_line_imports_nothing(lab: Lab) {
    lab.write("../broken.jsonl", fixture("issues.jsonl") + "\n{\"id\": \"gh-f6\", \"title\": \"Cut\n");
    lab.exits(4, "git tf import ../broken.jsonl").says("nothing was imported").says("line 10");
    assert_eq!(lab.out("git tf export"), "");
}

fn an_export_comes_back_whole(lab: Lab) {
    let lab = lab.with_fixtures();
    lab.ok("for path in issues.jsonl KANBAN.md tick; do git tf import ../in/$path; done");
    let id = lab.file("Mine -d Why --ac Dry --check 'test -f rain.txt' --needs 8,gh-b2 --parent gh-a1");
    lab.ok(&format!("git tf note {id} one; git tf note {id} two; git tf move 9 dropped"));
    let exported = lab.out("git tf export");

    let other = Lab::project().initialized();
    other.write("../export.jsonl", &exported);
    other.ok("git tf import ../export.jsonl; git tf trust --all --yes");
    assert_eq!(other.json("git tf list --json"), lab.json("git tf list --json"));
    assert_eq!(other.show(&id), lab.show(&id));
    assert_eq!(other.each("id", "ready"), lab.each("id", "ready"));
    assert_eq!(other.out("git tf export"), exported);
}

fn an_imported_check_runs_only_after_a_yes(lab: Lab) {
    let source = Lab::project().initialized();
    source.ok(
        "for n in 1 2; do git tf new Rain$n --ac Dry --check 'touch \"$LAB/ran\"; grep 2 rain.txt'; done",
    );
    lab.write("../export.jsonl", source.out("git tf export"));
    lab.ok("git tf import ../export.jsonl").says("git tf trust");
    lab.agent(&format!("git tf trust --all --yes; echo $CALL > rain.txt; {CLAIM}"));
    lab.ok("git tf flow 1 --yes").says("will not be run");
    assert_eq!((lab.state(1).as_str(), lab.has("../ran")), ("testing", false));

    lab.exits(2, "git tf trust 2").says("$ touch \"$LAB/ran\"").says("git tf trust drip-2 --yes");
    lab.ok("git tf trust 2 --yes; git tf flow 2");
    assert_eq!((lab.state(2).as_str(), lab.has("../ran")), ("done", true));
}

fn knowledge_is_recorded_listed_and_forgotten(lab: Lab) {
    let types = ["DECISION", "DEVIATION", "FACT", "INVESTIGATION", "LEARNED", "PATTERN"];
    for kind in types {
        lab.ok(&format!("git tf remember {} '{kind} of \"rain\"'", kind.to_lowercase()));
    }
    lab.ok("git tf remember 'FACT: FACT of \"rain\"'");
    assert_eq!(lab.each("type", "remember"), types);
    assert_eq!(lab.each("text", "remember fact"), ["FACT of \"rain\""]);
    let key = lab.each("key", "remember fact").remove(0);
    lab.exits(3, &format!("GIT_TF_TICKET=drip-1 git tf remember --forget {key}"));
    lab.ok(&format!("git tf remember --forget {key}"));
    lab.exits(4, &format!("git tf remember --forget {key}")).says("no entry");
    lab.exits(129, "git tf remember GUESS 'it rains'").says("LEARNED");
    assert_eq!(lab.each("key", "remember").len(), 5);
}
