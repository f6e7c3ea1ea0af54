//! Moving trunk around the user's own work.

use crate::lab::{CLAIM, HALF_ADDED_WORKTREE, Lab, finish, wait_until};

#[test]
fn the_users_staged_unstaged_and_untracked_edits_survive() {
    let lab = Lab::with_ticket();
    lab.ok("echo staged >> README; git add README; echo unstaged >> README; touch notes; git config merge.autoStash true; git config branch.main.mergeOptions --squash");
    let edits = "git status --porcelain; git diff; git diff --cached; git stash list";
    let before = lab.out(edits);
    lab.ok("git tf flow 1");
    assert_eq!((lab.out(edits), lab.landings(1), lab.read("rain.txt")), (before, 1, "skip\n".into()));
}

#[test]
fn files_in_the_way_are_named_and_the_same_command_carries_on() {
    for setup in [
        "echo mine > rain.txt",
        "echo mine > rain.txt; echo rain.txt >> .git/info/exclude",
        "echo mine > rain.txt; git add rain.txt",
    ] {
        let lab = Lab::with_ticket();
        lab.agent(&format!("echo skip > rain.txt; git add -f rain.txt; {CLAIM}"));
        lab.ok(setup);
        lab.exits(2, "git tf flow 1").says("    rain.txt");
        assert_eq!(
            (lab.read("rain.txt"), lab.landings(1), lab.state(1)),
            ("mine\n".into(), 0, "in-progress".into())
        );
        lab.ok("git reset -q; rm rain.txt; git tf flow 1");
        assert_eq!((lab.landings(1), lab.calls()), (1, 1));
    }
}

/// Has the user run `command` in their checkout once, just before git tf first runs git with `word`.
/// Start it as `git-tf`: git would put its own folder first on PATH.
fn interfere(lab: &Lab, word: &str, command: &str) {
    lab.ok("mv ../bin/git ../git");
    lab.script(
        "../bin/git",
        &format!(
            r#"case " $* " in *" {word} "*) mkdir "$LAB/interfered" 2>/dev/null && (cd "$REPO"; {command}) ;; esac
            exec "$LAB/git" "$@""#
        ),
    );
}

#[test]
fn a_switch_just_before_the_landing_moves_trunk_alone() {
    for switch in
        ["git switch -q side", "git switch -qc new", "git switch -q --detach", "git switch -q other"]
    {
        let lab = Lab::with_ticket();
        lab.ok("git branch side; git switch -qc other; touch other; git add .; git commit -qm Other; git switch -q main
                git tf flow 1 --hold; echo mine >> README");
        interfere(&lab, "tf-fast-forward", &format!("{switch}; git rev-parse HEAD > ../head"));
        lab.ok("git-tf finish 1");
        assert_eq!((lab.tip("HEAD"), lab.landings(1)), (lab.out("cat ../head"), 1), "{switch}");
        assert_eq!(lab.out("git status --porcelain"), " M README", "{switch}");
    }
}

#[test]
fn a_switch_between_the_files_and_the_ref_moves_trunk_alone() {
    let lab = Lab::with_ticket();
    lab.ok("git branch side; git tf flow 1 --hold");
    lab.script(
        ".git/hooks/post-index-change",
        r#"if test -f "$REPO/rain.txt" && mkdir "$LAB/switched" 2>/dev/null; then git switch -q side; fi"#,
    );
    let before = lab.tip("side");
    lab.ok("git tf finish 1");
    assert_eq!((lab.tip("side"), lab.landings(1)), (before, 1));
    assert_eq!(lab.out("git status --porcelain --branch"), "## side");
}

#[test]
fn a_switch_to_trunk_during_the_landing_gets_its_files() {
    let lab = Lab::with_ticket();
    lab.ok("git switch -qc side; git tf flow 1 --hold");
    interfere(&lab, "git tf: land drip-1", "git switch -q main");
    lab.ok("git-tf finish 1");
    assert_eq!((lab.out("git status --porcelain --branch"), lab.has("rain.txt")), ("## main".into(), true));
}

#[test]
fn a_commit_just_before_the_landing_is_kept() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1 --hold");
    interfere(&lab, "tf-fast-forward", "echo mine >> README; git commit -qam Mine");
    lab.ok("git-tf finish 1");
    assert_eq!(lab.out("git status --porcelain; git log -1 --format=%s main^"), "Mine");
    assert!(lab.has("rain.txt"));
}

#[test]
fn a_landing_looks_like_a_merge_to_hooks_and_the_reflog() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; echo more >> README; {CLAIM}"));
    lab.script(".git/hooks/post-merge", r#"git diff --name-only ORIG_HEAD HEAD > "$LAB/merged"; exit 1"#);
    lab.ok("touch -t 200101010000 README; git tf flow 1");
    assert_eq!(lab.read("../merged"), "README\nrain.txt\n");
    assert_eq!(lab.out("git reflog -1 --format=%gs HEAD"), "git tf: land drip-1");
}

#[test]
fn a_hook_that_refuses_the_landing_leaves_the_checkout_as_it_was() {
    let lab = Lab::with_ticket();
    lab.script(
        ".git/hooks.chained/reference-transaction",
        "if test $1 = prepared && grep -q refs/heads/main; then echo 'main is frozen' >&2; exit 1; fi",
    );
    lab.exits(4, "git tf flow 1").says("main is frozen");
    assert_eq!((lab.out("git status --porcelain"), lab.landings(1)), (String::new(), 0));
}

#[test]
fn edits_and_ignored_files_of_any_shape_are_in_the_way() {
    for (mine, file) in [
        ("echo mine >> README", "README"),
        ("git update-index --assume-unchanged README; echo mine >> README", "README"),
        ("echo mine > gauge; echo gauge >> .git/info/exclude", "gauge"),
        ("mkdir rain.txt; echo mine > rain.txt/a.log", "rain.txt/a.log"),
    ] {
        let lab = Lab::with_ticket();
        lab.agent(&format!(
            "mkdir gauge; touch rain.txt gauge/a; echo more >> README; git add -f .; {CLAIM}"
        ));
        lab.ok(mine);
        lab.exits(2, "git tf flow 1").says(&format!("    {file}\n"));
        assert!(lab.read(file).contains("mine"));
    }
}

#[test]
fn trunk_may_be_checked_out_elsewhere_or_nowhere() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("echo $CALL > rain.txt; {CLAIM}"));
    lab.ok("git switch -qc feature; git tf flow 1");
    assert!(lab.landings(1) == 1 && !lab.has("rain.txt"));
    lab.ok("git worktree add -q ../other main; git tf new Next --check true; git tf flow 2");
    assert_eq!(
        (lab.read("../other/rain.txt"), lab.out("git -C ../other status --porcelain")),
        ("2\n".into(), String::new())
    );
}

#[test]
fn in_the_bare_layout_trunks_worktree_stays() {
    let lab = Lab::project().initialized();
    lab.ok("git clone -q --bare . ../garden.git; cd ../garden.git; git worktree add -q ../main main; cd ../main; echo KEY > .env
            git tf init --agent agent; git tf new T --check 'test -f .env'; git tf flow 1; test -f rain.txt -a -d ../garden.worktrees
            cd ../garden.git; git worktree remove --force ../main; git tf new U --check true
            cd \"$(git tf pickup 2)\"; git rm -q rain.txt; git commit -qm Dry; git tf finish");
    assert_eq!(lab.out("git -C ../garden.git rev-list --merges --count main"), "2");
}

#[test]
fn a_trunk_that_is_being_rebased_is_not_moved() {
    let lab = Lab::with_ticket();
    lab.ok("git commit -q --allow-empty -m Two; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD^");
    lab.exits(2, "git tf flow 1").says("in the middle of a rebase");
    lab.ok("git rebase --abort; git tf flow 1");
    assert_eq!(lab.landings(1), 1);
}

/// A recipe during which, the first `times` runs, a person commits on trunk.
fn moving_trunk(times: u32) -> Lab {
    let lab = Lab::with_ticket();
    lab.script(
        "../bin/recipe",
        &format!(
            r#"git rev-parse 'HEAD^{{tree}}' >> "$LAB/trees"; n=$(($(wc -l < "$LAB/trees")))
            test $n -gt {times} || {{ unset GIT_TF_TICKET; cd "$LAB/drip"; echo $n > README; git commit -qam "Person $n"; }}"#
        ),
    );
    lab.ok("git config ticket-flow.verify recipe");
    lab
}

#[test]
fn when_trunk_moves_the_tree_that_lands_is_verified_again() {
    let lab = moving_trunk(2);
    lab.ok("git tf flow 1");
    assert_eq!(lab.read("../trees").lines().collect::<Vec<_>>()[2..], [lab.tip("main^{tree}")]);
    assert_eq!((lab.read("README"), lab.calls()), ("2\n".into(), 1));
}

#[test]
fn a_trunk_that_never_rests_is_a_limit() {
    let lab = moving_trunk(99);
    lab.exits(1, "git tf flow 1").says("moved during each of 6");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn commits_dropped_from_trunk_do_not_come_back() {
    let lab = Lab::with_ticket();
    lab.ok("touch oops; git add .; git commit -qm Oops; git tf pickup 1; git tf implement 1; git reset -q --hard HEAD^; git tf edit 1 --check 'test ! -f oops'");
    lab.ok("git tf verify 1; git tf diff 1").never_says("a/oops");
    lab.ok("git tf finish 1").says("Rebased");
    lab.ok("git log --format=%s main").never_says("Oops");
    assert!(lab.has("rain.txt") && !lab.has("oops"));
}

#[test]
fn nor_do_they_if_the_branch_merged_them_after_pickup() {
    let lab = Lab::with_ticket();
    lab.ok("git tf pickup 1; git tf implement 1; touch oops; git add .; git commit -qm Oops");
    lab.in_worktree(1, "git merge -q --no-edit main");
    lab.ok("git reset -q --hard HEAD^; git tf finish 1");
    assert!(lab.has("rain.txt") && !lab.has("oops"));
}

#[test]
fn a_branch_that_holds_another_tickets_commits_waits_for_it() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1 --hold; git tf new Next --check true; cd \"$(git tf pickup 2)\"; git merge -q tf/drip-1-skip-rain; touch more; git add .; git commit -qm More");
    lab.exits(3, "git tf finish 2").says("holds unlanded commits of drip-1");
    lab.ok("git tf finish 1; git tf finish 2");
    assert!(lab.has("more"));
}

#[test]
fn the_merge_is_signed_if_commits_are() {
    let lab = Lab::with_ticket();
    lab.script("../bin/signer", r"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'");
    lab.ok("git config gpg.program signer; git config commit.gpgSign yes; git tf flow 1; git cat-file commit main").says("gpgsig");
}

#[test]
fn flows_side_by_side_all_land() {
    let lab = Lab::project().initialized();
    lab.agent(&format!("touch $GIT_TF_TICKET; {CLAIM}"));
    lab.ok("for n in 1 2 3 4 5 6 7 8; do git tf new T --check \"test -f drip-$n\"; done");
    let flows: Vec<_> = (1..=8).map(|number| lab.spawn(&format!("git tf flow {number}"))).collect();
    for ran in flows.into_iter().map(finish) {
        assert_eq!(ran.code, 0, "{}", ran.stderr);
    }
    assert_eq!((1..=8).map(|number| lab.landings(number)).collect::<Vec<_>>(), [1; 8]);
    lab.assert_nothing_left_behind();
}

#[test]
fn a_worktree_that_someone_is_adding_does_not_stop_a_landing() {
    let lab = Lab::with_ticket();
    lab.ok("mv ../bin/git ../git");
    // Every other listing finds `commondir` made and not yet written.
    lab.script(
        "../bin/git",
        &format!(
            r#"case " $* " in *" worktree list "*)
                if test -d $REPO/.git/worktrees/half; then rm -r $REPO/.git/worktrees/half
                else {HALF_ADDED_WORKTREE}; : > $half/commondir; touch $LAB/tripped; fi
            esac; exec "$LAB/git" "$@""#
        ),
    );
    lab.ok("git-tf flow 1; test -f $LAB/tripped; mv ../git ../bin/git");
    assert_eq!(lab.landings(1), 1);
    lab.assert_nothing_left_behind();
}

#[test]
fn no_worktree_is_added_during_a_rebase() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok("git commit -q --allow-empty -m Base; git tf pickup 1; git tf implement 1; git tf new Next --check true");
    lab.ok("git commit -q --allow-empty --amend -m Reworded; touch ../said; mv ../bin/git ../git");
    lab.script(
        "../bin/git",
        r#"case " $* " in *" rebase "*) touch $LAB/waiting; until test -f $LAB/go; do sleep 0.05; done
        esac; exec "$LAB/git" "$@""#,
    );
    let landing = lab.spawn("git-tf finish 1");
    lab.wait_for_file("../waiting");
    let mut pickup = lab.spawn("git-tf pickup 2 >> $LAB/said 2>&1");
    let is_waiting = || lab.read("../said").contains("Waiting for");
    wait_until("the pickup", || is_waiting() || pickup.try_wait().unwrap().is_some());
    lab.write("../go", "");
    assert_eq!((finish(landing).code, finish(pickup).code, is_waiting()), (0, 0, true));
}

#[test]
fn that_rebase_keeps_what_a_merge_commit_added() {
    let lab = Lab::with_ticket();
    lab.ok("git tf pickup 1; git tf implement 1; touch theirs; git add .; git commit -qm Theirs");
    lab.in_worktree(1, "git merge -q --no-commit main; touch fix; git add .; git commit -qm Merge");
    lab.ok("git commit -q --amend -m Reworded; git tf finish 1");
    assert!(lab.has("rain.txt") && lab.has("fix") && lab.has("theirs"));
}

#[test]
fn the_tickets_own_work_is_no_dropped_base_though_trunk_once_had_it() {
    let lab = Lab::with_ticket();
    lab.ok("git tf pickup 1; git tf implement 1; TICKET_FLOW_MERGE_OK=1 git merge -q tf/drip-1-skip-rain; git reset -q --hard HEAD^");
    lab.in_worktree(1, "touch more; git add .; git commit -qm More; git tf finish");
    assert!(lab.has("rain.txt") && lab.has("more"));
}

#[test]
fn what_a_landing_left_half_written_is_not_in_its_way() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("echo skip > rain.txt; echo more >> README; {CLAIM}"));
    lab.ok("git tf flow 1 --hold; printf sk > rain.txt; echo more >> README; git tf finish 1");
    assert_eq!((lab.read("rain.txt"), lab.out("git status --porcelain")), ("skip\n".into(), String::new()));
}

#[test]
fn a_landing_waits_for_a_git_command_that_holds_the_index() {
    let lab = Lab::with_ticket();
    lab.exits(2, "git tf flow 1 --hold; touch .git/index.lock; git tf finish 1").says("index.lock");
    lab.ok("(sleep 2; rm .git/index.lock) & git tf finish 1; wait");
    assert_eq!(lab.landings(1), 1);
}
