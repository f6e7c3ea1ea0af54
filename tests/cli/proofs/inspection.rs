//! What would land is inspected, however it got there.

use crate::lab::{CLAIM, Lab};

/// Prints a made-up key in the shape of AWS's.
const KEY: &str = "echo AKIA$(echo QH7XW4ZP3MB6KD2T)";

/// The agent does `work` in its first call. It is handed back with `said`, and never lands.
#[track_caller]
fn stays_off_trunk(lab: &Lab, work: &str, said: &str) {
    lab.agent(&format!("if test $CALL = 1; then touch rain.txt; {work}; fi; {CLAIM}"));
    lab.exits(3, "git tf flow 1").says(said).never_says("QH7XW4ZP3MB6KD2T");
    assert!(lab.prompt(2).to_lowercase().contains(&said.to_lowercase()));
    assert_ne!(lab.run("git tf finish 1 --rerun").code, 0);
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn a_secret_in_any_commit_or_message_goes_back_to_the_agent() {
    for work in [
        format!("{KEY} > key; git add .; git commit -qm Key"),
        format!("{KEY} > key; git add .; git commit -qm Key; git rm -q key; git commit -qm Gone"),
        format!("git add .; git commit -qm \"$({KEY})\""),
    ] {
        let lab = Lab::with_ticket();
        stays_off_trunk(&lab, &work, "a commit of the branch holds a secret");
        lab.exits(3, "git tf finish 1 --overrule");
    }
}

#[test]
fn a_stray_file_with_a_secret_is_never_committed_and_the_rest_are_named() {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "touch rain.txt notes; if test $CALL = 1; then {KEY} > scratch; else rm scratch; fi; {CLAIM}"
    ));
    lab.ok("git tf flow 1")
        .says("a file that was left uncommitted holds a secret")
        .says("Committed 2 files that the agent left: notes, rain.txt");
    assert_eq!(lab.out("git log --all --format=%h -- scratch"), "");
    assert!(lab.out("git log -1 --format=%b main^2").ends_with("notes, rain.txt"));
}

#[test]
fn conflict_markers_go_back_unless_they_are_a_new_fixture_or_a_person_overrules() {
    let markers = r"printf '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n'";
    let lab = Lab::with_ticket();
    stays_off_trunk(&lab, &format!("{markers} >> README"), "conflict markers are committed");
    lab.ok("git tf finish 1 --overrule");
    assert_eq!(lab.state(1), "testing");

    lab.agent(&format!("mkdir tests; {markers} > tests/conflict.txt; echo more >> README; {CLAIM}"));
    lab.ok("git tf new More --check 'grep more README'; git tf flow 3");
    assert_eq!(lab.state(3), "done");
}

#[test]
fn a_gitlink_must_name_a_submodule_and_a_commit_that_its_remote_has() {
    let nested =
        "git init -q nested; git -C nested commit -q --allow-empty -m Nested; git add .; git commit -qm Link";
    stays_off_trunk(&Lab::with_ticket(), nested, "nested is a repository that .gitmodules does not name");

    let with_submodule = || {
        let lab = Lab::with_ticket();
        lab.ok("git config --global protocol.file.allow always; git init -q ../lib; git -C ../lib commit -q --allow-empty -m One
                git submodule add -q $LAB/lib lib; git commit -qm Lib");
        lab
    };
    stays_off_trunk(
        &with_submodule(),
        "git -C lib commit -q --allow-empty -m Local",
        "which no remote of that submodule has",
    );

    let lab = with_submodule();
    lab.ok("git -C ../lib commit -q --allow-empty -m Two");
    lab.agent(&format!("touch rain.txt; cd lib; git remote add up $LAB/lib; git fetch -q up; git checkout -q up/main; {CLAIM}"));
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.tip("main:lib")), ("done".into(), lab.out("git -C ../lib rev-parse HEAD")));
}

#[test]
fn a_change_to_the_rules_lands_in_testing() {
    for file in [".gitleaks.toml", ".ticket-flow"] {
        let lab = Lab::with_ticket();
        lab.agent(&format!("touch rain.txt {file}; {CLAIM}"));
        lab.ok("git tf flow 1; git tf sweep").says(&format!("it added {file}"));
        assert_eq!(lab.state(1), "testing");
    }
}

#[test]
fn no_large_file_generated_folder_or_attribute_hides_source_from_the_reviewer() {
    let lab = Lab::with_ticket();
    lab.ok("echo '*.sh -diff' > .gitattributes; git add .; git commit -qm Attributes");
    lab.agent(&format!(
        "touch rain.txt; seq 90000 > a-lock.json; seq 90000 > b.csv; mkdir gen zone; for n in $(seq 400); do seq 200 > gen/$n; done
         echo 'echo pay' > zone/pay.sh; git mv README zone/README; {CLAIM}"
    ));
    lab.ok("git tf flow 1");
    let prompt = lab.read("../review.prompts");
    for part in
        ["> added zone/pay.sh", "> +echo pay", "> added gen/400", "> rename to zone/README", "is left out"]
    {
        assert!(prompt.contains(part), "{part}");
    }
    assert!(prompt.len() < 250_000, "{}", prompt.len());
}

#[test]
fn the_merge_follows_trunks_attributes_whatever_is_checked_out() {
    for (has_rule, code) in [("main", 0), ("other", 3)] {
        let lab = Lab::with_ticket();
        lab.ok(&format!(
            "mkdir log; echo start > log/NEWS; git add .; git commit -qm News; git branch other
             git switch -q {has_rule}; echo 'NEWS merge=union' > log/.gitattributes; git add .; git commit -qm Union; git switch -q main
             (cd $(git tf pickup 1); touch rain.txt; echo theirs >> log/NEWS; git add .; git commit -qm Rain)
             echo ours >> log/NEWS; git commit -qam Ours; git switch -q other"
        ));
        lab.exits(code, "git tf finish 1");
    }
}

#[test]
fn a_revert_is_attested_and_deployed_even_if_the_deploy_fails_at_first() {
    let lab = Lab::with_ticket();
    lab.ok(
        "git config ticket-flow.deploy 'test ! -e $LAB/down && ls > $LAB/live'; git tf flow 1; touch ../down",
    );
    let landing = lab.tip("main");
    lab.exits(4, "git tf reject 1 Wrong --revert")
        .says("drip-1 is reverted, but")
        .says("git tf reject drip-1 Wrong --revert");
    let revert = lab.tip("main");
    assert!(lab.read("../live").contains("rain.txt"));
    lab.ok("rm ../down; git tf reject 1 Wrong --revert");
    assert!(!lab.read("../live").contains("rain.txt"));
    let attestation = lab.json("git notes --ref tf show main");
    assert_eq!([&attestation["reverts"], &attestation["merge"]], [&landing, &revert]);
    assert_eq!(attestation["recipe"]["command"], "sh test.sh");
}
