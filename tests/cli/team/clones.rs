//! What happens when other people push too.

use super::{WORK, teammate, with_origin};
use crate::lab::CLAIM;

#[test]
fn a_landing_is_followed_through_a_rebase_and_verified_again_before_it_is_pushed() {
    for land in ["merge", "squash"] {
        let lab = with_origin();
        teammate(&lab, "echo news > NEWS");
        lab.ok(&format!("git config ticket-flow.land {land}; git fetch -q; git tf flow 1"))
            .says("behind origin/main");
        lab.ok("git pull -q --rebase; git tf show 1").says(&lab.out("git rev-parse --short=7 main"));

        lab.ok("git push --dry-run").says("drip-1").says("git tf push");
        lab.ok("git tf push").says("verifying it again").never_says("warning");
        assert_eq!(lab.tip("origin/main"), lab.tip("main"));
    }
}

#[test]
fn a_landing_that_a_pull_has_broken_is_not_pushed() {
    let lab = with_origin();
    lab.ok("git tf flow 1");
    teammate(&lab, "echo 'test ! -e drip-1' >> test.sh");
    lab.exits(3, "git pull -q --rebase; git tf push").says("nothing was pushed").says("drip-1");
    lab.ok("git ls-tree origin/main").never_says("drip-1");
    assert_eq!(
        lab.json("git tf status --json || true")["problems"][0]["what"],
        "trunk was red when it was last tested"
    );
}

#[test]
fn the_resolution_of_a_conflict_survives_a_rebase() {
    let lab = with_origin();
    // It resolves the conflict inside a merge commit, although it is told to rebase.
    lab.agent(&format!(
        "{WORK}; if test $CALL = 1; then echo agent > README
        else git merge -q main || true; echo both > README; git add -A; git commit -qm Resolve; fi; {CLAIM}"
    ));
    lab.ok("git tf pickup 1; git tf implement 1; echo user > README; git commit -qam User; git tf push; git tf flow 1");
    assert!(lab.prompt(2).contains("git rebase main"), "{}", lab.prompt(2));
    teammate(&lab, "echo news > NEWS");
    lab.ok("git pull -q --rebase");
    assert_eq!(lab.read("README"), "both\n");
}

#[test]
fn no_id_is_issued_that_a_commit_a_branch_or_a_spec_has() {
    let lab = with_origin();
    for (script, number) in [
        ("git commit -q --allow-empty -m Theirs -m 'Ticket: drip-4'", 5),
        ("git push -q origin HEAD:refs/heads/tf/drip-9-theirs", 10),
        ("mkdir -p docs/specs; echo '# Theirs' > docs/specs/drip-14-theirs.md", 15),
    ] {
        teammate(&lab, script);
        lab.ok("git pull -q; git tf new Mine").says(&format!("drip-{number}"));
    }
}

#[test]
fn a_teammates_spec_with_the_same_id_is_neither_used_nor_overwritten() {
    let lab = with_origin();
    let spec = "# drip-1: Paint the shed\n\n## Acceptance Criteria\n\n- The shed is green\n";
    teammate(&lab, &format!("mkdir -p docs/specs; printf '{spec}' > docs/specs/drip-1-paint-the-shed.md"));
    lab.ok("git pull -q; git tf flow 1");
    assert!(!lab.prompt(1).contains("shed"), "{}", lab.prompt(1));
    assert_eq!((lab.state(1), lab.read("docs/specs/drip-1-paint-the-shed.md")), ("done".into(), spec.into()));
}

#[test]
fn a_branch_that_was_merged_on_the_server_closes_its_ticket_without_an_agent() {
    let branch = "origin/tf/drip-1-skip-rain";
    for (merge, command) in [
        (format!("git merge -q --no-ff --no-edit {branch}"), "sweep"),
        (format!("git merge -q --squash {branch}"), "flow 1"),
        (format!("git cherry-pick main..{branch}"), "sweep"),
    ] {
        let lab = with_origin();
        lab.ok("git tf flow 1 --hold; git push -q origin tf/drip-1-skip-rain");
        teammate(&lab, "echo news > NEWS");
        teammate(&lab, &merge);
        lab.ok(&format!("git pull -q; git tf {command}"));
        assert_eq!((lab.state(1), lab.calls(), lab.tip("main")), ("done".into(), 1, lab.tip("origin/main")));
        lab.assert_nothing_left_behind();
    }
}

#[test]
fn a_teammates_init_adopts_the_shared_settings_and_keeps_their_own() {
    let lab = with_origin();
    lab.ok("git config ticket-flow.land squash; git tf init --share; git add .ticket-flow; git commit -qm Share; git push -q");
    lab.ok("cat .ticket-flow").says("land = squash").never_says("agent");
    lab.ok("git clone -q ../origin.git ../second; cd ../second; git tf init")
        .says("sh test.sh")
        .says(".ticket-flow");
    let setting = |name: &str| lab.out(&format!("git -C ../second config ticket-flow.{name}"));
    assert_eq!((setting("verify"), setting("land")), ("sh test.sh".into(), "squash".into()));

    teammate(&lab, "git config -f .ticket-flow ticket-flow.verify 'sh -e test.sh'");
    lab.ok("cd ../second; git config ticket-flow.land merge; git pull -q; git tf init");
    assert_eq!((setting("verify"), setting("land")), ("sh -e test.sh".into(), "merge".into()));
}

#[test]
fn here_says_how_many_commits_it_adopts() {
    let lab = with_origin();
    lab.ok("git switch -qc mine; for n in 1 2 3; do git commit -q --allow-empty -m $n; done; git tf pickup 1 --here")
        .says("3 commits");
}
