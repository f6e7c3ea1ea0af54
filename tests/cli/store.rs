//! The store's backups, what happens when it is lost, and who can read it.

use std::os::unix::fs::FileExt;

use crate::lab::Lab;

const STORE: &str = ".git/tf/tf.sqlite";

fn with_three_tickets() -> Lab {
    let lab = Lab::with_ticket();
    lab.ok("git tf new Two --ac x; git tf new Three --needs 2; git tf note 2 Mind; git tf remember FACT wet");
    lab
}

/// Overwrites the first page of a table or an index.
fn damage(lab: &Lab, name: &str) {
    let path = lab.repo.join(STORE);
    let query = "SELECT rootpage FROM sqlite_schema WHERE name = ?";
    let page: u32 =
        rusqlite::Connection::open(&path).unwrap().query_row(query, [name], |row| row.get(0)).unwrap();
    let file = std::fs::File::options().write(true).open(path).unwrap();
    file.write_all_at(&[0xff; 4096], u64::from(page - 1) * 4096).unwrap();
}

#[test]
fn the_store_file_alone_holds_the_tickets() {
    let lab = with_three_tickets();
    lab.ok("rm -rf .git/tf/tf.sqlite-* .git/tf-backup");
    assert_eq!(lab.ticket(2)["notes"][0]["text"], "Mind");
}

#[test]
fn every_kind_of_loss_is_noticed_and_restored() {
    let lab = Lab::with_ticket();
    lab.ok(&format!(
        "cp {STORE} ../early; git tf new Two --ac x; git tf note 2 Mind; git tf remember FACT wet"
    ));
    let before = lab.out("git tf export");
    for loss in [
        "rm $S",
        "rm -r .git/tf",
        ": > $S",
        "head -c 1 $S > ../part; cp ../part $S",
        "head -c 10000 $S > ../part; cp ../part $S",
        "yes text | head -c 9000 > $S",
        "cp ../early $S",
    ] {
        lab.ok(&format!("S={STORE}; {loss}"));
        for command in ["list", "new Fresh", "init"] {
            lab.exits(4, &format!("git tf {command}")).says("git tf restore");
        }
        lab.ok("git tf restore").says("Restored 2 tickets from");
        assert_eq!(lab.out("git tf export"), before, "{loss}");
    }
    lab.ok("git tf init; git tf flow 1");
}

#[test]
fn a_damaged_table_comes_from_the_backup() {
    let lab = with_three_tickets();
    let before = lab.out("git tf export");
    damage(&lab, "tickets");
    lab.exits(4, "git tf list").says("git tf restore");
    lab.ok("git tf restore").says(".sqlite: tickets").says("The old store is in");
    assert_eq!(lab.out("git tf export"), before);
}

#[test]
fn damage_that_only_the_backup_meets_is_reported_and_costs_no_ticket() {
    let lab = with_three_tickets();
    damage(&lab, "results");
    lab.ok("git tf new Four");
    lab.exits(4, "git tf list").says("git tf restore");
    lab.ok("git tf restore").says("Restored 4 tickets");
    assert_eq!(lab.ticket(4)["title"], "Four");
}

#[test]
fn a_damaged_index_is_built_anew() {
    let lab = with_three_tickets();
    damage(&lab, "notes_by_ticket");
    lab.exits(4, "git tf show 2").says("git tf restore");
    lab.ok("git tf restore").never_says("Taken from");
    assert_eq!(lab.ticket(2)["notes"][0]["text"], "Mind");
}

#[test]
fn a_damaged_backup_is_passed_over_for_the_one_before() {
    let lab = Lab::with_ticket();
    lab.ok(&format!(
        "git tf new Two; rm {STORE}; cd .git/tf-backup; echo junk > $(ls *.sqlite | sort -n | tail -1)"
    ));
    lab.ok("git tf restore").says("Restored 1 ticket from");
}

#[test]
fn a_sound_store_is_replaced_only_by_a_file_that_is_named() {
    let lab = Lab::with_ticket();
    lab.ok(&format!("cp {STORE} ../mine; git tf new Two --check 'test -f rain.txt'; git tf flow 2"));
    for command in ["restore", "restore --empty"] {
        lab.exits(3, &format!("git tf {command}")).says("the store is sound").says(".git/tf-backup/");
    }
    lab.exits(4, "git tf restore README").says("cannot use README");
    lab.exits(3, "GIT_TF_TICKET=drip-1 git tf restore ../mine").says("only a person");
    assert_eq!(lab.state(2), "done");

    lab.ok("git tf restore ../mine").says("Restored 1 ticket").says("still in git: drip-2");
    assert_eq!(lab.out("git tf new Next"), "drip-3");
    lab.ok("git tf restore .git/tf-backup/replaced-*/tf.sqlite");
    assert_eq!(lab.state(2), "done");
}

#[test]
fn an_older_store_that_was_put_there_on_purpose_can_be_kept() {
    let lab = Lab::with_ticket();
    lab.ok(&format!("cp {STORE} ../mine; git tf new Two; cp ../mine {STORE}"));
    lab.exits(4, "git tf list").says("older than its last backup");
    lab.ok(&format!("git tf restore {STORE}; git tf list")).says("Skip rain").never_says("Two");
}

#[test]
fn with_no_backup_starting_again_must_be_asked_for() {
    let lab = Lab::with_ticket();
    lab.ok(&format!("git tf flow 1; rm -r .git/tf-backup; : > {STORE}"));
    lab.exits(4, "git tf restore").says("git tf restore --empty");
    lab.ok("git tf restore --empty").says("git tf init");
    lab.exits(4, "git tf list").says("the store is blank");
    assert_eq!(lab.out("git tf init --prefix drip >&2; git tf new Next"), "drip-2");
}

#[test]
fn a_running_command_keeps_its_store() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok(&format!("cp {STORE} ../mine"));
    lab.ok("git config ticket-flow.setup 'unset GIT_TF_TICKET; git tf restore $LAB/mine 2> $LAB/said; true'; git tf pickup 1");
    assert!(lab.read("../said").contains("git tf is running here"));
}

#[test]
fn backups_do_not_pile_up_and_reading_makes_none() {
    let lab = with_three_tickets();
    let list = "ls .git/tf-backup | grep sqlite";
    let before = lab.out(list);
    // Three, if midnight has passed meanwhile.
    assert!((2..=3).contains(&before.lines().count()), "{before}");
    lab.ok("git tf list; git tf show 1; git commit -q --allow-empty -m Own");
    assert_eq!(lab.out(list), before);
}

#[test]
fn a_backup_that_fails_is_reported_and_the_command_succeeds() {
    let lab = Lab::with_ticket();
    lab.ok("rm -r .git/tf-backup; touch .git/tf-backup; git tf new Two").says("were not backed up");
    lab.ok("rm .git/tf-backup; git tf list; rm .git/tf/tf.sqlite; git tf restore").says("Restored 2 tickets");
}

#[test]
fn only_the_owner_can_read_the_store_and_transcripts() {
    let lab = Lab::with_ticket();
    let open_to_others =
        r"find .git/tf/tf.sqlite* .git/tf/transcripts .git/tf-backup/*.sqlite \( -perm -040 -o -perm -004 \)";
    lab.ok("umask 022; git tf flow 1");
    assert_eq!(lab.out(open_to_others), "");
    lab.ok("chmod -R go+rX .git/tf; git tf list");
    assert_eq!(lab.out(open_to_others), "");
}
