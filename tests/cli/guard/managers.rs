//! The real git-lfs, husky, simple-git-hooks, lefthook and pre-commit, installed before git tf and after it.

use std::path::PathBuf;

use crate::lab::Lab;

const NOTE: &str = "sh -c \"echo ran >> $LAB/ran\"";
const INIT: &str = "git tf init --verify 'sh test.sh' --prefix drip";

#[derive(Clone, Copy, Debug)]
enum Manager {
    Husky,
    SimpleGitHooks,
    Lefthook,
    PreCommit,
}

const MANAGERS: [Manager; 4] =
    [Manager::Husky, Manager::SimpleGitHooks, Manager::Lefthook, Manager::PreCommit];

impl Manager {
    fn install(self) -> &'static str {
        match self {
            Self::Husky => "husky",
            Self::SimpleGitHooks => "simple-git-hooks",
            Self::Lefthook => "lefthook install",
            Self::PreCommit => "pre-commit install -t pre-commit -t pre-push",
        }
    }

    /// A project whose committed settings have the manager note each push.
    fn project(self) -> Lab {
        let lab = lab();
        match self {
            Self::Husky => lab.write(".husky/pre-push", NOTE),
            Self::SimpleGitHooks => {
                lab.write("package.json", serde_json::json!({"simple-git-hooks": {"pre-push": NOTE}}).to_string());
            }
            Self::Lefthook => lab.write(
                "lefthook.yml",
                format!("pre-push:\n  commands:\n    note:\n      run: {NOTE}\npre-commit:\n  commands:\n    pass:\n      run: 'true'\n"),
            ),
            Self::PreCommit => {
                let hook = format!(
                    "{{id: note, name: note, language: system, entry: '{NOTE}', stages: [pre-push], pass_filenames: false, always_run: true}}"
                );
                lab.write(".pre-commit-config.yaml", format!("repos:\n- repo: local\n  hooks:\n  - {hook}\n"));
            }
        }
        lab.ok("git add -A; git commit -qm Configure");
        lab
    }
}

fn lab() -> Lab {
    let folder = PathBuf::from(std::env::var_os("TEST_HOOK_MANAGERS").expect("TEST_HOOK_MANAGERS is set"));
    let lab = Lab::project();
    for program in ["git-lfs", "lefthook", "pre-commit"] {
        lab.install(program, &folder.join("bin").join(program));
    }
    for program in ["husky", "simple-git-hooks"] {
        lab.install(program, &folder.join("node_modules/.bin").join(program));
    }
    lab.install("node", &folder.join("node"));
    lab.with_origin("public").with_leak()
}

/// Each thing that the guard refuses is tried straight after an install, with no git command between them.
fn lives_beside(manager: Manager) {
    let install = manager.install();
    for before_init in ["", install] {
        let story = format!("{manager:?}, with '{before_init}' before init");
        let lab = manager.project();
        lab.ok(&format!("{before_init}\n{INIT}"));
        let lab = lab.with_unlanded_work();
        lab.ok(install);
        lab.assert_leak_is_refused(&story);
        lab.ok(install);
        lab.assert_trunk_is_kept("git merge $T", &story);
        lab.ok(install);
        let in_worktree = format!("cd {}", lab.worktree(1));
        lab.assert_trunk_is_kept(&format!("{in_worktree}; git update-ref refs/heads/main HEAD"), &story);
        lab.exits(1, &format!("{in_worktree}; GIT_TF_TICKET=drip-1 git push origin HEAD"))
            .says("may not push");
        // pre-commit runs its own hooks even after a refusal.
        lab.ok(&format!(
            "rm -f $LAB/ran; git tf hooks status; git tf finish 1; {install}; {install}; git push origin main"
        ));
        assert_eq!(lab.read("../ran"), "ran\n", "{story}");
        lab.ok("git tf hooks uninstall; echo more >> README; git commit -qam More; git push origin main");
        assert_eq!(lab.read("../ran"), "ran\nran\n", "{story}");
        lab.ok(install);
    }
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn husky() {
    lives_beside(Manager::Husky);
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn simple_git_hooks() {
    lives_beside(Manager::SimpleGitHooks);
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn lefthook() {
    lives_beside(Manager::Lefthook);
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn pre_commit() {
    lives_beside(Manager::PreCommit);
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn lefthook_installs_again_after_it_has_displaced_a_hook_of_the_users() {
    for order in [format!("lefthook install; {INIT}"), format!("{INIT}; lefthook install")] {
        let lab = Manager::Lefthook.project();
        lab.script(".git/hooks/pre-push", "echo mine");
        lab.ok(&format!("{order}; for name in one two; do git branch $name; lefthook install; done"));
        lab.assert_leak_is_refused(&order);
        lab.ok("git tf hooks uninstall; grep mine .git/hooks/pre-push.*");
    }
}

/// Before git 2.54, the guard is back only after a ref update. The manual lists these.
#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn the_guard_outlives_an_installer_that_overwrites_it() {
    for (manager, install) in [
        (Manager::Husky, "git lfs install --force"),
        (Manager::PreCommit, "pre-commit install -f -t pre-push"),
        (Manager::Lefthook, "git worktree add -q ../linked; cd ../linked; lefthook install"),
    ] {
        let lab = manager.project();
        lab.ok(&format!("{INIT}; {install}"));
        if !lab.has_backstop() {
            lab.ok("git branch next");
        }
        lab.assert_leak_is_refused(install);
    }
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn a_setup_that_runs_an_installer_changes_no_hook_or_setting_of_the_users() {
    let installers = MANAGERS.map(|manager| (manager, manager.install()));
    for (manager, install) in installers.into_iter().chain([(Manager::Husky, "git lfs install --local")]) {
        let lab = manager.project().initialized();
        lab.ok(&format!(
            "git config ticket-flow.setup '{install}'; git tf new 'Skip rain' --check 'test -f rain.txt'"
        ));
        let before = lab.hooks_and_config();
        lab.ok("git tf flow 1");
        assert_eq!(lab.state(1), "done", "{install}");
        assert_eq!(lab.hooks_and_config(), before, "{install}");
    }
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn large_files_are_uploaded() {
    let init = "git tf init --verify true";
    for order in [
        format!("git lfs install; {init}"),
        format!("{init}; git lfs install || true"),
        format!("{init}; git lfs install --force"),
    ] {
        let lab = lab();
        lab.ok(&format!("git remote set-url origin file://$LAB/up; {order}"));
        lab.ok("git lfs track '*.bin'; echo large > big.bin; git add -A; git commit -qm Big");
        // A refused push uploads nothing.
        lab.exits(1, "git push origin main leak").says("key.sh");
        assert!(!lab.has("../up/lfs/objects"), "{order}");
        lab.ok("git push origin main; git tf hooks status");
        assert_eq!(lab.out("find $LAB/up/lfs/objects -type f | xargs cat"), "large", "{order}");
    }
}

#[test]
#[ignore = "needs TEST_HOOK_MANAGERS"]
fn an_agent_that_installs_the_projects_hooks_is_not_stopped_for_it() {
    for manager in MANAGERS {
        let lab = manager.project().initialized();
        let install = manager.install();
        lab.agent(&format!("{install} && echo skip > rain.txt && {}", crate::lab::CLAIM));
        lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf flow 1; git tf hooks status");
    }
}
