//! `status`, the way back in.

use rustix::process::Signal;

use super::queue;
use crate::lab::{finish, signal_group};

#[test]
fn it_tells_a_live_run_from_a_dead_one_and_names_the_way_on() {
    let lab = queue(1, "test -f half || { touch half $LAB/working; sleep 300; }");
    let next = || lab.json("git tf status --json")["next"]["command"].as_str().unwrap().to_owned();
    assert_eq!(next(), "git tf flow drip-1");
    let run = lab.spawn("exec git-tf flow --loop");
    lab.wait_for_file("../working");
    lab.ok("git tf status").says("1 (flow --loop) is running").says("is working on it");
    signal_group(&run, Signal::KILL);
    finish(run);
    lab.ok("TICKET_FLOW_NOW=$(($(date +%s) + 7200)) git tf status")
        .says("was cut off")
        .says("idle for 2h")
        .says("1 uncommitted file");
    assert_eq!(next(), "git tf resume 1");
    lab.ok("git tf resume 1; git tf status").says("1 done").never_says("Runs");
}

#[test]
fn it_names_what_is_broken_or_left_over_and_changes_nothing() {
    let lab = queue(1, "");
    lab.ok("git worktree add -qb tf/lost ../drip.worktrees/lost; git tf move 1 in-progress; touch mine; git tf hooks uninstall; git config ticket-flow.agent gone");
    for _ in 0..2 {
        let ran = lab.ok("git tf status");
        ran.says("drip.worktrees/lost")
            .says("picked up in another clone")
            .says("1 file: mine")
            .says("'gone' was not found");
        assert!(ran.stdout.ends_with("git tf hooks install\n"));
    }
}

#[test]
fn neither_status_nor_log_tells_of_what_has_been_overtaken() {
    let lab = queue(2, "");
    lab.exits(1, "git tf flow --serial --loop -n 2");
    lab.ok("git tf flow --serial; git tf status").never_says("resume");
    lab.ok("git tf flow --parallel; git tf log").says("Run 2 (flow --serial)").says("drip-2  done");
    lab.ok("git tf reject 2 Wrong; git tf log").says("drip-2  backlog").never_says("drip-2  done");
}
