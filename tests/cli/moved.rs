//! A project that is moved or copied while a ticket has a worktree.

use crate::lab::Lab;

const WORKTREE: &str = "drip.worktrees/drip-1-skip-rain";

/// `$LAB/old/drip`, with a verification checkout, and a ticket that has a commit and an uncommitted file.
fn in_flight() -> Lab {
    let lab = Lab::with_ticket();
    lab.ok("mkdir ../old; cp -a . ../old/drip; cd ../old/drip; git tf init; worktree=$(git tf pickup 1)
            (cd \"$worktree\"; touch first; git add .; git commit -qm First); git tf verify 1 || true; touch \"$worktree/unfinished\"");
    lab
}

/// The refs of the original, and all files around it that are not git's own.
fn original(lab: &Lab) -> String {
    lab.out("cd ../old; git -C drip for-each-ref; find drip drip.worktrees -name .git -type d -prune -o -type f -exec cksum {} + | sort")
}

#[test]
fn a_moved_project_carries_on_with_its_uncommitted_work() {
    for (moving, project) in [
        ("mv old new", "new/drip"),
        ("mv old/drip old/renamed", "old/renamed"),
        ("mv old/drip old/new; mv old/drip.worktrees old/new.worktrees", "old/new"),
        ("mkdir -p far/away; mv old/drip far/away", "far/away/drip"),
    ] {
        let lab = in_flight();
        lab.ok(&format!(
            "cd ..; {moving}; cd {project}; git tf flow 1; test -f first -a -f unfinished -a -f rain.txt"
        ))
        .says("to this repository again");
        assert_eq!(lab.out("find .. -name 'drip-1-skip-rain*'"), "", "{moving}");
    }
}

#[test]
fn status_and_diff_find_a_moved_worktree() {
    for (command, shown) in [("status", "1 uncommitted file"), ("diff 1", "unfinished")] {
        for moving in ["mv old/drip old/renamed; cd old/renamed", "mv old new; cd new/drip"] {
            in_flight().ok(&format!("cd ..; {moving}; git tf {command}")).says(shown);
        }
    }
}

#[test]
fn a_copy_of_the_project_alone_gets_a_worktree_of_its_own() {
    for command in ["flow 1; test -f first -a -f rain.txt", "abandon 1", "finish 1 || true"] {
        let lab = in_flight();
        let before = original(&lab);
        lab.ok(&format!("cp -a ../old/drip ../copy; cd ../copy; git tf {command}"))
            .says(WORKTREE)
            .says("left alone");
        assert_eq!(original(&lab), before, "{command}");
    }
}

#[test]
fn a_copy_with_its_worktrees_uses_the_copied_ones() {
    let lab = in_flight();
    let before = original(&lab);
    lab.ok("cp -a ../old ../new; cd ../new/drip; git tf flow 1; test -f unfinished");
    assert_eq!(original(&lab), before);
    assert_eq!(lab.out("ls ../new/drip.worktrees"), "verification-1");
    lab.ok("cd ../old/drip; git tf flow 1; test -f unfinished");
}

#[test]
fn a_copy_does_not_land_in_the_originals_checkout_of_trunk() {
    let lab = in_flight();
    lab.ok("cd ../old/drip; git switch -qc mine; git worktree add -q ../drip.worktrees/trunk main");
    let before = original(&lab);
    lab.ok("cp -a ../old/drip ../copy; cd ../copy; git tf flow 1; git cat-file -e main:rain.txt");
    assert_eq!(original(&lab), before);
}

#[test]
fn a_worktree_that_is_gone_is_not_made_again_where_the_project_was() {
    let lab = in_flight();
    lab.ok("mv ../old/drip ../moved; rm -r ../old; cd ../moved; git tf flow 1; test -f first -a ! -e ../old");
}

#[test]
fn a_worktree_that_was_moved_by_hand_is_found_from_within() {
    let lab = in_flight();
    lab.ok(&format!(
        "mv ../old/{WORKTREE} ../here; cd ../here; git tf flow 1; test -f $LAB/old/drip/unfinished"
    ));
}

#[test]
fn submodules_move_along() {
    let lab = Lab::with_ticket();
    lab.ok("git init -q ../lib; cd ../lib; touch code; git add .; git commit -qm Lib; cd $REPO
            git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib; git tf pickup 1
            cp -a . ../renamed; mv .git ../gone; cd ../renamed; git tf flow 1; test -f rain.txt");
    assert!(!lab.has(&format!("../{WORKTREE}")));
}
