//! Three ways in which macOS differs, each imitated on Linux. None of this has run on a Mac.

use rustix::process::Signal;

use crate::lab::{Lab, signal_group};

/// A cleared environment stands for one that the system hides.
#[test]
fn a_recipe_whose_environment_cannot_be_seen_does_not_outlive_a_crash() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.script(
        "../bin/hidden",
        r#"exec env -i /bin/sh -c 'echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 100' "$LAB/pid""#,
    );
    let mut verify = lab.spawn("git config ticket-flow.verify 'exec hidden'; exec git tf verify --trunk");
    lab.wait_for_file("../pid");
    signal_group(&verify, Signal::KILL);
    verify.wait().unwrap();
    lab.wait_for_death("../pid");
}

/// Git sets `core.ignoreCase` where `Main` and `main` are one file.
#[test]
fn trunk_and_a_tickets_branch_are_guarded_in_any_letter_case() {
    let lab = Lab::with_ticket();
    lab.ok("git tf pickup 1");
    lab.in_worktree(1, "touch rain.txt; git add -A; git commit -qm Rain");
    let (tip, moves) = (lab.tip("tf/drip-1-skip-rain"), "git update-ref refs/heads/Main tf/drip-1-skip-rain");
    lab.ok(&format!(
        "{moves}; git branch -D Main; git branch Main main; git branch TF/drip-1-skip-rain {tip}"
    ));

    lab.ok("git config core.ignoreCase true");
    for refused in
        [moves, "git branch -D TF/drip-1-skip-rain", "git switch -q Main; git merge tf/drip-1-skip-rain"]
    {
        assert_ne!(lab.run(refused).says("drip-1").code, 0, "{refused}");
    }
    assert!(!lab.has("rain.txt"));
    lab.ok("git commit -q --allow-empty -m 'My own'");
}

/// Equal times stand for two within one second.
#[test]
fn a_change_of_config_in_the_second_of_the_last_check_is_noticed() {
    let lab = Lab::with_ticket();
    lab.ok("git branch next; git config ticket-flow.trunk next; touch -r .git/tf/hooks.state .git/config; git branch any");
    assert!(lab.read(".git/tf/hooks.state").contains("trunk=refs/heads/next"));
}
