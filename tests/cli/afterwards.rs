use crate::lab::{CLAIM, Lab};

#[test]
fn accept_closes_all_of_its_tickets_or_none() {
    let lab = Lab::with_ticket();
    lab.ok("git tf edit 1 --ac 'Looks right'; git tf flow 1; git tf new Open")
        .says("Confirm AC2: Looks right");
    lab.exits(3, "git tf accept 1 2").says("drip-2 is backlog");
    assert_eq!(lab.state(1), "testing");
    lab.ok("git tf accept 1");
    assert_eq!([&lab.ticket(1)["state"], &lab.ticket(1)["done_by"]], ["done", "accepted"]);
}

#[test]
fn a_rejected_ticket_starts_again_from_trunk_with_the_reason() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1; git tf reject 1 'Too wet'");
    let ticket = lab.ticket(1);
    assert_eq!([&ticket["state"], &ticket["criteria"][0]["status"]], ["backlog", "open"]);
    lab.agent(&format!("echo drier >> rain.txt; {CLAIM}"));
    lab.ok("git tf flow 1");
    assert!(lab.prompt(2).contains("Too wet"));
    assert_eq!((lab.read("rain.txt"), lab.landings(1)), ("skip\ndrier\n".into(), 2));
}

#[test]
fn a_held_ticket_that_is_rejected_goes_back_to_the_agent() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("test $CALL = 3 && echo better > rain.txt || echo first > rain.txt; {CLAIM}"));
    lab.ok("git tf flow 1 --hold; git tf reject 1 'Name it better'; git tf flow 1")
        .says("still as it was when a person rejected it");
    assert_eq!(lab.read("rain.txt"), "better\n");
    assert!(lab.prompt(2).contains("Name it better"));
}

#[test]
fn revert_undoes_the_landing_and_keeps_later_work_even_after_a_rebase() {
    let lab = Lab::with_ticket();
    lab.ok("git branch start; git tf flow 1; echo later > README; git commit -qam Later; git rebase -qf start; git tf reject 1 Wrong --revert");
    assert_eq!(
        (lab.has("rain.txt"), lab.read("README"), lab.state(1)),
        (false, "later\n".into(), "backlog".into())
    );
    let reverted = lab.tip("main");
    lab.ok("git tf reject 1 Wrong --revert").says("nothing of it to revert");
    assert_eq!(lab.tip("main"), reverted);
    lab.ok("git tf flow 1");
    assert!(lab.has("rain.txt"));
}

#[test]
fn a_revert_that_breaks_trunk_or_conflicts_changes_nothing() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1; echo 'test -f rain.txt' >> test.sh; git commit -qam 'Rely on rain'");
    lab.exits(3, "git tf reject 1 Wrong --revert").says("with drip-1 reverted, the recipe failed");
    lab.exits(3, "echo more >> rain.txt; git commit -qam More; git tf reject 1 Wrong --revert")
        .says("conflicts");
    assert_eq!((lab.state(1), lab.out("git log -1 --format=%s")), ("done".into(), "More".into()));
}

#[test]
fn abandon_archives_commits_edits_and_ignored_files() {
    let lab = Lab::with_ticket();
    lab.ok("cd \"$(git tf pickup 1)\"; echo 1 > committed; git add .; git commit -qm Work
            echo staged > README; git add README; echo edited > README; echo 2 > untracked; echo 3 > notes.log; git init -q nested; echo 4 > nested/file");
    lab.ok("git tf abandon 1; git gc -q --prune=now").says("refs/tf/archive/drip-1/1");
    let saved = "a=refs/tf/archive/drip-1/1; git show $a:committed $a:untracked $a:README $a^2:README; cd .git/tf/archive/drip-1/1; cat notes.log nested/file";
    assert_eq!((lab.out(saved), lab.state(1)), ("1\n2\nedited\nstaged\n3\n4".into(), "backlog".into()));
    lab.assert_nothing_left_behind();
    lab.exits(3, "git tf abandon 1").says("no work to abandon");
    lab.ok("git tf flow 1");
    assert!(!lab.has("committed"));
}
