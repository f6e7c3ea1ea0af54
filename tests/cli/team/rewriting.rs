//! What happens when the user resets, rewrites or reverts landings.

use super::{teammate, with_origin};
use crate::lab::{CLAIM, Lab};

const GONE: &str = "no longer holds its work";
/// Each folds both landings into one commit whose message says nothing of them.
const SQUASHES: [&str; 2] = [
    "git pull -q --rebase; git reset -q --soft origin/main; git commit -qm 'Add helpers'",
    "git pull -q --rebase; git reset -q --soft origin/main; git commit -qm 'Add helpers'
    echo '# by hand' >> list; git commit -qam Comment",
];

/// drip-1 and drip-2 have landed and are not pushed. Each added a line to one file, so either conflicts without the
/// other. drip-3 needs drip-2, which needs drip-1.
fn two_landings(land: &str) -> Lab {
    let lab = with_origin();
    lab.agent(&format!("echo $GIT_TF_TICKET >> list; {CLAIM}"));
    lab.ok(&format!(
        "git config ticket-flow.land {land}; echo start > list; git add list; git commit -qm List; git push -q
        git tf edit 1 --ac AC1 --check 'grep drip-1 list'; git tf new Second --needs 1 --check 'grep drip-2 list'
        git tf flow --loop; git tf new Third --needs 2 --check 'grep drip-3 list'"
    ));
    lab
}

/// Runs the command that `status` ends with.
fn do_what_status_says(lab: &Lab) {
    lab.ok(lab.json("git tf status --json")["next"]["command"].as_str().unwrap());
}

#[test]
fn landings_that_a_reset_has_undone_are_named_and_nothing_is_built_on_them() {
    for land in ["merge", "squash"] {
        let lab = two_landings(land);
        teammate(&lab, "echo news > NEWS");
        lab.ok("git tf status").never_says(GONE);
        lab.ok("git fetch -q; git reset -q --hard origin/main");

        for command in ["status", "report", "show 2"] {
            lab.ok(&format!("git tf {command}")).says(&format!("drip-2 is done, but main {GONE}"));
        }
        for command in ["flow 3", "pickup 3", "flow --loop", "flow --loop --parallel"] {
            lab.exits(3, &format!("git tf {command}")).says(GONE).says("refs/tf/landed/drip-1");
        }
        assert_eq!((lab.calls(), lab.state(3)), (2, "backlog".into()));

        do_what_status_says(&lab);
        do_what_status_says(&lab);
        lab.ok("git tf status; git tf flow 3").never_says(GONE);
        assert_eq!(lab.read("list"), "start\ndrip-1\ndrip-2\ndrip-3\n");
    }
}

#[test]
fn a_landing_that_git_revert_has_undone_can_be_got_back_or_done_again() {
    for (land, is_redone) in [("merge", false), ("squash", true)] {
        let lab = two_landings(land);
        lab.ok("git revert -m1 --no-edit HEAD");
        if is_redone {
            lab.ok(r#"git commit -q --amend -m "revert: $(git log -1 --format=%s HEAD~)""#);
        }
        lab.exits(3, "git tf flow 3")
            .says(GONE)
            .says("git tf dep drip-3 --remove drip-2")
            .never_says("drip-1");
        if is_redone {
            lab.ok("git tf reject 2 Lost").says("already off trunk");
        } else {
            do_what_status_says(&lab);
        }
        lab.ok("git tf flow --loop");
        assert_eq!(lab.read("list"), "start\ndrip-1\ndrip-2\ndrip-3\n");
    }
}

#[test]
fn work_that_was_rewritten_or_replaced_later_is_not_taken_for_undone() {
    let replace = "echo start > list; git commit -qam 'Start again'";
    for rewrite in [
        replace,
        &format!("git pull -q --rebase; {replace}"),
        &format!(r#"git commit -q --amend -m "$(git log -1 --format=%s)" -m 'Easy to revert'; {replace}"#),
        SQUASHES[1],
        "git reset -q $(git commit-tree -m 'A new history' main^{tree})",
    ] {
        let lab = two_landings("merge");
        teammate(&lab, "echo news > NEWS");
        lab.ok(rewrite);
        lab.ok("git tf status; git tf show 1; git tf pickup 3").never_says(GONE);
    }
}

#[test]
fn landings_that_were_squashed_by_hand_are_verified_again_before_they_are_pushed() {
    for (land, squash) in ["merge", "squash"].into_iter().zip(SQUASHES) {
        let lab = two_landings(land);
        teammate(&lab, "echo '! grep drip-1 list' >> test.sh");
        lab.ok(squash);
        lab.ok("git push --dry-run").says("drip-2, drip-1").says("git tf push");
        lab.exits(3, "git tf push").says("nothing was pushed");
    }
}

#[test]
fn a_landing_that_was_rewritten_past_recognition_is_verified_once_before_it_is_pushed() {
    let lab = two_landings("squash");
    lab.ok("git push -q origin HEAD~:main; printf 'start\\ndrip-1\\nsecond\\n' > list; git commit -qa --amend -m Mine");
    teammate(&lab, "echo '! grep second list' >> test.sh");
    lab.exits(3, "git pull -q --rebase; git tf push").says("nothing was pushed");
    lab.ok("echo true >> test.sh; git commit -qam Mend; git tf push").says("verifying it again");
    lab.ok("git commit -q --allow-empty -m More; git tf push").never_says("verif");
}

#[test]
fn a_check_that_a_merge_has_broken_stops_the_push_and_its_ticket_is_named() {
    let lab = two_landings("merge");
    teammate(&lab, "echo news > NEWS");
    lab.ok("git pull -q --no-rebase --no-edit; grep -v drip-1 list > new; mv new list; git commit -qam Tidy");
    lab.exits(3, "git tf push").says("git tf reject drip-1").never_says("reject drip-2");
    lab.ok("git tf reject 1 'Its check fails on trunk'; git tf flow 1; git tf push");
}

#[test]
fn once_a_squash_is_pushed_the_next_push_verifies_nothing() {
    let lab = two_landings("merge");
    lab.ok(&format!("{}; git tf push", SQUASHES[0])).says("verifying it again");
    lab.ok("echo mine >> list; git commit -qam Mine; git tf push").never_says("verif");
}

#[test]
fn a_backport_is_not_taken_for_a_rewritten_landing_on_trunk() {
    let lab = two_landings("merge");
    lab.ok("git push -q; git branch release; git tf flow 3 --base release");
    lab.ok("echo drip-3 >> list; git commit -qam 'The same by hand'; git tf push").never_says("verif");
}

#[test]
fn the_hint_to_pull_works_on_a_trunk_with_landings_of_its_own() {
    let lab = two_landings("merge");
    teammate(&lab, "echo news > NEWS");
    lab.ok("git fetch -q; git tf flow 3").says("on main: git pull --rebase");
}
