//! `kill -9` and a full disk, then the same command again.

use super::{assert_all_landed_once, queue};
use crate::lab::Lab;

const RUN: &str = "exec git-tf flow --parallel --loop -j 2 -n 9999";
/// Each commit that an agent makes is noted, so that a lost one shows.
const COMMIT: &str = "echo $$ > $LAB/pid.$$; part=part.$GIT_TF_TICKET.$CALL; touch $part; git add $part; git commit -qm Part && echo $part >> $LAB/committed";

#[track_caller]
fn assert_carries_on(lab: &Lab, tickets: u32) {
    lab.ok(RUN);
    assert_all_landed_once(lab, tickets);
    assert!(lab.read("../committed").lines().count() >= tickets as usize);
    lab.ok("git ls-files --error-unmatch $(cat ../committed); test -z \"$(git status --porcelain)\"; git tf hooks audit");
    lab.out("cd ..; ls pid.*")
        .lines()
        .filter(|file| !lab.read(&format!("../{file}")).is_empty())
        .for_each(|file| lab.wait_for_death(&format!("../{file}")));
}

/// Makes the store refuse the journal's `number`th entry and all later ones, as a full disk does.
fn fail_from_entry(lab: &Lab, number: Option<u32>) {
    let store = rusqlite::Connection::open(lab.repo.join(".git/tf/tf.sqlite")).unwrap();
    store.execute_batch("DROP TRIGGER IF EXISTS full").unwrap();
    if let Some(number) = number {
        let trigger = format!(
            "CREATE TRIGGER full BEFORE INSERT ON journal WHEN (SELECT count(*) FROM journal) >= {number}
             BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
        );
        store.execute_batch(&trigger).unwrap();
    }
}

/// Each step's work is done and its entry is not written, which is also the worst moment for a kill.
#[test]
fn a_store_that_fills_up_at_each_journalled_step_loses_nothing() {
    for number in 0.. {
        let lab = queue(1, COMMIT);
        lab.write("docs/specs/1.md", "# Job\n");
        fail_from_entry(&lab, Some(number));
        let ran = lab.run(RUN);
        if ran.code == 0 {
            return assert!(number >= 15, "only {number} steps were seen");
        }
        assert_eq!(ran.says("disk is full").code, 4);
        fail_from_entry(&lab, None);
        assert_carries_on(&lab, 1);
    }
}

#[test]
fn a_kill_after_each_journalled_step_loses_nothing() {
    let lab = queue(2, COMMIT);
    lab.ok("git config ticket-flow.deploy true");
    let events = "claimed checked_out set_up agent_started agent_ended collected consulting consulted reviewed verified landing landed closed deployed";
    for event in events.split(' ') {
        lab.kill_after_event(RUN, event);
    }
    assert_carries_on(&lab, 2);
}

/// A ticket writes 14 entries or more, so with two kills a ticket there is always work left for the next kill.
fn kill_at_random(seed: u64, tickets: u32) {
    let (lab, mut random) = (queue(tickets, COMMIT), fastrand::Rng::with_seed(seed));
    for _ in 0..2 * tickets {
        lab.kill_at_random(RUN, 6, &mut random);
    }
    assert_carries_on(&lab, tickets);
}

#[test]
fn a_few_kills_at_seeded_moments_lose_nothing() {
    kill_at_random(0, 3);
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_kills_at_seeded_moments_lose_nothing() {
    for seed in 1..=10 {
        kill_at_random(seed, 10);
    }
}
