use pulldown_cmark::{Event, Options, Parser, Tag};

use super::fixture;
use crate::lab::Lab;

#[test]
fn check_finds_drift_and_only_board_writes() {
    let lab = Lab::with_ticket();
    lab.exits(1, "git tf board --check").says("there is no KANBAN.md");
    let printed = lab.ok("git tf board --stdout; test ! -e KANBAN.md").stdout;
    assert!(printed.contains("| drip-1 | `change` | Skip rain | P2 |"), "{printed}");
    lab.ok("git tf board; git tf board --check");
    assert_eq!(lab.read("KANBAN.md"), printed);
    lab.write("KANBAN.md", format!("\u{feff}{}", printed.replace('\n', "\r\n")));
    lab.ok("git tf board --check; git tf new Frost --needs 1");
    lab.exits(1, "git tf board --check").says("+| drip-2 | `change` | Frost | P2 · blocked by: #drip-1 |");
    assert!(!lab.read("KANBAN.md").contains("Frost"));
}

#[test]
fn a_title_is_text_to_a_markdown_renderer() {
    let lab = Lab::project().initialized();
    let title = "a | b \\| <script>x</script> &amp; [l](u) *e* `c` <!-- INTAKE:START --> _u_";
    lab.write("../title", format!("{title}\n## Done"));
    let board =
        lab.out("git tf new \"$(cat ../title)\" >&2; git tf board; git tf board --check; cat KANBAN.md");
    let events: Vec<_> =
        Parser::new_ext(&board, Options::all() - Options::ENABLE_SMART_PUNCTUATION).collect();
    let mut cells = events.split(|event| matches!(event, Event::Start(Tag::TableCell)));
    let cell = cells.find(|cell| format!("{cell:?}").contains("script")).unwrap();
    let text = |event: &Event| match event {
        Event::Text(text) => text.to_string(),
        other => panic!("{other:?} in {board}"),
    };
    assert_eq!(cell[..cell.len() - 1].iter().map(text).collect::<String>(), format!("{title} ## Done"));
}

#[test]
fn the_intake_zone_is_kept() {
    let lab = Lab::with_ticket();
    lab.ok("git tf board");
    let start = "<!-- INTAKE:START -->\n";
    lab.write("KANBAN.md", lab.read("KANBAN.md").replace(start, &format!("{start}- snails?\n")));
    lab.ok("git tf board --check; git tf new Frost; git tf board; cat KANBAN.md")
        .says("- snails?")
        .says("Frost");
    lab.write("KANBAN.md", lab.read("KANBAN.md").replace("<!-- INTAKE:END -->", ""));
    lab.exits(2, "git tf board").says("has no end");
}

#[test]
fn a_hand_kept_board_is_not_overwritten() {
    let lab = Lab::project().initialized();
    lab.write("KANBAN.md", fixture("KANBAN.md"));
    lab.exits(2, "git tf board").says("kept by hand").says("git tf import");
    lab.ok("git tf import KANBAN.md; git tf board");
    assert_eq!(lab.read("KANBAN.archived.md"), fixture("KANBAN.md"));
    assert!(lab.read("KANBAN.md").contains("| 7a | `bug` | `[heat]` Warn of frost | P2 · blocked by: #6 |"));
}
