//! Living beside plain hooks and `core.hooksPath`.

use crate::lab::Lab;

/// So that no test depends on the clock having ticked since the state was written.
const AGE_STATE: &str = "touch -t 200001010000 .git/tf/hooks.state";

/// Every name, kind, mode, link target and byte under `.git/hooks*` and `.git/tf-hooks*`.
fn hook_files(lab: &Lab) -> String {
    lab.out("cd .git; ls -d *hooks*; find hooks/ -type f | sort | xargs cksum; find hooks/ | sort | xargs ls -ld | awk '{print $1, $9, $11}'")
}

#[test]
fn a_plain_hook_keeps_its_name_neighbours_input_and_exit_code_and_comes_back_unchanged() {
    let lab = Lab::project().with_origin("private");
    lab.script(".git/hooks/pre-push", r#". "$(dirname "$0")/lib.sh"; . "$(dirname "$0")/../../water.sh"; note "$(basename "$0") $1 $(cat)"; test ! -e $LAB/deny"#);
    lab.write(".git/hooks/lib.sh", "note() { echo \"$1\" >> $LAB/noted; }\n");
    lab.script("../linked", "echo $1 $(wc -l) >> $LAB/phases; ! test -e $LAB/deny");
    lab.ok("ln -s ../../../linked .git/hooks/reference-transaction");
    let before = hook_files(&lab);
    let lab = lab.initialized();
    lab.ok("git tf hooks status; git tf hooks install; git push -q origin main");
    assert!(
        lab.read("../noted").starts_with(&format!("pre-push origin refs/heads/main {}", lab.tip("main")))
    );
    lab.ok("seq 20 | sed 's,.*,create refs/tags/t& HEAD,' | git update-ref --stdin");
    assert!(lab.read("../phases").ends_with("prepared 20\ncommitted 20\n"));
    lab.write("../deny", "");
    lab.exits(128, "git branch denied");
    lab.exits(1, "git push -q origin main:denied");
    assert_eq!(
        lab.out("git for-each-ref refs/heads/denied; git -C $LAB/up for-each-ref refs/heads/denied"),
        ""
    );
    lab.ok("rm $LAB/deny; git tf hooks uninstall");
    assert_eq!(hook_files(&lab), before);
    lab.exits(1, "git tf hooks status").says("git tf hooks install");
}

#[test]
fn status_proves_that_the_hooks_fire_and_a_run_repairs_them() {
    let lab = Lab::project().initialized().with_unlanded_work();
    for breakage in [
        "chmod -x $hooks/reference-transaction",
        "echo 'exit 0' > $hooks/pre-push",
        "rm -r $hooks",
        "git config core.hooksPath elsewhere; git config --unset include.path",
    ] {
        lab.ok(&format!("hooks=$(git rev-parse --git-path hooks); rm -r .git/tf/backstop; {breakage}"));
        lab.exits(1, "git tf hooks status").says("does not fire");
        lab.ok("git tf implement 1");
        assert_eq!(lab.json("git tf hooks status --json")[0]["fires"], true, "{breakage}");
    }
}

#[test]
fn lines_added_to_a_shim_run_and_survive_its_removal() {
    for folder in [".git/hooks", "$(git rev-parse --git-path hooks)"] {
        let lab = Lab::project().initialized().with_origin("private");
        lab.ok(&format!(
            "echo 'touch $LAB/added' >> {folder}/pre-push; {AGE_STATE}; git push -q origin main"
        ));
        assert!(lab.has("../added"));
        lab.ok("git tf hooks uninstall");
        assert_eq!(lab.read(".git/hooks/pre-push"), "#!/bin/sh\ntouch $LAB/added\n");
    }
}

#[test]
fn a_displaced_shim_is_back_after_the_next_ref_update_and_the_newcomer_runs() {
    let lab = Lab::project().initialized().with_origin("public").with_leak();
    for name in ["first", "second"] {
        lab.script("../newcomer", &format!("echo {name} >> $LAB/ran"));
        lab.ok("hook=$(git rev-parse --git-path hooks)/pre-push; test ! -e $hook.old; mv $hook $hook.old; cp ../newcomer $hook");
        lab.ok(&format!("{AGE_STATE}; git branch {name}"));
        lab.assert_leak_is_refused(name);
        lab.ok(&format!("git push -q origin {name}"));
    }
    assert_eq!(lab.read("../ran"), "first\nsecond\n");
    lab.ok(
        "git tf hooks uninstall; grep second .git/hooks/pre-push; grep first .git/hooks/pre-push.replaced-1",
    );
    assert!(!lab.has(".git/tf-hooks"));
}

#[test]
fn a_hook_that_is_written_after_init_runs_at_once() {
    for folder in [".git/hooks", "$(git rev-parse --git-path hooks)"] {
        let lab = Lab::project().initialized();
        lab.script("../deny", "echo denied; exit 1");
        lab.ok(&format!("cp ../deny {folder}/commit-msg; {AGE_STATE}"));
        lab.exits(1, "git commit --allow-empty -m Own").says("denied");
        lab.ok("git branch other; git tf hooks uninstall; cmp ../deny .git/hooks/commit-msg");
    }
}

#[test]
fn a_hooks_folder_that_is_set_after_init_runs_behind_the_guard() {
    for first_command in ["git push origin leak", "git reset --hard $T"] {
        let lab = Lab::project().initialized().with_origin("public").with_leak().with_unlanded_work();
        lab.script(".githooks/pre-push", "echo ran >> $LAB/ran");
        lab.ok(&format!("git config core.hooksPath .githooks; {AGE_STATE}"));
        lab.assert_trunk_is_kept(first_command, first_command);
        lab.ok("rm -f $LAB/ran");
        lab.assert_leak_is_refused(first_command);
        lab.ok("git push -q origin main");
        assert_eq!(lab.read("../ran"), "ran\n");
    }
}

#[test]
fn the_guard_moves_with_the_project() {
    for (hooks_path, transfer) in [("", "mv"), (".githooks", "mv"), (".githooks", "cp -a")] {
        let mut lab = Lab::project();
        let folder = if hooks_path.is_empty() { ".git/hooks" } else { hooks_path };
        lab.script(&format!("{folder}/pre-push"), "echo ran >> $LAB/ran");
        lab.ok(&format!("test -z '{hooks_path}' || git config core.hooksPath '{hooks_path}'"));
        lab = lab.initialized().with_origin("public").with_leak().with_unlanded_work();
        lab.ok(&format!("git worktree add -q --detach ../linked; cd ..; {transfer} drip moved"));
        lab.repo = lab.root.join("moved");
        lab.assert_leak_is_refused(transfer);
        lab.assert_trunk_is_kept("git merge $T", transfer);
        lab.ok("git push -q origin main");
        assert_eq!(lab.read("../ran"), "ran\n");
        if transfer == "mv" {
            lab.ok("git worktree repair");
            lab.assert_trunk_is_kept(
                "cd ../linked; git update-ref refs/heads/main $T",
                "in a linked worktree",
            );
        }
    }
}

#[test]
fn hooks_in_config_run_neither_for_status_nor_for_bookkeeping() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.script("../bin/note", "echo \"$* $(cat)\" >> $LAB/ran");
    lab.write("../ran", "");
    lab.ok("git config hook.mine.command note
        for event in pre-push reference-transaction post-checkout; do git config --add hook.mine.event $event; done");
    lab.ok("git tf hooks status; git tf status");
    assert_eq!(lab.read("../ran"), "");
    lab.in_worktree(1, "git commit -q --allow-empty -m More");
    lab.ok("git tf verify 1");
    assert_eq!(lab.tip("refs/tf/tips/drip-1"), lab.tip(super::BRANCH));
    let ran = lab.read("../ran");
    assert_eq!(ran.contains("refs/heads/tf/drip-1"), lab.has_backstop());
    assert!(!ran.contains("refs/tf/tips") && !ran.contains("ORIG_HEAD"), "{ran}");
}

#[test]
fn init_says_what_an_older_git_cannot_guard_in_this_project() {
    for (file, contents, warning) in [
        ("lefthook.yml", "rc: ~/.lefthookrc\n", "after `lefthook install`, pushes are not scanned"),
        ("lefthook.yml", "pre-push:\n", "in a linked worktree"),
        (".pre-commit-config.yaml", "repos: []\n", "if you adopt husky"),
        (".gitattributes", "*.bin filter=lfs\n", "git lfs install --force"),
    ] {
        let lab = Lab::project();
        lab.ok("git tf init --verify true").never_says("with a git before");
        lab.write(file, contents);
        let said = lab.ok("git add .; git commit -qm Add; git tf init").stderr;
        assert_eq!(said.contains(warning), !lab.has_backstop(), "{said}");
        assert_eq!(lab.out("git status --porcelain"), "");
        lab.ok("git tf hooks uninstall");
        assert!(!lab.has("lefthook-local.yml"));
    }
}

#[test]
fn a_global_hooks_folder_is_never_written_to_and_still_runs() {
    let lab = Lab::project_in("it's a [drip]", "").with_origin("private");
    lab.script("../home/hooks/pre-commit", "echo commit >> $LAB/ran");
    lab.script("../home/hooks/pre-push", "echo push >> $LAB/ran");
    lab.ok("git config --global core.hooksPath '~/hooks'; git tf init --verify 'sh test.sh' --prefix drip");
    let lab = lab.with_unlanded_work();
    lab.git("git merge $T").says("git tf refuses");
    lab.ok("git push -q origin main; git tf hooks status");
    assert_eq!(lab.read("../ran"), "commit\ncommit\npush\n");
    assert_eq!(lab.out("ls ~/hooks"), "pre-commit\npre-push");

    lab.ok("git tf hooks uninstall");
    let before = (lab.read(".git/config"), hook_files(&lab));
    lab.ok("git tf hooks install; git tf hooks uninstall");
    assert_eq!((lab.read(".git/config"), hook_files(&lab)), before);
    assert!(lab.out("git config core.hooksPath").ends_with("~/hooks"));
}

#[test]
fn a_hooks_folder_that_links_into_the_tree_is_not_written_to() {
    let lab = Lab::project();
    lab.script("hooks/pre-commit", "touch $LAB/ran");
    lab.ok("git add .; git commit -qm Hooks; rm -r .git/hooks; ln -s ../hooks .git/hooks");
    let lab = lab.initialized().with_unlanded_work();
    lab.git("git merge $T").says("git tf refuses");
    assert!(lab.has("../ran"));
    assert_eq!(lab.out("git status --porcelain"), "");
}

#[test]
fn without_the_binary_local_work_goes_on_and_pushes_do_not() {
    let lab = Lab::project().initialized().with_origin("private");
    lab.ok("PATH=/usr/bin:/bin git commit --allow-empty -m 'A short PATH'").never_says("warning");
    lab.ok("rm $LAB/bin/git-tf; echo program=/gone >> .git/tf/hooks.state");
    lab.ok("git commit --allow-empty -m Own").says("git-tf was not found");
    lab.exits(1, "git push origin main").says("git-tf was not found");
}

#[test]
fn a_phase_that_git_adds_later_is_ignored() {
    let lab = Lab::project().initialized().with_unlanded_work();
    let hook = "echo 0 $(git rev-parse $T) refs/heads/main | .git/hooks/reference-transaction";
    assert_eq!(lab.git(&format!("{hook} prepared")).code, 3);
    assert_eq!(lab.git(&format!("{hook} pondering")).code, 0);
}

#[test]
fn a_large_fetch_does_not_start_the_program_for_each_ref() {
    let lab = Lab::project().initialized();
    lab.script("../bin/counting", "echo >> $LAB/starts; exec git-tf \"$@\"");
    lab.ok(r#"git clone -q --bare . ../up; seq 200 | sed 's,.*,create refs/heads/b& HEAD,' | git -C ../up update-ref --stdin
        echo "program=$LAB/bin/counting" >> .git/tf/hooks.state; : > ../starts; git fetch -q ../up 'refs/heads/*:refs/remotes/up/*'"#);
    assert_eq!(lab.out("git for-each-ref refs/remotes").lines().count(), 201);
    assert!(lab.read("../starts").len() <= 2);
    // The count is of something.
    lab.ok(": > ../starts; git commit -q --allow-empty -m Own");
    assert_eq!(lab.read("../starts"), "\n");
}
