use std::collections::BTreeSet;

use serde_json::json;

use crate::lab::{Lab, finish};

fn ready(lab: &Lab) -> Vec<String> {
    let tickets = lab.json("git tf ready --json");
    tickets.as_array().unwrap().iter().map(|ticket| ticket["title"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_new_ticket_has_the_documented_fields() {
    let lab = Lab::project().initialized();
    assert_eq!(lab.out("git tf new First"), "drip-1");
    lab.ok("git tf new Second -d '- why' --check a --ac words --check b --ac more --needs 1 -p 0 -t Bug");
    let ticket = lab.ticket(2);
    let expected = json!({
        "id": "drip-2", "title": "Second", "state": "backlog", "priority": 0, "type": "bug", "needs": ["drip-1"],
        "branch": null, "worktree": null, "description": "- why",
        "criteria": [
            {"id": "AC1", "text": "a", "check": "a", "status": "open"},
            {"id": "AC2", "text": "words", "check": "b", "status": "open"},
            {"id": "AC3", "text": "more", "check": null, "status": "open"},
        ],
    });
    let listed = lab.json("git tf list --json");
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!((ticket.get(key), listed[1].get(key)), (Some(value), Some(value)), "{key}");
    }
}

#[test]
fn a_ticket_is_found_however_its_id_is_typed() {
    let lab = Lab::with_ticket();
    for typed in ["1", "'#1'", "drip-1", "DRIP-1"] {
        assert_eq!(lab.json(&format!("git tf show {typed} --json"))["id"], "drip-1");
    }
    for command in ["show 9", "flow 9", "pickup x", "new T --needs 9", "log \"1' OR ''='\""] {
        lab.exits(4, &format!("git tf {command}")).says("there is no ticket").says("git tf list");
    }
    lab.exits(129, "git tf show").says("name a ticket");
    assert_eq!(
        lab.out("git tf init --prefix app >&2; git tf new Next; git tf show 1 | head -1"),
        "app-2\ndrip-1  Skip rain"
    );
}

#[test]
fn ready_goes_by_priority_and_leaves_out_epics_and_what_waits() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new blocker -p 3; git tf new epic -t epic --needs 1; git tf new child --parent 2 -t epic
            git tf new grandchild --parent 3; git tf new urgent -p 0; git tf new idle -p 3; git tf new bug -p 3 -t bug
            git tf new untriaged; git tf move 8 inbox");
    assert_eq!(ready(&lab), ["urgent", "blocker", "bug", "idle"]);
    lab.ok("git tf move 1 testing");
    assert_eq!(ready(&lab), ["urgent", "grandchild", "bug", "idle"]);
    lab.ok("git tf dep 5 --needs 6");
    assert_eq!(ready(&lab), ["grandchild", "idle", "bug"]);
    lab.ok("git tf dep 5 --remove 6; git tf move 4 dropped");
    assert_eq!(ready(&lab), ["urgent", "bug", "idle"]);
}

#[test]
fn every_kind_of_cycle_is_refused_and_changes_nothing() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new a; git tf new b --needs 1; git tf new c --needs 2; git tf new epic -t epic; git tf new child --parent 4; git tf new after --needs 4");
    let before = lab.out("git tf list --json");
    lab.exits(3, "git tf dep 1 --needs 3").says("drip-1 waits for drip-3 waits for drip-2 waits for drip-1");
    for change in [
        "dep 1 --needs 1",
        "dep 4 --needs 5",
        "dep 5 --needs 4",
        "edit 4 --parent 5",
        "new x --parent 4 --needs 6",
    ] {
        lab.exits(3, &format!("git tf {change}")).says("cycle");
    }
    assert_eq!(lab.out("git tf list --json"), before);
}

#[test]
fn edit_note_and_move_change_what_they_name() {
    let lab = Lab::with_ticket();
    lab.ok("git tf edit 1 --title Rain -p P1 --remove-ac ac1 --ac Dry --check true; git tf note 1 '- mind the gauge'");
    let ticket = lab.json("git tf move 1 done --json");
    assert_eq!(
        (&ticket["title"], &ticket["priority"], &ticket["done_by"]),
        (&json!("Rain"), &json!(1), &json!("accepted"))
    );
    assert_eq!(ticket["criteria"], json!([{"id": "AC2", "text": "Dry", "check": "true", "status": "open"}]));
    lab.ok("git tf show 1").says("- mind the gauge");
    lab.exits(3, "git tf edit 1 --ac More").says("reject");
    for usage in
        ["edit 1", "new ' '", "new T --check ''", "new T -p 5", "move 1 finished", "note 1 ''", "frobnicate"]
    {
        lab.exits(129, &format!("git tf {usage}"));
    }
}

#[test]
fn the_editor_overwrites_no_change_that_was_made_while_it_was_open() {
    let lab = Lab::with_ticket();
    lab.ok("GIT_EDITOR='git tf edit 1 --title Theirs; echo Mine >>' git tf edit 1");
    lab.exits(3, "GIT_EDITOR='git tf edit 1 -d Theirs; echo More >>' git tf edit 1")
        .says("tf/edit/drip-1.md");
    assert_eq!([&lab.ticket(1)["title"], &lab.ticket(1)["description"]], ["Theirs", "Theirs"]);
    assert!(lab.read(".git/tf/edit/drip-1.md").contains("Mine\nMore"));
}

#[test]
fn the_editor_may_save_with_a_bom_and_crlf() {
    let lab = Lab::with_ticket();
    lab.write("../saved", "\u{feff}\r\n# New title\r\n\r\nLine one\r\nLine two\r\n\r\n");
    lab.ok("GIT_EDITOR=\"cp $LAB/saved\" git tf edit 1");
    let ticket = lab.ticket(1);
    assert_eq!(
        (&ticket["title"], &ticket["description"]),
        (&json!("New title"), &json!("Line one\nLine two"))
    );
}

#[test]
fn many_processes_lose_no_write() {
    let lab = Lab::with_ticket();
    let writers: Vec<_> = (0..8).map(|n| lab.spawn(&format!("for i in 1 2 3; do id=$(git tf new t{n}); echo $id; git tf note 1 n; git tf dep 1 --needs $id; done"))).collect();
    let mut ids = BTreeSet::new();
    for ran in writers.into_iter().map(finish) {
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        ids.extend(ran.stdout.lines().map(str::to_owned));
    }
    let ticket = lab.ticket(1);
    assert_eq!(
        (ids.len(), ticket["notes"].as_array().unwrap().len(), ticket["needs"].as_array().unwrap().len()),
        (24, 24, 24)
    );
}

#[test]
fn of_many_pickups_of_one_ticket_one_wins() {
    let lab = Lab::with_ticket();
    let rivals: Vec<_> = (0..6).map(|_| lab.spawn("git tf pickup 1")).collect();
    let mut codes: Vec<_> = rivals.into_iter().map(|rival| finish(rival).code).collect();
    codes.sort();
    assert_eq!(codes, [0, 3, 3, 3, 3, 3]);
    assert_eq!(lab.out("git branch --list 'tf/*' --format='%(refname:short)'"), "tf/drip-1-skip-rain");
}

#[test]
fn a_store_from_a_newer_release_is_refused_untouched() {
    let lab = Lab::with_ticket();
    rusqlite::Connection::open(lab.repo.join(".git/tf/tf.sqlite"))
        .unwrap()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    let before = lab.out("cksum .git/tf/tf.sqlite* .git/config");
    for command in ["list", "new T", "flow 1", "init --verify other"] {
        lab.exits(4, &format!("git tf {command}")).says("a newer git tf");
    }
    assert_eq!(lab.out("cksum .git/tf/tf.sqlite* .git/config"), before);
}

#[test]
fn a_hostile_title_stays_text_everywhere() {
    let lab = Lab::project().initialized();
    let title = "-it's \"$(touch $LAB/pwned)\" `touch $LAB/pwned`; \x1b]0;x\x07\x1b[2J 雨の日 {id} ../..";
    lab.write("../title", format!("{title}\nTicket: drip-9"));
    lab.ok("git tf new --check 'test -f rain.txt' -- \"$(cat ../title)\"");
    assert_eq!(lab.ticket(1)["title"], format!("{title} Ticket: drip-9"));
    lab.ok("git tf flow 1; git tf list; git tf show 1; git tf log 1 --full; git log")
        .says("雨の日 {id}")
        .never_says("\x1b");
    assert_eq!(lab.out("git log -1 --format='%(trailers:key=Ticket,valueonly)'"), "drip-1");
    assert!(!lab.has("../pwned"));
}

#[test]
fn a_criterion_can_be_replaced_by_one_with_the_same_words() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new Rain --ac Dry --check old; git tf edit 1 --remove-ac AC1 --ac Dry --check new");
    assert_eq!(
        lab.ticket(1)["criteria"],
        serde_json::json!([{"id": "AC2", "text": "Dry", "check": "new", "status": "open"}])
    );
}
