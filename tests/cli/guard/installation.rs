//! Living beside plain hooks and `core.hooksPath`.

use crate::lab::Lab;

/// Every name, kind, mode, link target and byte under `.git/hooks*` and `.git/tf-hooks*`.
fn hook_files(lab: &Lab) -> String {
    lab.out("cd .git; ls -d *hooks*; find hooks/ -type f | sort | xargs cksum; find hooks/ | sort | xargs ls -ld | awk '{print $1, $9, $11}'")
}

fn with_remote(lab: Lab) -> Lab {
    lab.ok("git init -q --bare $LAB/up; git remote add origin $LAB/up; git config ticket-flow.visibility private");
    lab
}

#[test]
fn a_plain_hook_keeps_its_name_neighbours_input_and_exit_code_and_comes_back_unchanged() {
    let lab = with_remote(Lab::project());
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
    lab.ok("touch $LAB/deny; ! git branch denied; ! git push -q origin main:denied; rm $LAB/deny");
    lab.ok("git tf hooks uninstall");
    assert_eq!(hook_files(&lab), before);
    lab.exits(1, "git tf hooks status").says("git tf hooks install");
}

#[test]
fn status_proves_that_the_hooks_fire_and_a_run_repairs_them() {
    let lab = Lab::project().initialized().with_unlanded_work();
    for breakage in [
        "chmod -x .git/hooks/reference-transaction",
        "echo 'exit 0' > .git/hooks/pre-push",
        "rm -r .git/hooks",
        "git config core.hooksPath elsewhere",
    ] {
        lab.ok(breakage);
        lab.exits(1, "git tf hooks status").says("does not fire");
        lab.ok("git tf implement 1");
        assert_eq!(lab.json("git tf hooks status --json")[0]["fires"], true, "{breakage}");
    }
}

#[test]
fn lines_added_to_a_shim_run_and_survive_its_removal() {
    let lab = with_remote(Lab::project().initialized());
    lab.ok("echo 'touch $LAB/added' >> .git/hooks/pre-push; git tf hooks install; git push -q origin main");
    assert!(lab.has("../added"));
    lab.ok("git tf hooks uninstall");
    assert_eq!(lab.read(".git/hooks/pre-push"), "#!/bin/sh\ntouch $LAB/added\n");
}

#[test]
fn a_displaced_gate_is_back_after_the_next_commit() {
    let lab = Lab::project().initialized();
    lab.script(".git/hooks/pre-push", "exit 0");
    lab.ok("touch -t 200001010000 .git/tf/hooks.state; git switch -qc other; git tf hooks status");
}

#[test]
fn a_global_hooks_folder_is_never_written_to_and_still_runs() {
    let lab = with_remote(Lab::project_in("it's a [drip]", ""));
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
    let lab = with_remote(Lab::project().initialized());
    lab.ok("PATH=/usr/bin:/bin git commit --allow-empty -m 'A short PATH'").never_says("warning");
    lab.ok("rm $LAB/bin/git-tf; echo program=/gone >> .git/tf/hooks.state");
    lab.ok("git commit --allow-empty -m Own").says("git-tf was not found");
    lab.exits(1, "git push origin main").says("git-tf was not found");
}

#[test]
fn a_phase_that_git_adds_later_is_ignored() {
    let lab = Lab::project().initialized().with_unlanded_work();
    assert_eq!(
        lab.git("echo 0 $(git rev-parse $T) refs/heads/main | .git/hooks/reference-transaction pondering")
            .code,
        0
    );
}

#[test]
fn a_large_fetch_does_not_start_the_program_for_each_ref() {
    let lab = Lab::project().initialized();
    lab.script("../bin/counting", "echo >> $LAB/starts; exec git-tf \"$@\"");
    lab.ok(r#"git clone -q --bare . ../up; seq 200 | sed 's,.*,create refs/heads/b& HEAD,' | git -C ../up update-ref --stdin
        echo "program=$LAB/bin/counting" >> .git/tf/hooks.state; : > ../starts; git fetch -q ../up 'refs/heads/*:refs/remotes/up/*'"#);
    assert_eq!(lab.out("git for-each-ref refs/remotes").lines().count(), 201);
    assert!(lab.read("../starts").len() <= 2);
}
