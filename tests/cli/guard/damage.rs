//! With its files damaged or its environment broken, the guard keeps tickets off trunk, and lets all else pass.

use super::BRANCH;
use crate::lab::Lab;

/// A person's work that has nothing to do with drip-1. `$LAB/up` is a clone that is one commit ahead.
const OWN_WORK: &str = "git pull -q --ff-only $LAB/up main
    git commit -q --allow-empty -m Own; git reset -q --hard HEAD~2; git reset -q --hard ORIG_HEAD
    git branch spare; git branch -q -D spare; git pack-refs --all";

fn lab() -> Lab {
    let lab = Lab::project().initialized();
    // The ticket's branch holds this commit too, and it is no less the user's.
    lab.ok("git commit -q --allow-empty -m Before");
    lab.ok("git clone -q . $LAB/up; git -C $LAB/up commit -q --allow-empty -m Up");
    lab.with_unlanded_work()
}

#[test]
fn a_lost_or_damaged_file_neither_opens_trunk_nor_stops_other_work() {
    let fold_log =
        "git tf list; dd if=.git/tf/tf.sqlite of=../first bs=4096 count=1; rm -f .git/tf/tf.sqlite-*";
    let damaged_pages =
        format!("{fold_log}; {{ cat ../first; head -c 400000 /dev/zero; }} > .git/tf/tf.sqlite");
    for damage in [
        "rm .git/tf/hooks.state",
        ": > .git/tf/hooks.state",
        "echo \"program='/usr\" > .git/tf/hooks.state",
        "rm .git/tf/tf.sqlite*",
        "rm .git/tf/tf.sqlite*; : > .git/tf/tf.sqlite",
        "rm .git/tf/tf.sqlite*; seq 999 > .git/tf/tf.sqlite",
        &damaged_pages,
        "rm -r .git/tf",
        "rm .git/tf/trunk.log; mkdir .git/tf/trunk.log .git/tf/deleted.json",
        "git config --remove-section ticket-flow",
        "git config --remove-section ticket-flow; rm .git/tf/hooks.state",
    ] {
        let lab = lab();
        lab.ok(damage);
        for command in ["git reset --soft $T", "git merge $T", "git update-ref -d refs/heads/$T"] {
            lab.assert_trunk_is_kept(command, damage);
        }
        let ran = lab.run(OWN_WORK);
        assert_eq!(ran.code, 0, "{damage}: {}", ran.stderr);
        lab.ok("git tf hooks uninstall");
    }
}

#[test]
fn a_refusal_for_want_of_the_store_says_so_and_can_be_overridden() {
    let lab = lab();
    lab.ok("rm .git/tf/tf.sqlite*; seq 999 > .git/tf/tf.sqlite");
    lab.git("git merge $T").says("cannot judge it").says("tf.sqlite");
    lab.assert_trunk_is_kept("GIT_TF_TICKET=drip-1 git commit --allow-empty -m Sneak", "an agent");
    lab.git("TICKET_FLOW_MERGE_OK=1 git merge $T").says("overridden");
    assert_eq!(lab.tip("main"), lab.tip(BRANCH));
}

#[test]
fn a_broken_environment_neither_opens_trunk_nor_stops_other_work() {
    let many = "for n in 1 2 3 4 5 6 7 8 9; do echo create refs/heads/b$n HEAD; done; echo update refs/heads/main $T";
    for environment in
        ["export TMPDIR=/nowhere", "unset HOME", "export HOME=/nowhere", "export PATH=$LAB/bin"]
    {
        let lab = lab();
        lab.ok("git config user.name Test; git config user.email test@example.invalid");
        for command in ["git merge $T", &format!("({many}) | git update-ref --stdin")] {
            lab.assert_trunk_is_kept(&format!("{environment}; {command}"), environment).says("git tf finish");
        }
        let ran = lab.run(&format!("{environment}; {OWN_WORK}"));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{environment}");
    }
}

#[test]
fn a_tip_that_the_guard_cannot_read_is_refused() {
    let lab = lab();
    // Only the user's command knows where these objects are.
    let elsewhere = "mkdir -p ../objects
        export GIT_OBJECT_DIRECTORY=$LAB/objects GIT_ALTERNATE_OBJECT_DIRECTORIES=$REPO/.git/objects
        tip=$(git commit-tree -p $T -m More $T^{tree}); side=$(git commit-tree -p main -m Side main^{tree})";
    for command in ["git reset --soft $tip", "git merge $tip $side"] {
        lab.assert_trunk_is_kept(&format!("{elsewhere}; {command}"), command).says("cannot judge it");
    }
}

#[test]
fn when_the_program_is_missing_or_crashes_git_alone_keeps_trunk() {
    for program in ["", "kill -9 $$", "exit 101"] {
        let lab = lab();
        lab.ok("rm $LAB/bin/git-tf; echo program=$LAB/broken >> .git/tf/hooks.state");
        if !program.is_empty() {
            lab.script("../broken", program);
        }
        let before = lab.everything();
        for command in ["git reset --soft $T", "git merge $T"] {
            lab.git(command).says("unverified commits");
            assert_eq!(lab.everything(), before, "{program}: {command}");
        }
        lab.ok(OWN_WORK).says("warning: git-tf");
    }
}
