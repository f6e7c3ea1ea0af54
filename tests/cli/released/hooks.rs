//! The hooks that the release installed, calling today's binary.
//!
//! Any command may replace them with today's, so each refusal is the first that a freshly restored project meets.

use super::released_project;
use crate::lab::Lab;

/// For preparing a test, so that no hook gets the chance to replace itself.
const GIT_WITHOUT_HOOKS: &str = "git -c core.hooksPath=/dev/null";

#[test]
fn they_refuse_an_unverified_merge() {
    for command in
        ["merge --no-ff --no-edit", "merge --ff-only", "reset --hard", "update-ref refs/heads/main"]
    {
        let lab = released_project();
        let trunk = lab.tip("main");
        let ran = lab.run(&format!("git {command} tf/drip-13-by-hand"));
        assert_ne!(ran.says("git tf refuses this").says("drip-13").code, 0, "{command}");
        assert_eq!(lab.tip("main"), trunk, "{command}");
    }
}

#[test]
fn they_refuse_to_delete_unlanded_work() {
    let lab = released_project();
    let ran = lab.run("git update-ref -d refs/heads/tf/drip-4-escalated");
    assert_ne!(ran.says("git tf refuses this").code, 0);
    lab.tip("tf/drip-4-escalated");
}

#[test]
fn they_let_ordinary_work_pass_in_silence() {
    let lab = released_project();
    let ran = lab.ok("echo more >> README; git commit -qam More; git branch idea; git branch -qD idea");
    assert_eq!(ran.stderr, "");
    // The record that the remote is private is old, and there is no gh to confirm it.
    lab.ok("git push -q").says("what goes there is scanned");
    assert_eq!(lab.out("git -C ../forge/octo/demo.git rev-parse main"), lab.tip("main"));
}

/// The project, with a token committed on trunk and an empty repository in `../elsewhere.git`.
fn with_a_committed_token() -> Lab {
    let lab = released_project();
    let mut random = fastrand::Rng::with_seed(1);
    let token: String = "ghp_".chars().chain((0..36).map(|_| random.alphanumeric())).collect();
    lab.write("settings", format!("token = {token}\n"));
    lab.ok(&format!(
        "git init -q --bare ../elsewhere.git; git add settings; {GIT_WITHOUT_HOOKS} commit -qm Settings"
    ));
    lab
}

#[test]
fn they_refuse_a_leak() {
    // The hook takes a longer way when it has another hook to feed.
    for prepare in ["true", "mkdir .git/hooks.chained; ln -s /bin/true .git/hooks.chained/pre-push"] {
        let lab = with_a_committed_token();
        lab.ok(prepare);
        lab.exits(1, "git -c ticket-flow.visibility=public push \"$LAB/elsewhere.git\" main")
            .says("git tf refuses this")
            .says("settings:1");
        assert_eq!(lab.out("git -C ../elsewhere.git for-each-ref"), "");
    }
}
