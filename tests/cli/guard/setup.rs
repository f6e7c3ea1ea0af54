//! A `setup` that installs hooks never touches the user's. The agent is a script.

use crate::lab::{Lab, finish};

/// Does what the hook managers do between them.
const INSTALL: &str = r#"hooks=$(git rev-parse --git-path hooks); rm -f "$hooks"/*
    printf '#!/bin/sh\nexit 1\n' > "$hooks/pre-commit"; chmod +x "$hooks/pre-commit"
    git config core.hooksPath .husky/_"#;

fn with_setup(lab: Lab, setup: &str) -> Lab {
    let lab = lab.initialized();
    lab.script("../bin/setup", &format!("set -e; {setup}"));
    lab.ok("git config ticket-flow.setup setup; git tf new 'Skip rain' --check 'test -f rain.txt'");
    lab
}

#[test]
fn neither_pickup_nor_verification_nor_deploy_changes_the_users_hooks() {
    let reftable = if Lab::folder("probe").has_reftable() { "--ref-format=reftable" } else { "" };
    for (flags, global) in [("", "git config --global core.hooksPath ~/hooks"), (reftable, "")] {
        let lab = Lab::project_in("drip", flags);
        lab.script("../home/hooks/post-commit", "exit 0");
        lab.ok(global);
        let lab = with_setup(lab, &format!("{INSTALL}; echo >> $LAB/ran"));
        lab.ok("git config ticket-flow.deploy 'git config deployed.by me'; git config deployed.by me");
        let before = lab.hooks_and_config();
        lab.ok("git config deployed.by nobody; git tf flow 1");
        assert!(lab.read("../ran").len() >= 3);
        assert_eq!(lab.hooks_and_config(), before);
        assert_eq!(lab.out("ls ~/hooks"), "post-commit");
    }
}

#[test]
fn setup_still_sees_the_repository_and_the_users_checkout_and_cannot_push() {
    let setup = r#"{ git describe; git config my.setting; git check-ignore mine; git tf list
        cat "$(git rev-parse --git-common-dir)/../.env"; } > $LAB/seen
        env -i PATH=$PATH git push origin HEAD || true"#;
    let lab = with_setup(Lab::project().with_origin("private"), setup);
    lab.write(".env", "local file\n");
    lab.ok(
        "git tag -a v1 -m v1; git pack-refs --all; git config my.setting on; echo mine >> .git/info/exclude",
    );
    lab.ok("git tf pickup 1");
    let seen = lab.read("../seen");
    assert!(
        seen.starts_with("v1\non\nmine\n") && seen.contains("Skip rain") && seen.ends_with("local file\n"),
        "{seen}"
    );
    assert_eq!(lab.out("git -C $LAB/up for-each-ref"), "");
}

#[test]
fn each_of_several_setups_at_once_has_hooks_of_its_own() {
    let setup = r#"hooks=$(git rev-parse --git-path hooks); touch "$hooks/$GIT_TF_TICKET" $LAB/$GIT_TF_TICKET
        until test -e $LAB/go; do sleep 0.05; done; ls "$(git rev-parse --git-path hooks)" > $LAB/$GIT_TF_TICKET"#;
    let lab = with_setup(Lab::project(), setup);
    lab.ok("git tf new Other --check true");
    let pickups = [1, 2].map(|number| {
        let pickup = lab.spawn(&format!("git tf pickup {number}"));
        lab.wait_for_file(&format!("../drip-{number}"));
        pickup
    });
    lab.ok("git tf hooks install || true; git commit -q --allow-empty -m Own; touch $LAB/go");
    for (number, pickup) in (1..).zip(pickups) {
        assert_eq!(finish(pickup).code, 0);
        assert_eq!(lab.read(&format!("../drip-{number}")), format!("drip-{number}\n"));
    }
    lab.ok("git tf hooks status");
}

#[test]
fn a_worktree_is_guarded_again_after_a_kill_during_setup() {
    let lab = with_setup(Lab::project().without_sandbox(), &format!("{INSTALL}; kill -9 $(cat $LAB/pid)"));
    let before = lab.hooks_and_config();
    lab.exits(137, "echo $$ > $LAB/pid; exec git-tf pickup 1");
    let common_dir = "cd $REPO.worktrees/drip-1-*; git rev-parse --git-common-dir";
    let real = lab.repo.join(".git").display().to_string();
    assert_ne!(lab.out(common_dir), real);
    lab.ok("cd $REPO.worktrees/drip-1-*; git tf hooks install");
    assert_eq!(lab.out(common_dir), real);
    assert_eq!(lab.hooks_and_config(), before);

    // The next run needs no such help.
    lab.exits(137, "echo $$ > $LAB/pid; exec git-tf pickup 1");
    lab.script("../bin/setup", INSTALL);
    lab.ok("git tf flow 1");
    assert_eq!(lab.hooks_and_config(), before);
    // Only the verification checkout still has a stand-in.
    assert_eq!(lab.out("git tf hooks install >&2; ls .git/tf/setup").lines().count(), 1);
}
