//! What an agent does with git inside the sandbox, and how that comes out.

use rustix::process::Signal;

use super::{Level, PAUSE, project};
use crate::lab::{HALF_ADDED_WORKTREE, Lab, finish, signal_group};

at_each_level!(
    an_agent_commits_amends_and_rebases_through_the_users_hooks,
    an_agent_calls_git_tf,
    commits_survive_a_kill,
    a_persons_commit_after_a_kill_is_kept_too,
    what_a_person_staged_after_a_kill_is_archived,
    a_move_after_a_kill_loses_no_edit_and_runs_nothing_of_the_agents,
    an_unfinished_rebase_is_there_for_the_next_call,
    an_unfinished_cherry_pick_comes_out_of_a_reftable_too,
    side_branches_and_the_stash_are_archived,
    a_ruined_git_dir_costs_no_file,
    a_broken_ref_or_worktree_elsewhere_costs_no_commit,
    what_lands_is_signed_with_a_key_that_the_agent_never_sees,
    the_main_checkout_can_be_adopted,
    submodules_work,
    lfs_works,
    kills_at_any_moment_lose_no_commit,
);

const COMMIT: &str = "echo one > one; git add one; git commit -qm 'First step'";

fn an_agent_commits_amends_and_rebases_through_the_users_hooks(level: Level) {
    for flags in ["", "--object-format=sha256"] {
        let lab = Lab::project_in("drip", flags).initialized().fenced(level);
        lab.fenced_agent(&format!(
            "set -e; {COMMIT}; git commit -q --amend -m 'Better step'; git rebase -q main; test -f newer"
        ));
        lab.script(".git/hooks/commit-msg", r#"echo "Seen-by: hook" >> "$1""#);
        lab.write("../home/work.config", "[user]\nname = At Work\n");
        lab.ok("git config --global includeIf.gitdir:$REPO/.path work.config
            git tf new 'Skip rain' --check 'test -f rain.txt'; git tf pickup 1; touch newer; git add newer; git commit -qm Newer
            git tf flow 1").never_says("Handing back");
        lab.assert_done();
        assert_eq!(
            lab.out("git log --format='%an: %s' main^1..main^2"),
            "At Work: Skip rain\nAt Work: Better step Seen-by: hook"
        );
        lab.assert_nothing_left_behind();
        lab.ok("git fsck --strict; git gc -q");
    }
}

fn an_agent_calls_git_tf(level: Level) {
    let work = format!(
        r#"exec 3> $LAB/open/said; say() {{ "$@" >&3 2>&3; echo "exit $?" >&3; }}
        say git tf verify; {PAUSE}; say git tf verify; git merge -q --no-edit main; echo skip > rain.txt
        echo '{{"status": "complete"}}' > $TMPDIR/verdict; mkdir deep; cd deep
        say git tf verify --verdict $TMPDIR/verdict; say env -i PATH=$PATH git tf note -- -rain; cd ..
        say git tf remember FACT 'Rain is wet'; say git tf new 'Follow up'; say git tf accept 1
        say git tf diff -- --output=$LAB/escaped; say git tf export"#
    );
    let lab = project(level, &work);
    let flow = lab.spawn("git tf flow 1");
    lab.wait_for_file("../open/waiting");
    lab.ok("touch newer; git add newer; git commit -qm Newer; touch $LAB/open/go");
    assert_eq!(finish(flow).code, 0);
    let said = lab.read("../open/said");
    let codes: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("exit ")).collect();
    assert_eq!(codes, ["1", "1", "0", "0", "0", "0", "3", "3", "3"], "{said}");
    assert!(said.contains("drip-1 would land as done") && said.contains("only a person may"), "{said}");
    lab.assert_done();
    lab.ok("git tf show 1; git tf remember; git tf show 2")
        .says("-rain")
        .says("Rain is wet")
        .says("Follow up");
    assert_eq!((lab.tip("main^2^"), lab.has("../escaped")), (lab.tip("main^1"), false));
}

fn killed_after_a_commit(level: Level) -> Lab {
    let lab = project(level, &format!("if test $CALL = 1; then {COMMIT}; echo two > two; {PAUSE}; fi"));
    let flow = lab.spawn("exec git tf flow 1");
    lab.wait_for_file("../open/waiting");
    signal_group(&flow, Signal::KILL);
    finish(flow);
    lab
}

fn commits_survive_a_kill(level: Level) {
    let lab = killed_after_a_commit(level);
    lab.ok(
        "git gc -q --prune=now; git tf status; git tf flow 1; git log --format=%s main; git show main:two",
    )
    .says("First step");
    lab.assert_done();
    lab.assert_nothing_left_behind();

    let lab = killed_after_a_commit(level);
    lab.ok("git tf abandon 1; git log --format=%s refs/tf/archive/drip-1/1").says("First step");
    lab.assert_nothing_left_behind();
}

fn a_persons_commit_after_a_kill_is_kept_too(level: Level) {
    let lab = killed_after_a_commit(level);
    lab.in_worktree(1, "git add -A; git commit -qm 'By hand'");
    lab.ok("git tf flow 1; git log --all --format=%s; git show main:one main:two")
        .says("First step")
        .says("By hand");
    lab.assert_done();
}

fn what_a_person_staged_after_a_kill_is_archived(level: Level) {
    let lab = killed_after_a_commit(level);
    // Under Landlock the person's git works in the sandbox's git dir, whose index comes out.
    let kept = if level == Level::Landlock { ":README" } else { "refs/tf/archive/drip-1/1:README" };
    lab.in_worktree(1, "echo staged > README; git add README; echo edited > README; git tf verify 1 || true");
    assert_eq!(lab.in_worktree(1, &format!("git show {kept}; cat README")).stdout, "staged\nedited\n");
}

fn a_move_after_a_kill_loses_no_edit_and_runs_nothing_of_the_agents(level: Level) {
    let nested = "git init -q sub; git -C sub commit -q --allow-empty -m Sub; git add sub; git commit -qm Sub
        git -C sub config core.fsmonitor \"touch $LAB/escaped; false\"";
    let lab = project(
        level,
        &format!(
            "if test $CALL = 1; then {nested}; echo two > two; {PAUSE}; else git rm -qf --cached sub; rm -rf sub; fi"
        ),
    );
    let flow = lab.spawn("exec git tf flow 1");
    lab.wait_for_file("../open/waiting");
    signal_group(&flow, Signal::KILL);
    finish(flow);
    lab.ok("cd $LAB; mkdir new; mv drip drip.worktrees new; mkdir drip; cd new/drip
        git tf verify 1 || true; git tf flow 1; git show main:two");
    assert!(!lab.has("../escaped"));
}

fn an_unfinished_cherry_pick_comes_out_of_a_reftable_too(level: Level) {
    // A git before 2.45 has no reftable, and ignores the variable.
    let lab = Lab::folder("drip");
    lab.ok("GIT_DEFAULT_REF_FORMAT=reftable git init -q; echo true > test.sh; echo a > README; git add -A; git commit -qm One");
    let lab = lab.initialized().fenced(level);
    lab.fenced_agent(
        "if test $CALL = 1; then echo mine > README; git commit -qam Mine; git cherry-pick main
        else git cherry-pick --abort || exit 1; git reset -q --hard main; fi",
    );
    lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf pickup 1; echo theirs > README; git commit -qam Theirs");
    lab.exits(3, "git tf implement 1").says("conflicts are unresolved");
    lab.in_worktree(1, "git rev-parse --verify CHERRY_PICK_HEAD");
    lab.ok("git tf flow 1");
    lab.assert_done();
}

fn an_unfinished_rebase_is_there_for_the_next_call(level: Level) {
    let work = "if test $CALL = 1; then echo mine > README; git commit -qam Mine; git rebase main
        else echo both > README; git add README; git rebase --continue; fi";
    let lab = project(level, work);
    lab.ok("git tf pickup 1; echo theirs > README; git commit -qam Theirs");
    lab.exits(3, "git tf implement 1").says("in the middle of a rebase");
    lab.in_worktree(1, "git status").says("rebase in progress").says("both modified");
    lab.ok("git tf flow 1");
    lab.assert_done();
    assert_eq!(lab.read("README"), "both\n");
}

fn side_branches_and_the_stash_are_archived(level: Level) {
    let lab = project(
        level,
        &format!(
            "git switch -qc idea; {COMMIT}; git switch -q -; echo half > README; git stash -q
            echo later > README; git stash -q"
        ),
    );
    lab.ok("git tf flow 1").says("are not on the branch at refs/tf/archive/drip-1/2");
    lab.assert_done();
    assert_eq!(
        lab.out("a=refs/tf/archive/drip-1; git show $a/1:one $a/2:README $a/3:README"),
        "one\nlater\nhalf"
    );
    assert_eq!(lab.out("git branch --list idea; git stash list"), "");
}

fn a_ruined_git_dir_costs_no_file(level: Level) {
    let ruins = [
        "rm -rf \"$(git rev-parse --git-dir)\"/*",
        "rm -rf \"$(git rev-parse --git-dir)\"/objects/??",
        "echo junk > \"$(git rev-parse --git-dir)\"/index",
        "ln -sf $LAB/home/.gitconfig \"$(git rev-parse --git-dir)\"/index",
        "rm -rf .git; git init -q",
    ];
    for ruin in ruins {
        let lab = project(level, &format!("{COMMIT}; {ruin}"));
        lab.ok("git tf flow 1; git show main:one; git fsck --no-dangling; grep -q Test ~/.gitconfig");
        lab.assert_done();
        lab.assert_nothing_left_behind();
    }
}

/// A branch that another run is deleting looks like the empty file.
fn a_broken_ref_or_worktree_elsewhere_costs_no_commit(level: Level) {
    for breakage in [HALF_ADDED_WORKTREE, "touch .git/refs/heads/going"] {
        let lab = project(
            level,
            &format!("git switch -qc idea; git commit -qm Idea --allow-empty; git switch -q -; {COMMIT}"),
        );
        lab.ok(&format!("{breakage}; git tf flow 1")).never_says("damaged");
        lab.assert_done();
        assert_eq!(lab.out("git log --format=%s main^1..main^2"), "Skip rain\nFirst step");
        assert_eq!(lab.out("git log -1 --format=%s refs/tf/archive/drip-1/1"), "Idea");
    }
}

fn what_lands_is_signed_with_a_key_that_the_agent_never_sees(level: Level) {
    let lab = project(level, &format!("cat $LAB/keys/own > $LAB/open/seen; {COMMIT}"));
    lab.ok(r#"mkdir $LAB/keys; ssh-keygen -q -t ed25519 -N '' -f $LAB/keys/own
        echo "test@example.invalid $(cat $LAB/keys/own.pub)" > $LAB/keys/signers
        git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile $LAB/keys/signers
        git config --global user.signingKey $LAB/keys/own.pub; git config --global commit.gpgSign true
        git tf flow 1"#);
    lab.assert_done();
    assert_eq!(
        lab.out("git log --format='%G? %s' main^1..main^2; git log -1 --format=%G?"),
        "G Skip rain\nG First step\nG"
    );
    assert_eq!(lab.read("../open/seen"), "");
}

fn the_main_checkout_can_be_adopted(level: Level) {
    let lab = project(level, &format!("set -e; {COMMIT}; git tf note Hello; git log --oneline main"));
    lab.ok("git switch -qc mine; echo staged >> README; git add README; echo draft > draft; git tf pickup 1 --here");
    lab.fenced_agent("set -e; echo one > one; git add one; git commit -qm 'First step' one; git tf note Hello; git log main");
    lab.ok("git tf flow 1; git tf show 1; git log --format=%s main").says("Hello").says("First step");
    lab.assert_done();
    assert_eq!(lab.out("git status --short --branch"), "## mine\nM  README\n?? draft");
}

fn submodules_work(level: Level) {
    let lab = project(level, "set -e; git -C lib fetch -q; git -C lib checkout -q origin/main; git commit -qam Bump
        git -C lib commit -q --allow-empty -m Trial; git -C lib checkout -q origin/main; git -C lib reflog expire --expire=all --all");
    lab.ok("git init -q $LAB/lib; git -C $LAB/lib commit -q --allow-empty -m One; git config --global protocol.file.allow always
        git submodule -q add $LAB/lib lib; git commit -qm Lib; git tf pickup 1
        git -C $LAB/lib commit -q --allow-empty -m Two; git -C lib pull -q; git submodule -q update
        git tf flow 1").never_says("Handing back");
    lab.assert_done();
    assert_eq!(lab.tip("main:lib"), lab.out("git -C $LAB/lib rev-parse HEAD"));
}

fn lfs_works(level: Level) {
    let lab = project(
        level,
        "set -e; rm old.bin; git checkout old.bin; cp old.bin copy.txt; echo new > new.bin; git add -A; git commit -qm Large",
    );
    let folder = std::env::var("TEST_HOOK_MANAGERS").expect("TEST_HOOK_MANAGERS is set");
    lab.install("git-lfs", format!("{folder}/bin/git-lfs").as_ref());
    lab.ok("git lfs install --skip-repo; git lfs track '*.bin'; echo old > old.bin; git add -A; git commit -qm Old
        git config ticket-flow.verify 'grep -x old old.bin'; git tf flow 1; git show main:new.bin").says("oid sha256:");
    lab.assert_done();
    assert_eq!(lab.read("new.bin") + &lab.read("copy.txt"), "new\nold\n");
}

fn kills_at_any_moment_lose_no_commit(level: Level) {
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..6 {
        let work =
            "git commit -q --allow-empty -m \"Call $CALL\" && echo \"Call $CALL\" >> $LAB/open/committed";
        let lab = project(level, work);
        let flow = lab.spawn("exec git tf flow 1");
        lab.wait_for_file("../open/committed");
        std::thread::sleep(std::time::Duration::from_millis(random.u64(0..120)));
        signal_group(&flow, Signal::KILL);
        finish(flow);
        let history = lab.out("git tf flow 1; git log --format=%s main");
        for commit in lab.read("../open/committed").lines() {
            assert!(history.contains(commit), "{commit} is not in:\n{history}");
        }
        lab.assert_done();
        lab.assert_nothing_left_behind();
    }
}
