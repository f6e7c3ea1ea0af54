//! Files as people save them, and files that are broken.

use serde_json::{Value, json};

use super::{INIT, assert_has, fixture, texts};
use crate::lab::Lab;

type Form = (&'static str, fn(&str) -> Vec<u8>);

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

const ANY_FILE: [Form; 7] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("BOM", |text| format!("\u{feff}{text}").into()),
    ("UTF-16", utf16),
    ("blank lines", |text| format!("\n{}", text.replace('\n', "\n \n")).into()),
    ("trailing blanks", |text| text.replace('\n', " \t\n").into()),
    ("no last line end", |text| text.trim_end().into()),
];

const JSON: [Form; 5] = [
    ("letter case", |text| {
        let words =
            ["\"open\"", "\"closed\"", "\"in_progress\"", "\"bug\"", "\"status\"", "\"blocks\"", "\"id\""];
        words.iter().fold(text.to_owned(), |text, word| text.replace(word, &word.to_uppercase())).into()
    }),
    ("a title on top", |text| format!("Greenhouse backlog, March\n\n{text}").into()),
    ("a zone", |text| text.replace("T09:00:00", " 10:00:00").replace("Z\"", "+01:00\"").into()),
    ("German dates", |text| {
        let date = regex::Regex::new(r"(\d{4})-(\d\d)-(\d\d)T([\d:.]+)Z").unwrap();
        date.replace_all(text, "$3.$2.$1 $4").into_owned().into()
    }),
    ("P1", |text| {
        let priority = regex::Regex::new(r#""priority": ?(\d)"#).unwrap();
        priority.replace_all(text, r#""priority":"P$1""#).into_owned().into()
    }),
];

const BOARD: [Form; 6] = [
    ("letter case", |text| {
        text.replace("Backlog", "BACKLOG")
            .replace("In Progress", "in progress")
            .replace("`bug`", "Bug")
            .replace("Title", "TITLE")
            .replace("blocked by", "Blocked By")
            .into()
    }),
    ("a title on top", |text| format!("Greenhouse, March\n=====\n\nKept by Ann.\n\n{text}").into()),
    ("no emoji", |text| text.replace(['📥', '📋', '🔄', '🧪'], "").into()),
    ("no outer pipes", |text| {
        text.replace("\n| ", "\n").replace(" |\n", "\n").replace("\n# |", "\nNo |").into()
    }),
    ("padded cells", |text| text.replace(" | ", "    |   ").replace("|---|", "|:--|").into()),
    ("an entity", |text| text.replace("\\|", "&#124;").into()),
];

/// All that the import of `path` leaves in the tracker, once `files` are saved in `form`.
fn imported(files: &[String], path: &str, form: fn(&str) -> Vec<u8>) -> Value {
    let lab = Lab::project().initialized();
    for file in files {
        lab.write(&format!("../{file}"), form(&fixture(file)));
    }
    lab.ok(&format!("git tf import ../{path}"));
    let mut tickets = lab.json("git tf list --json");
    if path == "KANBAN.md" {
        // A row has no date of its own.
        tickets.as_array_mut().unwrap().iter_mut().for_each(|ticket| ticket["created_at"] = Value::Null);
    }
    tickets
}

fn assert_every_form_reads_alike(files: &[String], path: &str, own_forms: &[Form]) {
    let plain = imported(files, path, |text| text.into());
    assert!(plain.as_array().unwrap().len() > 5);
    for (name, form) in ANY_FILE.iter().chain(own_forms) {
        assert!(
            files.iter().any(|file| form(&fixture(file)) != fixture(file).as_bytes()),
            "{name} changes nothing"
        );
        assert_eq!(imported(files, path, *form), plain, "{name}");
    }
}

#[test]
fn jsonl_reads_alike_however_it_was_saved() {
    let array: Form = ("an array", |text| format!("[\n{}\n]", text.trim_end().replace('\n', ",\n")).into());
    assert_every_form_reads_alike(&["issues.jsonl".into()], "issues.jsonl", &[&JSON[..], &[array]].concat());
}

#[test]
fn a_board_reads_alike_however_it_was_saved() {
    assert_every_form_reads_alike(&["KANBAN.md".into(), "KANBAN-done.md".into()], "KANBAN.md", &BOARD);
}

#[test]
fn tickers_tasks_read_alike_however_they_were_saved() {
    let files = ["h7e", "129", "sw1", "fr0", "ask", "dig", "txt"].map(|id| format!("tick/issues/{id}.json"));
    assert_every_form_reads_alike(&files, "tick", &JSON);
}

#[test]
fn what_is_broken_is_named_by_its_line() {
    let lab = Lab::project().initialized();
    for (line, why) in [
        (&br#"{"id": "b", "title": "#[..], "not valid JSON"),
        (br#"{"title": "T"}"#, "no id"),
        (br#"{"id": "b"}"#, "no title"),
        (br#"{"id": "../b", "title": "T"}"#, "cannot be an id"),
        (br#"{"id": "A", "title": "Other"}"#, "already taken"),
        (br#"{"id": "b", "title": "T", "priority": 9}"#, "0 to 4"),
        (br#"{"id": "b", "title": "T", "created_at": "01/02/2026"}"#, "either way round"),
        (br#"{"id": "b", "title": {}}"#, "must be text"),
        (b"<<<<<<< HEAD", "merge conflict"),
        (b"stray words", "no JSON object"),
        (b"{\"id\": \"b\", \"title\": \"caf\xe9\"}", "not UTF-8"),
    ] {
        lab.write("../in.jsonl", [b"{\"id\": \"a\", \"title\": \"Sound\"}\r\n\r\n", line, b"\r\n"].concat());
        lab.exits(4, "git tf import ../in.jsonl").says("in.jsonl, line 3").says(why);
    }
    lab.write("../KANBAN.md", fixture("KANBAN.md").replace("\\|", "|"));
    lab.exits(4, "git tf import ../KANBAN.md").says("line 13").says("\\|");
    lab.write("../tick/issues/a.json", "{\n\"id\": \"a\",\n\"title\": \"Sound\"\n}");
    lab.write("../tick/issues/b.json", "{\n\"id\": \"b\",\n\"title\": Broken\n}");
    lab.exits(4, "git tf import ../tick").says("b.json, line 3");
    lab.exits(4, "git tf import README").says("neither");
    lab.exits(4, "git tf import nothing.jsonl").says("cannot read nothing.jsonl");
    lab.exits(4, "git tf import ../home").says("holds no");
    assert_eq!(lab.out("git tf export"), "");
}

#[test]
fn a_file_beyond_the_limit_is_refused_unread() {
    let lab = Lab::project().initialized();
    std::fs::File::create(lab.root.join("huge.jsonl")).unwrap().set_len(1 << 36).unwrap();
    lab.exits(4, "git tf import ../huge.jsonl").says("larger than 256 MB");
}

#[test]
fn a_cycle_is_reported_and_can_be_broken() {
    let lab = Lab::project().initialized();
    let lines = [
        json!({"id": "a", "title": "A", "blocked_by": ["b"]}),
        json!({"id": "b", "title": "B", "blocked_by": ["a"]}),
        json!({"id": "c", "title": "C", "parent": "d"}),
        json!({"id": "d", "title": "D", "parent": "c"}),
    ];
    lab.write("../in.jsonl", lines.map(|line| format!("{line}\n")).concat());
    lab.ok("git tf import ../in.jsonl")
        .says("a waits for b waits for a")
        .says("git tf dep a --remove b")
        .says("parent that would close a cycle");
    assert_eq!(lab.each("id", "ready"), ["c", "d"]);
    lab.ok("git tf dep a --remove b");
    assert_eq!(lab.each("id", "ready"), ["a", "c", "d"]);
}

#[test]
fn an_import_overwrites_no_ticket_and_new_ones_take_no_imported_number() {
    let lab = Lab::with_ticket();
    let lines = [
        json!({"id": "drip-1", "title": "Other"}),
        json!({"id": "drip-5", "title": "B", "blocked_by": ["drip-1"]}),
    ];
    lab.write("../in.jsonl", lines.map(|line| format!("{line}\n")).concat());
    lab.ok("git tf import ../in.jsonl; git tf import ../in.jsonl").says("drip-1 to drip-1_2");
    assert_eq!(lab.each("title", "list"), ["Skip rain", "Other", "B"]);
    assert_has(&lab.ticket(5), json!({"needs": ["drip-1_2"]}));
    assert_eq!(lab.file("Next"), "drip-6");
    lab.exits(3, "GIT_TF_TICKET=drip-1 git tf import ../in.jsonl").says("only a person");
}

#[test]
fn ticket_flows_labels_and_markers_are_read_from_a_file_too() {
    let lab = Lab::project().initialized();
    let lines = [
        json!({"id": "x-a", "title": "Unsorted", "status": "open"}),
        json!({"id": "x-b", "title": "Tried", "status": "open", "labels": ["testing", "kanban-4"]}),
        json!({"id": "x-c", "title": "Next", "status": "open", "labels": ["backlog", "kanban-1"],
               "description": "blocked by: #4\n\n## Acceptance Criteria\n- [ ] Dry"}),
    ];
    lab.write("../in.jsonl", lines.map(|line| format!("{line}\n")).concat());
    lab.ok("git tf import ../in.jsonl").says("no column label");
    assert_eq!(lab.each("state", "list"), ["inbox", "testing", "backlog"]);
    assert_has(&lab.ticket(1), json!({"id": "x-c", "needs": ["x-b"], "waits_for": []}));
    assert_eq!(texts(&lab.ticket(1)["criteria"]), ["Dry"]);
}

#[test]
fn init_imports_and_archives_a_hand_kept_board() {
    let lab = Lab::project().with_fixtures();
    lab.script("../bin/agent", "");
    lab.write("KANBAN.md", fixture("KANBAN.md").replace("\\|", "|"));
    lab.exits(4, INIT).says("line 13");
    lab.ok(&format!("cp ../in/KANBAN*.md .; {INIT} --dry-run; test ! -e .git/tf")).says("7 rows");
    lab.ok(INIT).says("Imported 7 tickets").says("Archived KANBAN.md as KANBAN.archived.md");
    assert_eq!(lab.read("KANBAN.archived.md"), fixture("KANBAN.md"));
    assert!(!lab.has("KANBAN.md") && !lab.has("KANBAN-done.md"));
    lab.ok("git tf board; git tf init; git tf board --check").never_says("Imported");
    assert_eq!(lab.each("id", "list").len(), 7);
}

#[test]
fn a_heading_that_only_starts_like_a_column_moves_no_row() {
    let lab = Lab::project().initialized();
    let table = |row: &str| format!("| # | Title | Note |\n|---|---|---|\n| {row} |\n");
    let board = [
        format!("# Todo app\n## Ideas\n{}", table("1 | Wish | ")),
        format!("## Backlog (2)\n### Completed orders page\n{}", table("2 | List | **blocked by:** #3")),
        format!(
            "### Done\n{}### Later\n{}",
            table("4 | Old | "),
            table("3 | Sort | it is blocked by the move")
        ),
        format!("## Testing this week\n{}", table("5 | Try | ")),
    ];
    lab.write("../KANBAN.md", board.concat());
    lab.ok("git tf import ../KANBAN.md")
        .says("Taken for the column testing: ## Testing this week")
        .says("names no ticket as `blocked by: #6` does: 3");
    assert_eq!(lab.each("state", "list"), ["inbox", "backlog", "done", "backlog", "testing"]);
    assert_eq!(lab.each("id", "ready"), ["drip-3"]);
}

#[test]
fn rows_without_numbers_stay_apart_and_are_known_again_after_an_edit() {
    let lab = Lab::project().initialized();
    let start = "Skip the next watering after heavy";
    lab.write(
        "../KANBAN.md",
        format!("## Backlog\n| Title |\n|---|\n| Mop |\n| {start} rain |\n| {start} snow |\n| ?! |\n"),
    );
    lab.ok("git tf import ../KANBAN.md").says("Imported 4");
    lab.ok("git tf edit mop --title Sweep; git tf import ../KANBAN.md").says("Imported 0");
}

#[test]
fn one_id_and_one_day_do_not_make_two_tickets_the_same() {
    let lab = Lab::project().initialized();
    for title in ["Rain", "Frost"] {
        lab.write("../in.jsonl", json!({"id": "a", "title": title, "created_at": "2026-03-14"}).to_string());
        lab.ok("git tf import ../in.jsonl").says("Imported 1");
    }
}

#[test]
fn a_source_with_no_ticket_or_a_folder_with_two_sources_is_an_error() {
    let lab = Lab::project().initialized();
    lab.write("../old/KANBAN.md", "## Backlog\nMop the floor\n");
    lab.write("../old/issues/template.md", "Describe it");
    lab.exits(4, "git tf import ../old").says("Not imported").says("KANBAN.md, line 2");
    lab.write("../old/issues.jsonl", "");
    lab.exits(4, "git tf import ../old").says("name one");
}
