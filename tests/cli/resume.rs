//! Ctrl-C and `kill -9`, then the same command again.

use rustix::process::Signal;

use crate::lab::{CLAIM, Lab, finish, signal_group};

/// A ticket whose agent is handed back once, and which has a local file and a deploy.
fn eventful() -> Lab {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "if grep -q 'wrong amount' $LAB/prompt.$CALL; then echo 'echo 5' > water.sh; else echo 'echo 9' > water.sh; fi; echo skip > rain.txt; echo edited > .env; {CLAIM}"
    ));
    lab.ok("touch .env; echo .env > .worktreeinclude; git config ticket-flow.deploy true");
    lab
}

#[track_caller]
fn assert_resumes(lab: &Lab, when: &str) {
    let ran = lab.run("git tf flow 1");
    assert_eq!(ran.code, 0, "killed {when}:\n{}", ran.stderr);
    assert_eq!(
        (lab.landings(1), lab.state(1), lab.out("git status --porcelain")),
        (1, "done".into(), "?? .worktreeinclude".into()),
        "killed {when}"
    );
    assert_eq!(lab.out("cat .git/tf/archive/drip-1/*/.env | sort -u"), "edited", "killed {when}");
    lab.ok("git notes --ref tf show refs/tf/landed/drip-1");
    lab.assert_nothing_left_behind();
}

/// Kills `git tf` as its `number`th writing git command starts, which is left to run on.
fn kill_at_write(number: u32) -> bool {
    let lab = eventful();
    lab.script(
        "../trap/git",
        &format!(
            r#"case " $* " in
              *" worktree add "* | *" worktree remove "* | *" update-"* | *" commit"* | *" checkout "* | *" notes "* | *" merge "*)
                echo >> "$LAB/writes"; test $(wc -l < "$LAB/writes") != {number} || {{ touch "$LAB/kill"; until test -e "$LAB/killed"; do sleep 0.01; done; }};;
            esac; exec "$LAB/bin/git" "$@""#
        ),
    );
    // A confined git cannot send the signal itself.
    let killer = "until test -e $LAB/kill || test -e $LAB/over; do sleep 0.01; done; test -e $LAB/over || kill -9 $flow; touch $LAB/killed";
    lab.run(&format!(
        "PATH=$LAB/trap:$PATH git-tf flow 1 & flow=$!; ({killer}) & wait $flow || true; touch $LAB/over; wait"
    ));
    let was_killed = lab.has("../kill");
    assert_resumes(&lab, &format!("at write {number}"));
    assert_eq!(lab.calls(), 2, "killed at write {number}");
    was_killed
}

#[test]
fn a_kill_at_each_write_to_the_repository_lands_once() {
    let kills = (1..).take_while(|&number| kill_at_write(number)).count();
    assert!(kills >= 15, "only {kills} writes were seen");
}

#[test]
fn a_kill_at_seeded_moments_lands_once() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..8 {
        let lab = eventful();
        lab.kill_at_random("exec git-tf flow 1", 9, &mut random);
        lab.kill_at_random("exec git-tf flow 1", 6, &mut random);
        assert_resumes(&lab, &format!("in round {round}"));
    }
}

#[test]
fn a_signal_during_the_agent_ends_it_and_keeps_its_work() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 130), (Signal::KILL, 137)] {
        let lab = Lab::with_ticket();
        lab.agent(&format!("if test $CALL = 1; then touch half; sleep 300 & echo $! > $LAB/new; mv $LAB/new $LAB/child; wait; fi; touch rain.txt; {CLAIM}"));
        let flow = lab.spawn("exec git-tf flow 1");
        lab.wait_for_file("../child");
        lab.exits(3, "git tf flow 1").says("is working on drip-1");
        signal_group(&flow, signal);
        assert_eq!(finish(flow).code, code);
        lab.wait_for_death("../child");
        lab.ok("git tf flow 1").never_says("Handing back");
        assert!(lab.has("half") && lab.prompt(2).contains("Earlier work"));
    }
}

#[test]
fn ctrl_c_during_the_recipe_is_not_red_and_calls_no_agent_again() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.verify 'test -f $LAB/started || { touch $LAB/started; sleep 300; }'");
    let flow = lab.spawn("exec git-tf flow 1");
    lab.wait_for_file("../started");
    signal_group(&flow, Signal::INT);
    assert_eq!(finish(flow).says("git tf flow drip-1").code, 130);
    lab.ok("git tf flow 1");
    assert_eq!((lab.calls(), lab.state(1)), (1, "done".into()));
}

#[test]
fn a_landing_that_was_killed_and_then_rebased_is_not_made_twice() {
    let lab = Lab::with_ticket();
    lab.script(".git/hooks/post-merge", "kill -9 $(cat $LAB/pid)");
    lab.exits(137, "git branch start; echo $$ > ../pid; exec git-tf flow 1");
    lab.ok("rm .git/hooks/post-merge; git rebase -qf start; git tf flow 1");
    assert_eq!(
        (lab.state(1), lab.landings(1), lab.calls(), lab.has("rain.txt")),
        ("done".into(), 0, 1, true)
    );
    lab.assert_nothing_left_behind();
}
