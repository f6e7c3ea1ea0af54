//! What setup installs, when it runs, and what each command gets.

use super::{begin_tests_with, set, ticket_for};
use crate::lab::Lab;

/// As pip does, its setup adds what is listed and removes nothing. The tests need the package `valve`.
fn with_packages(list: &str) -> Lab {
    let lab = Lab::project().initialized();
    lab.write(list, "valve\n");
    begin_tests_with(&lab, "test -f node_modules/valve || { echo 'no valve'; exit 1; }");
    let install =
        format!("mkdir -p node_modules; for name in $(cat {list}); do touch node_modules/$name; done");
    set(
        &lab,
        "setup",
        &format!("basename \"$PWD\" >> $LAB/setups; git describe --always --dirty; {install}"),
    );
    lab
}

fn setups_in_verification(lab: &Lab) -> usize {
    lab.read("../setups").matches("verification").count()
}

#[test]
fn a_dropped_dependency_is_gone_whatever_its_list_is_called() {
    let unknown_name = cfg!(target_os = "linux").then_some("parts");
    for list in ["requirements.txt"].into_iter().chain(unknown_name) {
        let lab = with_packages(list);
        lab.ok("mkdir node_modules; touch node_modules/valve");
        ticket_for(&lab, "a", &format!(": > {list}"));
        lab.exits(3, "git tf pickup 1; git tf implement 1; git tf finish 1").says("no valve");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn setup_runs_only_when_its_inputs_differ() {
    let lab = with_packages("requirements.txt");
    for (number, file) in [(1, "a"), (2, "b")] {
        ticket_for(&lab, file, "echo '# more' >> test.sh");
        lab.ok(&format!("git tf flow {number}"));
    }
    assert_eq!((lab.state(2), setups_in_verification(&lab)), ("done".into(), 1));
    lab.ok("echo pump >> requirements.txt; git commit -qam Pump; git tf verify --trunk");
    assert_eq!(setups_in_verification(&lab), 2);
}

#[test]
fn what_a_tickets_tests_leave_reaches_no_other_ticket_and_no_deploy() {
    let lab = with_packages("requirements.txt");
    set(&lab, "deploy", "ls node_modules >> $LAB/deployed");
    ticket_for(&lab, "a", "");
    lab.ok("git tf edit 1 --ac AC1 --check 'touch node_modules/pump left.log; test -f a'; git tf flow 1");
    assert_eq!(lab.read("../deployed"), "valve\n");
    for (number, left) in [(2, "node_modules/pump"), (3, "left.log")] {
        ticket_for(&lab, "b", &format!("echo 'test -f {left}' >> test.sh"));
        lab.exits(3, &format!("git tf pickup {number}; git tf implement {number}; git tf finish {number}"));
    }
}

#[test]
fn what_an_agents_own_verify_installs_is_not_used_again() {
    let lab = with_packages("requirements.txt").without_sandbox();
    set(
        &lab,
        "setup",
        "mkdir -p node_modules; for name in $(cat requirements.txt) $ALSO; do touch node_modules/$name; done",
    );
    ticket_for(&lab, "a", ": > requirements.txt; ALSO=valve git tf verify > $LAB/own");
    lab.exits(3, "git tf pickup 1; git tf implement 1; git tf finish 1").says("no valve");
    assert!(lab.read("../own").contains("would land"));
}

#[test]
fn a_changed_manifest_is_in_doubt_if_only_the_users_packages_were_there() {
    let lab = Lab::project().initialized();
    lab.ok("echo {} > package.json; git add -A; git commit -qm Package; mkdir node_modules; touch node_modules/valve");
    ticket_for(&lab, "a", "echo '{ }' > package.json");
    lab.ok("git tf flow 1").says("with a copy of your node_modules");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn every_setup_has_its_teardown_with_the_same_slot_and_port() {
    let lab = Lab::with_ticket();
    let container = "$LAB/containers/$GIT_TF_SLOT-$GIT_TF_PORT";
    lab.ok("mkdir $LAB/containers");
    begin_tests_with(&lab, &format!("test -d {container} || exit 1"));
    set(&lab, "setup", &format!("mkdir {container}"));
    set(&lab, "teardown", &format!("rmdir {container}"));
    set(&lab, "deploy", &format!("test -d {container}"));
    lab.ok("git tf flow 1").never_says("failed with");
    assert_eq!((lab.state(1), lab.out("ls $LAB/containers")), ("done".into(), String::new()));
}

#[test]
fn only_the_recipe_and_the_checks_get_ci_and_the_users_value_stays() {
    let lab = Lab::project().initialized();
    let note = "echo $GIT_TF_ROLE=$CI >> $LAB/seen";
    begin_tests_with(&lab, note);
    set(&lab, "setup", note);
    ticket_for(&lab, "a", note);
    lab.ok("git tf flow 1; CI=no git tf verify --trunk");
    assert_eq!(lab.out("sort -u $LAB/seen"), "implement=\nrecipe=no\nrecipe=true\nsetup=");
}

#[test]
fn check_jobs_keeps_verifications_apart() {
    let lab = Lab::project().initialized();
    begin_tests_with(&lab, "mkdir $LAB/db || touch $LAB/collided; sleep 0.3; rmdir $LAB/db");
    lab.agent(&format!("touch $GIT_TF_TICKET; {}", crate::lab::CLAIM));
    set(&lab, "checkJobs", "1");
    lab.ok("for n in 1 2 3; do git tf new Step --check \"test -f drip-$n\"; done; git tf flow --parallel");
    assert!(lab.state(3) == "done" && !lab.has("../collided"));
    set(&lab, "checkJobs", "0");
    lab.exits(4, "git tf verify --trunk").says("not a whole number above 0");
}

#[test]
fn a_first_dependency_that_nothing_installs_is_not_the_agents_fault() {
    let lab = Lab::project().initialized();
    lab.write("package.json", "{}");
    begin_tests_with(
        &lab,
        r#"test ! -f a || test -d node_modules/valve || { echo "Cannot find module 'valve'"; exit 1; }"#,
    );
    let adds = r#"test $CALL = 1 || echo '{"dependencies": {"valve": "1"}}' > package.json"#;
    ticket_for(&lab, "a", adds);
    lab.exits(2, "git tf flow 1").says("adds 'valve' to package.json").says("git config ticket-flow.setup");
    assert_eq!(lab.calls(), 2, "only the import of what it had not declared went back");
    set(&lab, "setup", "mkdir -p node_modules/valve");
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 2));
}

/// The setup command is as strict as pnpm's and poetry's: the lockfile must name just what the manifests do.
#[test]
fn the_code_from_before_can_be_set_up_when_a_ticket_adds_test_dependencies() {
    let names = "cat package.json */package.json | grep -o 'pkg-[a-z]*' | sort";
    let old = r#"{"dependencies": {"pkg-pipe": "1"}}"#;
    let for_tests = r#"{"dependencies": {"pkg-pipe": "1"}, "devDependencies": {"pkg-gauge": "1"}}"#;
    let for_source = r#"{"dependencies": {"pkg-pipe": "1", "pkg-valve": "1"}}"#;
    let for_both =
        r#"{"dependencies": {"pkg-pipe": "1", "pkg-valve": "1"}, "devDependencies": {"pkg-gauge": "1"}}"#;
    let replaced = r#"{"dependencies": {"pkg-valve": "1"}, "devDependencies": {"pkg-gauge": "1"}}"#;
    for (root, member, state) in [
        (for_both, old, "done"),
        (old, for_tests, "done"),
        (for_tests, for_source, "done"),
        // The old code would fail for want of its own dependency, which proves nothing.
        (replaced, old, "testing"),
    ] {
        let lab = Lab::project().initialized();
        lab.write("package.json", old);
        lab.write("pump/package.json", old);
        lab.ok(&format!("{names} > pnpm-lock.yaml; git add -A; git commit -qm Packages"));
        set(&lab, "setup", &format!("{names} | cmp - pnpm-lock.yaml"));
        let edits = format!("echo '{root}' > package.json; echo '{member}' > pump/package.json");
        ticket_for(&lab, "a", &format!("{edits}; {names} > pnpm-lock.yaml"));
        lab.ok("git tf flow 1");
        assert_eq!(lab.state(1), state, "{edits}");
    }
}

/// As with a `prepare` script that runs `tsc`.
#[test]
fn a_setup_that_compiles_the_new_test_does_not_keep_its_check_from_running_before() {
    let compile = "test ! -f tests/new.sh || cat pump.sh || { echo 'error TS2307'; exit 2; }; mkdir -p node_modules; cp tests/* node_modules";
    for (check, state) in
        [("sh compile.sh && sh node_modules/new.sh", "done"), ("sh node_modules/new.sh", "testing")]
    {
        let lab = Lab::project().initialized();
        lab.write("compile.sh", compile);
        lab.write("tests/old.sh", "true");
        lab.ok("git add -A; git commit -qm Compile; git tf new Water --ac 'It waters'");
        set(&lab, "setup", "sh compile.sh");
        let answer = serde_json::json!({"status": "complete", "criteria": [{"id": "AC1", "check": check}]});
        lab.agent(&format!("echo 'echo 5' > pump.sh; echo 'sh pump.sh' > tests/new.sh; echo '{answer}'"));
        lab.ok("git tf flow 1").says("error TS2307");
        assert_eq!((lab.state(1), lab.calls()), (state.into(), 1), "{check}");
    }
}
