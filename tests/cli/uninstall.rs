//! `uninstall`, and what `init` leaves.

use crate::lab::Lab;

#[test]
fn it_asks_first_keeps_tickets_and_work_and_init_brings_it_back() {
    let lab = Lab::project();
    lab.script(".git/hooks/pre-push", "echo mine");
    let before = lab.out("cat .git/config .git/hooks/pre-push; ls .git/hooks");
    let lab = lab.initialized();
    lab.ok("git tf new Rain --check 'test -f rain.txt'; git tf flow 1 --hold");
    lab.exits(2, "git tf uninstall").says("ticket-flow.verify = sh test.sh").says("git tf uninstall --yes");
    lab.exits(3, "git tf uninstall --purge --yes").says("drip-1 is in progress");
    lab.ok("git tf hooks status; git tf uninstall --yes");
    assert_eq!(lab.out("cat .git/config .git/hooks/pre-push; ls .git/hooks"), before);
    assert_eq!(lab.out("ls ../drip.worktrees"), "drip-1-rain");

    lab.exits(3, "git tf uninstall --purge --yes").says("first: git tf init");

    lab.ok("git commit -q --allow-empty -m Meanwhile");
    lab.ok("git tf init --verify 'sh test.sh' --agent agent; git tf finish 1");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn purge_leaves_nothing_but_what_has_landed() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1; git tf uninstall --purge --yes");
    assert_eq!(
        lab.out("ls -d .git/tf* ../drip.* 2> /dev/null || true; git for-each-ref --format='%(refname)'"),
        "refs/heads/main"
    );
    assert!(lab.has("rain.txt"));
    assert_eq!(lab.initialized().out("git tf list --json"), "[]");
}

#[test]
fn status_does_not_nag_about_the_files_that_init_wrote() {
    let lab = Lab::project();
    lab.ok("echo A=1 > .env; git tf init --verify true; test -f .worktreeinclude; git tf status")
        .never_says("Uncommitted");
    lab.ok("echo mine > docs/specs/notes.md; git tf status").says("1 file: docs/specs/notes.md");
}
