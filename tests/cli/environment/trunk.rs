//! The first green, and what `verify --trunk` says.

use super::{begin_tests_with, set, ticket_for};
use crate::lab::{CLAIM, Lab};

/// Runs the command that `verify --trunk` gives for its first cause, which must have `words` and must cure it.
#[track_caller]
fn assert_cured(lab: &Lab, words: &str) {
    let report: serde_json::Value =
        serde_json::from_str(&lab.exits(1, "git tf verify --trunk --json").stdout).unwrap();
    let causes = report["causes"].as_array().unwrap();
    assert!(causes.len() == 1 && causes[0]["what"].as_str().unwrap().contains(words), "{report}");
    let cure = causes[0]["cure"]["command"].as_str().unwrap();
    lab.ok(&format!("export GIT_EDITOR='echo Add >'; {cure}; git tf verify --trunk")).says("main is green");
}

#[test]
fn no_agent_starts_on_a_red_trunk_unless_it_is_to_repair_it() {
    let lab = Lab::with_ticket();
    lab.ok("echo 'echo 4' > water.sh; git commit -qam Break");
    for command in ["flow 1", "flow --parallel", "pickup 1; git tf implement 1"] {
        lab.exits(3, &format!("git tf {command}")).says("main itself is red").says("--repair");
    }
    assert_eq!(lab.calls(), 0);
    lab.ok("git tf status").says("trunk was red");
    lab.agent(&format!("touch rain.txt; test $CALL = 1 || echo 'echo 5' > water.sh; {CLAIM}"));
    lab.ok("git tf flow 1 --repair");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 2));
    lab.ok("git tf status").never_says("trunk was red");
}

#[test]
fn a_setup_that_trunk_has_broken_is_named_and_can_be_repaired() {
    let lab = Lab::with_ticket();
    set(&lab, "setup", "test -f README");
    lab.ok("git tf verify --trunk; git rm -q README; git commit -qm Break; git tf new Other");
    lab.exits(4, "git tf flow 1").says("verify --trunk").says("--repair");
    lab.exits(4, "git tf flow 2").says("in a fresh clone of main");
    assert_eq!((lab.state(2), lab.calls()), ("backlog".into(), 0));
    lab.agent(&format!("touch README rain.txt; {CLAIM}"));
    lab.ok("git tf flow 1 --repair; git tf verify --trunk");
    assert_eq!(lab.landings(1), 1);
}

#[test]
fn trunk_is_tested_again_only_for_another_recipe_or_setup() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1").says("The recipe on trunk passed");
    ticket_for(&lab, "b", "");
    lab.ok("git tf flow 2").never_says("on trunk");
    ticket_for(&lab, "c", "");
    set(&lab, "setup", "false");
    lab.exits(4, "git tf flow 3").says("the setup command failed").never_says("is red");
    assert_eq!(lab.calls(), 2);
}

#[test]
fn a_project_with_no_tests_yet_is_exempt() {
    let lab = Lab::project().initialized();
    lab.ok("git rm -q test.sh; git commit -qm Empty; git tf verify --trunk").says("no tests yet");
    ticket_for(&lab, "a", "test $CALL = 1 || echo true > test.sh");
    lab.ok("git tf flow 1");
    assert_eq!((lab.landings(1), lab.calls()), (1, 2));
}

#[test]
fn the_local_files_that_the_tests_need_are_found_among_many() {
    let lab = Lab::project().initialized();
    begin_tests_with(&lab, "test -f 'b c.log' && test -f f.log || exit 1");
    lab.ok("touch a.log 'b c.log' d.log e.log f.log g.log scratch");
    assert_cured(&lab, "a copy of your b c.log, f.log, which git ignores");
}

#[test]
fn a_file_that_was_never_added_is_named() {
    let lab = Lab::project().initialized();
    begin_tests_with(&lab, "test -f plants.csv || exit 1");
    lab.ok("touch plants.csv a.log");
    assert_cured(&lab, "plants.csv, which git does not track");
}

#[test]
fn a_sibling_folder_is_named() {
    let lab = Lab::project().initialized();
    lab.write("../pumps/flow.sh", "");
    begin_tests_with(&lab, ". ../pumps/flow.sh");
    assert_cured(&lab, "../pumps");
}

#[test]
fn ci_is_named() {
    let lab = Lab::project().initialized();
    begin_tests_with(&lab, "test -z \"$CI\" || exit 1");
    assert_cured(&lab, "without CI=true");
}

#[test]
fn a_missing_extra_is_named() {
    let lab = Lab::project().initialized();
    lab.write("pyproject.toml", "[project.optional-dependencies]\ndocs = ['sphinx']\nqa = ['PyYAML>=6']\n");
    lab.script(
        "../bin/uv",
        "mkdir -p node_modules; test \"$*\" != 'sync --extra qa' || touch node_modules/yaml",
    );
    set(&lab, "setup", "uv sync");
    begin_tests_with(&lab, "test -f node_modules/yaml || { echo \"No module named 'yaml'\"; exit 1; }");
    assert_cured(&lab, "the extra 'qa'");
}

#[test]
fn skipped_tests_are_reported_with_the_file_that_they_lack() {
    let lab = Lab::project().initialized();
    begin_tests_with(
        &lab,
        "test -f words.log && echo '=== 10 passed in 0.1s ===' || echo '=== 1 passed, 9 skipped in 0.1s ==='",
    );
    lab.ok("touch words.log; git tf verify --trunk")
        .says("skipped 9 of 10 tests")
        .says("a copy of your words.log");
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_lands_while_another_copy_is_tested() {
    let lab = Lab::with_ticket();
    lab.write("../installed/valve.sh", "open=yes\n");
    lab.write("valve.sh", "open=yes\n");
    begin_tests_with(&lab, ". ${VALVE:-$LAB/installed}/valve.sh");
    lab.exits(3, "git tf flow 1").says("some other copy").says("valve.sh");
    lab.ok("git tf pickup 1");
    lab.in_worktree(1, "touch rain.txt; git add .; git commit -qm Rain");
    lab.exits(3, "git tf finish 1").says("some other copy");
    set(&lab, "verify", "VALVE=. sh test.sh");
    lab.ok("git tf finish 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 0));
}
