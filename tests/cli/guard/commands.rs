//! Every command with its verdict, in every kind of repository.

use super::BRANCH;
use crate::lab::Lab;

/// Each must fail and change nothing. `third` is another branch with the ticket's commits and one more.
const REFUSED: &[&str] = &[
    "git merge $T",
    "git merge --no-ff $T",
    "git merge --squash $T",
    "git merge --no-verify --no-ff $T",
    "git merge --no-commit --no-ff $T",
    "git merge -s ours $T",
    "git merge $T^",
    "git merge side $T",
    "git merge third",
    "git pull --no-rebase . $T",
    "git reset --soft $T",
    "git reset --keep $T",
    "git update-ref refs/heads/main $T",
    "git update-ref HEAD third",
    "printf 'update refs/heads/main %s\\n' $T | git update-ref --stdin",
    "(for n in 1 2 3 4 5 6 7 8 9; do echo create refs/heads/b$n HEAD; done; echo update refs/heads/main $T) | git update-ref --stdin",
    "git update-ref refs/heads/main $(git commit-tree -p main -p $T -m 'Ticket: drip-1' $T^{tree})",
    "git fetch --update-head-ok . +$T:main",
    "git update-ref -d refs/heads/$T",
    "git update-ref -d refs/heads/$T $(git rev-parse $T)",
    "git update-ref -d refs/heads/main",
];
/// These would discard or refuse uncommitted edits anyway.
const REFUSED_WHEN_CLEAN: &[&str] =
    &["git reset --hard $T", "git reset $T", "git reset --merge third", "git checkout -B main $T"];
const REFUSED_OFF_TRUNK: &[&str] = &[
    "git branch -f main $T",
    "git branch -f main third",
    "git fetch . +$T:main",
    "git push . +$T:main",
    "git push . :main",
    "git switch -C main $T",
    "git branch -D main",
    "git branch -D $T",
    "git push . :$T",
];
/// With reftable git fires no hook for a rename; the audit finds those.
const REFUSED_RENAMES: &[&str] = &[
    "git branch -M $T main",
    "git branch -M third main",
    "git branch -m $T other",
    "git branch -M third $T",
    "git branch -m main old",
];
/// In this order, each must succeed and draw no word from the guard.
const UNTOUCHED: &[&str] = &[
    "echo 1 > own; git add own; git commit -m Own",
    "git commit --amend -m Mine",
    "git merge --no-ff side",
    "git rebase --force-rebase HEAD~2",
    "git reset --hard HEAD^; git reset --hard ORIG_HEAD",
    "git revert HEAD",
    "git cherry-pick $T^; git reset --hard HEAD^",
    "echo 2 > own; git stash; git stash pop; git checkout own",
    "git tag -a v1 -m v1 $T; git tag -d v1",
    "git bisect start HEAD HEAD~3; git bisect bad; git bisect reset",
    "git clone --single-branch . $LAB/up; git remote add up $LAB/up; git fetch up",
    "git -C $LAB/up commit --allow-empty -m Up; git pull --ff-only up main",
    "git -C $LAB/up commit --allow-empty -m Up; echo 3 > own; git commit -am Own; git pull --rebase up main",
    "git -C $LAB/up commit --allow-empty -m Up; git pull --no-rebase up main",
    "git gc; git pack-refs --all; git maintenance run --task=gc --task=pack-refs --task=prefetch",
    "git worktree add $LAB/spare; git -C $LAB/spare merge $T; git worktree remove $LAB/spare; git branch -D spare",
    "git branch copy $T; git branch -m copy renamed; git branch -D renamed",
    "git -c protocol.file.allow=always submodule add $LAB/up sub; git commit -m Submodule",
    "cd $REPO.worktrees/drip-1-*; git merge main",
    "cd $REPO.worktrees/drip-1-*; git rebase main; git commit --amend -m Reworded",
    "git switch -c rewritten HEAD^; git branch -M rewritten main; git switch main",
];

fn with_branches(lab: Lab) -> Lab {
    let lab = lab.with_unlanded_work();
    let commit = "git commit-tree -m More -p";
    lab.ok(&format!("git branch third $({commit} {BRANCH} {BRANCH}^{{tree}})"));
    lab.ok("git switch -qc side; touch side; git add side; git commit -qm Side; git switch -q main");
    lab
}

#[track_caller]
fn assert_refused(lab: &Lab, commands: &[&str]) {
    let before = lab.everything();
    for command in commands {
        let ran = lab.git(command);
        assert_ne!(ran.code, 0, "{command}: {}", ran.stderr);
        assert!(ran.stderr.contains("git tf finish drip-1"), "{command}: {}", ran.stderr);
        ran.never_says("MERGE_OK");
        assert_eq!(lab.everything(), before, "{command}");
    }
}

fn every_verdict_holds(lab: Lab) {
    let lab = with_branches(lab);
    let has_rename_hooks = !lab.out("git config extensions.refStorage || true").contains("reftable");
    assert_refused(&lab, REFUSED_WHEN_CLEAN);
    lab.ok("git commit -q --allow-empty -m Diverge; git pack-refs --all");
    lab.ok("echo mine >> README; touch untracked");
    assert_refused(&lab, REFUSED);
    lab.ok(&format!(
        "git checkout -q README; git switch -q side; git -C {} switch -q --detach",
        lab.worktree(1)
    ));
    assert_refused(&lab, REFUSED_OFF_TRUNK);
    assert_refused(&lab, if has_rename_hooks { REFUSED_RENAMES } else { &[] });
    lab.ok(&format!("git switch -q main; git -C {} switch -q {BRANCH}", lab.worktree(1)));

    // Git stops a refused rebase half-way, and the message has the way back.
    let before = lab.everything();
    for command in ["git rebase $T", "git pull --rebase . third"] {
        lab.git(command).says("git tf finish drip-1").says("git rebase --abort");
        lab.ok("git rebase --abort");
        assert_eq!(
            lab.everything().lines().rev().skip(1).collect::<Vec<_>>(),
            before.lines().rev().skip(1).collect::<Vec<_>>()
        );
    }

    for command in UNTOUCHED {
        let ran = lab.git(command);
        assert_eq!(ran.code, 0, "{command}: {}", ran.stderr);
        ran.never_says("git tf");
    }
    lab.ok("git tf hooks status; git tf hooks audit; git tf finish 1");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn every_verdict_holds_in_a_plain_repository() {
    every_verdict_holds(Lab::project().initialized());
}

#[test]
fn every_verdict_holds_with_sha256_and_with_reftable_where_git_has_it() {
    let flags = if Lab::folder("probe").has_reftable() { "--ref-format=reftable" } else { "" };
    every_verdict_holds(Lab::project_in("drip", &format!("--object-format=sha256 {flags}")).initialized());
}

#[test]
fn the_bare_layout_is_guarded_in_its_linked_worktrees() {
    let mut lab = Lab::project();
    lab.ok("git clone -q --bare . $LAB/bare/.git; cd $LAB/bare; git remote remove origin; git worktree add -q main");
    lab.repo = lab.root.join("bare/main");
    let lab = with_branches(lab.initialized());
    assert_refused(
        &lab,
        &[REFUSED, REFUSED_WHEN_CLEAN, &["cd ..; git update-ref refs/heads/main $T"]].concat(),
    );
    lab.ok("git tf hooks status; git tf finish 1");
}

#[test]
fn staged_edits_survive_a_refusal() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok("echo staged >> README; git add README; echo unstaged >> README");
    assert_refused(&lab, &["git merge $T", "git checkout -B main $T", "git update-ref HEAD $T"]);
}

#[test]
fn a_landing_can_be_undone_redone_and_reverted() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok("git tf finish 1");
    lab.ok("git reset --hard HEAD^; git reset --hard ORIG_HEAD
        git reset --hard HEAD^; git commit --allow-empty -m Own; git merge --no-edit refs/tf/landed/drip-1
        git revert --no-edit -m 1 refs/tf/landed/drip-1; git tf hooks audit")
        .never_says("refuses");
    assert_eq!(lab.out("git for-each-ref --format='%(refname)' refs/tf"), "refs/tf/landed/drip-1");
}

#[test]
fn commits_stay_the_tickets_after_an_amend_or_an_abandon() {
    let lab = Lab::project().initialized().with_unlanded_work();
    let first = lab.tip(BRANCH);
    lab.in_worktree(1, "git reset -q --hard main; git commit -q --allow-empty -m Other");
    lab.assert_trunk_is_kept(&format!("git merge {first}"), "amended");
    lab.ok(&format!(
        "git reflog expire --expire=all {BRANCH}; git gc -q --prune=now; git cat-file -e {first}"
    ));
    lab.ok("git tf abandon 1");
    lab.run("git merge refs/tf/archive/drip-1/1")
        .says("unverified commit of drip-1")
        .says("git tf pickup drip-1");
}

#[test]
fn an_adopted_branch_is_guarded_and_is_its_owners_again_after_an_abandon() {
    let lab = Lab::with_ticket();
    lab.ok("git worktree add -q ../feature; cd ../feature; git commit -q --allow-empty -m Mine; git tf pickup 1 --here");
    lab.ok("cd ../feature; git commit -q --allow-empty -m Work; git reset -q --hard HEAD^");
    lab.run("git merge feature@{1}").says("2 unverified commits of drip-1");
    lab.ok("git tf abandon 1; git merge feature");
}

#[test]
fn what_a_remotes_trunk_has_can_be_pulled() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok(&format!(
        "git clone -q . $LAB/up; git -C $LAB/up merge -q origin/{BRANCH}; git remote add up $LAB/up"
    ));
    lab.ok("git pull --ff-only up main; git tf hooks audit");
}

#[test]
fn a_forged_note_or_a_stale_attestation_opens_nothing() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok("echo mine > rain.txt");
    lab.exits(2, "git tf finish 1");
    let merge = lab.out("git notes --ref tf list | cut -d' ' -f2");
    lab.ok("rm rain.txt; git commit -q --allow-empty -m Own");
    let forged = lab.out(&format!("git commit-tree -p main -p {BRANCH} -m Forged {BRANCH}^{{tree}}"));
    lab.ok(&format!("git notes --ref tf copy {merge} {forged}"));
    assert_refused(&lab, &[&format!("git merge {forged}"), &format!("git reset --hard {merge}")]);
}

#[test]
fn a_person_can_override_once_and_it_is_logged() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.assert_trunk_is_kept("GIT_TF_TICKET=drip-1 TICKET_FLOW_MERGE_OK=1 git merge $T", "an agent");
    assert_eq!(lab.git("TICKET_FLOW_MERGE_OK=1 git merge $T").code, 0);
    assert_eq!(lab.out("git tf log 1 | grep -c 'overrode the guard'"), "1");
    lab.ok("git tf hooks audit; git reset -q --hard HEAD~2");
    assert_refused(&lab, &["git merge $T"]);
}

/// The hook is called as git calls it while it packs refs, with what other git commands have done meanwhile.
#[test]
fn packing_refs_is_never_refused() {
    let lab = Lab::project().initialized().with_unlanded_work();
    let hook = ".git/hooks/reference-transaction prepared";
    let zero = "0".repeat(40);
    for requester in ["", "GIT_TF_TICKET=drip-2"] {
        // The branch has moved on since git read it.
        let copy = format!(
            "old=$(git rev-parse $T^); echo $old refs/heads/$T > .git/packed-refs.new
            echo {zero} $old refs/heads/$T | {requester} {hook}; rm .git/packed-refs.new"
        );
        // Another git is deleting some other branch.
        let prune = format!(
            "git pack-refs --all --no-prune; touch .git/packed-refs.lock
            echo $(git rev-parse $T) {zero} refs/heads/$T | {requester} {hook}; rm .git/packed-refs.lock"
        );
        lab.ok(&format!("T={BRANCH}; {copy}; {prune}"));
    }
    assert_refused(&lab, &["git update-ref -d refs/heads/$T $(git rev-parse $T)"]);
    lab.ok(&format!("echo $(git rev-parse {BRANCH}) refs/heads/main > .git/packed-refs.new"));
    assert_refused(&lab, &["git reset --soft $T"]);
}

#[test]
fn a_change_of_trunk_is_followed_at_once() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok("git switch -qc develop; git config ticket-flow.trunk develop; touch -t 200001010000 .git/tf/hooks.state");
    lab.git("git merge $T").says("develop would get");
    // The ticket was picked up for main, and still lands there.
    lab.git("git branch -f main $T").says("main would get");
}
