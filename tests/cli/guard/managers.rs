//! The real git-lfs, husky, lefthook and pre-commit, installed before git tf and after it.

use std::path::PathBuf;

use crate::lab::Lab;

const NOTE: &str = "sh -c \"echo ran >> $LAB/ran\"";

fn lab() -> Lab {
    let folder = PathBuf::from(std::env::var_os("TEST_HOOK_MANAGERS").expect("TEST_HOOK_MANAGERS is set"));
    let lab = Lab::project();
    for program in ["bin/git-lfs", "bin/lefthook", "bin/pre-commit", "node", "node_modules/.bin/husky"] {
        lab.install(program.rsplit('/').next().unwrap(), &folder.join(program));
    }
    lab.ok("git init -q --bare $LAB/up; git remote add origin $LAB/up; git config ticket-flow.visibility private");
    lab
}

/// `configure` writes files by which the manager notes each push, and `install` installs its hooks.
fn lives_beside(configure: impl Fn(&Lab), install: &str) {
    for order in
        [format!("{install}; $INIT"), format!("$INIT; {install}"), format!("{install}; $INIT; {install}")]
    {
        let lab = lab();
        configure(&lab);
        lab.ok("git add -A; git commit -qm Configure");
        lab.ok(&order.replace("$INIT", "git tf init --verify 'sh test.sh' --prefix drip"));
        let lab = lab.with_unlanded_work();
        lab.ok("git tf hooks status");
        lab.git("git merge $T").says("git tf refuses");
        lab.run(&format!("cd {}; git update-ref refs/heads/main HEAD", lab.worktree(1)))
            .says("git tf refuses");
        lab.exits(1, &format!("cd {}; GIT_TF_TICKET=drip-1 git push origin HEAD", lab.worktree(1)))
            .says("may not push");
        // pre-commit runs its own hooks even after a refusal.
        lab.ok("rm -f $LAB/ran; git tf finish 1; git push origin main");
        assert_eq!(lab.read("../ran"), "ran\n", "{order}");
        lab.ok("git tf hooks uninstall; echo more >> README; git commit -qam More; git push origin main");
        assert_eq!(lab.read("../ran"), "ran\nran\n", "{order}");
    }
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn husky() {
    lives_beside(|lab| lab.write(".husky/pre-push", NOTE), "husky");
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn lefthook() {
    let config = format!("pre-push:\n  commands:\n    note:\n      run: {NOTE}\n");
    lives_beside(|lab| lab.write("lefthook.yml", &config), "lefthook install");
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn pre_commit() {
    let hook = format!(
        "{{id: note, name: note, language: system, entry: '{NOTE}', stages: [pre-push], pass_filenames: false, always_run: true}}"
    );
    let config = format!("repos:\n- repo: local\n  hooks:\n  - {hook}\n");
    lives_beside(
        |lab| lab.write(".pre-commit-config.yaml", &config),
        "pre-commit install -t pre-commit -t pre-push",
    );
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn large_files_are_uploaded() {
    let init = "git tf init --verify true";
    for order in [
        format!("git lfs install; {init}"),
        format!("{init}; git lfs install || true"),
        format!("{init}; git lfs install --force; git tf hooks install"),
    ] {
        let lab = lab();
        lab.ok(&format!("git remote set-url origin file://$LAB/up; {order}"));
        lab.ok("git lfs track '*.bin'; echo large > big.bin; git add -A; git commit -qm Big; git push origin main; git tf hooks status");
        assert_eq!(lab.out("find $LAB/up/lfs/objects -type f | xargs cat"), "large", "{order}");
    }
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn an_agent_that_installs_the_projects_hooks_is_not_stopped_for_it() {
    for install in ["husky", "lefthook install", "pre-commit install -t pre-push"] {
        let lab = lab();
        lab.write("lefthook.yml", "pre-push:\n  commands:\n    note:\n      run: 'true'\n");
        lab.ok("git add -A; git commit -qm Configure");
        let lab = lab.initialized();
        lab.agent(&format!("{install} && echo skip > rain.txt && {}", crate::lab::CLAIM));
        lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf flow 1; git tf hooks status");
    }
}
