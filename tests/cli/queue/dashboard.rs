//! The dashboard in a real pseudo-terminal of 80 by 24.

use super::{assert_all_landed_once, queue, states};
use crate::terminal::Terminal;

const TALK: &str = "seq 30 | sed \"s/.*/line & of $GIT_TF_TICKET./\"; printf 'bell\\a\\n'; until test -f $LAB/go; do sleep 0.05; done";

#[test]
fn keys_choose_scroll_and_pause_and_one_checkpoint_comes_before_any_merge() {
    let lab = queue(2, TALK);
    let mut terminal = Terminal::run(&lab, "flow --parallel");
    terminal.see("drip-1 implement").see("drip-2 implement").see("line 30 of").see("bell\\u{7}");
    // Either may have started first.
    let (first, second) = if terminal.contents().contains("> drip-1") { (1, 2) } else { (2, 1) };
    terminal.press("g").see("Started: Job").press("j\x1b[Bk").press("G").see("line 30 of");
    terminal.press("\x1b[C").see(&format!("line 30 of drip-{second}"));
    terminal.press("\x1b[D").see(&format!("line 30 of drip-{first}"));
    terminal.press("p").see("Paused");
    lab.write("../go", "");
    terminal.see("claims to be done");
    assert_eq!(lab.reviews(), 0);
    terminal.press("p").see("Land these?").see("drip-1 as done (1 file, +1 -0): Job 1").see("drip-2 as done");
    assert_eq!(lab.landings(1) + lab.landings(2), 0);
    assert_eq!(terminal.press("y").see("Next, ").exit_code(), 0);
    assert!(terminal.is_restored() && terminal.has_had_title("drip · drip-2"));
    assert_all_landed_once(&lab, 2);
}

#[test]
fn no_at_the_checkpoint_holds_the_tickets() {
    let lab = queue(2, "");
    assert_eq!(
        Terminal::run(&lab, "flow --parallel")
            .see("Land these?")
            .press("n")
            .see("git tf finish drip-2")
            .exit_code(),
        0
    );
    lab.ok("git tf flow --loop");
    assert_eq!(states(&lab), ["in-progress", "in-progress"]);
}

#[test]
fn every_way_out_restores_the_terminal_and_a_loop_never_asks() {
    let lab = queue(1, TALK);
    for key in ["q", "\x03", ""] {
        let mut terminal = Terminal::run(&lab, "flow --loop");
        terminal.see("line 30 of").press(key);
        if key.is_empty() {
            terminal.terminate();
        }
        assert_eq!(terminal.see("git tf resume 1").exit_code(), 130);
        assert!(terminal.is_restored());
    }
    lab.write("../go", "");
    assert_eq!(Terminal::run(&lab, "flow --loop --headless").see("drip-1: Landed").exit_code(), 0);
}

#[test]
fn an_epic_is_picked_from_a_list() {
    let lab = queue(2, "");
    lab.ok(
        "git tf new One -t epic; git tf new Two -t epic; git tf edit 1 --parent 3; git tf edit 2 --parent 4",
    );
    assert_eq!(
        Terminal::run(&lab, "flow --epic").see("drip-4  P2  Two").press("j\r").see("Next, ").exit_code(),
        0
    );
    assert_eq!(states(&lab), ["backlog", "done", "backlog", "done"]);
}

#[test]
fn a_parallel_epic_asks_too_and_ctrl_c_is_no_answer() {
    let lab = queue(2, "");
    lab.ok("git tf new Epic -t epic; git tf edit 1 --parent 3; git tf edit 2 --parent 3");
    let mut terminal = Terminal::run(&lab, "flow --epic 3 --parallel");
    assert_eq!(terminal.see("Land these?").press("\x03").see("git tf resume 1").exit_code(), 130);
    assert_eq!(lab.landings(1) + lab.landings(2), 0);
}

#[test]
fn after_a_no_the_report_names_the_tickets_that_never_started() {
    let lab = queue(2, "");
    lab.ok("git tf edit 1 -d 'See rain.rs'; git tf edit 2 -d 'See rain.rs'");
    let mut terminal = Terminal::run(&lab, "flow --parallel");
    assert_eq!(terminal.see("Land these?").press("n").see("drip-2 was not started").exit_code(), 2);
}
