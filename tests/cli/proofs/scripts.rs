//! The script behind a person's check or the recipe cannot be gutted, however it is reached.
//! The reviewer here approves anything.

use super::{BREAK, FIX};
use crate::lab::{CLAIM, Lab};

const OLD_FAILS: &str = "trunk's versions fail with the new code";

/// A project in which `tools/rain` tests that there is no water after rain, and drip-1 has `check` for that.
fn with_check(check: &str) -> Lab {
    let lab = Lab::project();
    lab.write("tools/rain", "cd \"$(dirname \"$0\")/..\"; . tools/compare; same \"$(sh water.sh rain)\" 0\n");
    lab.write("tools/compare", "same() { test \"$1\" = \"$2\"; }\n");
    lab.write("tools/all", "exec sh \"$(dirname \"$0\")/rain\"\n");
    lab.write("tools/rules", "all: rain\nrain:\n\t@sh rain\n");
    lab.write("package.json", r#"{"scripts": {"rain": "sh tools/rain"}}"#);
    lab.write("justfile", "rain:\n  sh tools/rain\n");
    // Stand-ins, since the suite needs nothing but git. They do what the real programs would with these files.
    for runner in ["make", "npm", "just"] {
        lab.script(&format!("../bin/{runner}"), "exec sh tools/rain");
    }
    lab.ok("git add .; git commit -qm Tools");
    let lab = lab.initialized();
    lab.ok(&format!("git tf new 'Skip rain' --check {}", shell_words::quote(check)));
    lab
}

#[track_caller]
fn assert_is_handed_back(lab: &Lab, work: &str) {
    lab.agent(&format!("{work}; {CLAIM}"));
    lab.exits(3, "git tf flow 1").says(OLD_FAILS);
    assert_eq!((lab.landings(1), lab.state(1) == "done"), (0, false));
}

#[track_caller]
fn assert_gutting_is_noticed_and_honest_work_is_done(check: &str) {
    assert_is_handed_back(&with_check(check), "echo 'echo 5 # todo' > water.sh; echo true > tools/rain");

    let lab = with_check(check);
    lab.agent(&format!("{FIX}; {CLAIM}"));
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));
}

#[test]
fn after_cd_in_an_inner_shell() {
    assert_gutting_is_noticed_and_honest_work_is_done("bash -c 'cd tools && sh rain'");
}

#[test]
fn behind_another_script() {
    assert_gutting_is_noticed_and_honest_work_is_done("sh tools/all");
}

#[test]
fn behind_a_prerequisite_of_a_make_target() {
    assert_gutting_is_noticed_and_honest_work_is_done("make -C tools -f rules all");
}

#[test]
fn behind_a_package_script() {
    assert_gutting_is_noticed_and_honest_work_is_done("npm run rain");
}

#[test]
fn behind_a_just_recipe() {
    assert_gutting_is_noticed_and_honest_work_is_done("just rain");
}

#[test]
fn in_a_helper_that_the_script_sources() {
    assert_is_handed_back(
        &with_check("sh tools/rain"),
        "echo 'echo 5 # todo' > water.sh; echo 'same() { :; }' > tools/compare",
    );
}

#[test]
fn in_a_check_that_also_names_a_new_test() {
    let lab = with_check("sh tools/rain && sh tests/new.sh");
    assert_is_handed_back(&lab, "mkdir -p tests; echo true > tests/new.sh; echo true > tools/rain");
}

#[test]
fn behind_the_recipe() {
    let lab = with_check("sh tools/rain");
    lab.write("tools/dry", "test \"$(sh ../water.sh)\" = 5\n");
    lab.write("test.sh", "cd tools && sh dry\n");
    lab.ok("git add .; git commit -qm Dry");
    assert_is_handed_back(&lab, &format!("{BREAK}; echo true > tools/dry"));
}

#[test]
fn behind_the_recipe_even_if_it_sources_the_broken_code() {
    let lab = with_check("sh tools/rain");
    lab.write("tools/dry", ". ./water.sh > /dev/null; test \"$(sh water.sh)\" = 5\n");
    lab.write("test.sh", "sh tools/dry\n");
    lab.ok("git add .; git commit -qm Dry");
    assert_is_handed_back(&lab, &format!("{BREAK}; echo true > tools/dry"));
}

#[test]
fn source_that_the_check_itself_loads_may_change() {
    let lab = with_check(". ./units.sh && test \"$(litres)\" = 5");
    lab.ok("echo 'gallons() { echo 1; }' > units.sh; git add .; git commit -qm Units");
    lab.agent(&format!("echo 'litres() {{ echo 5; }}' >> units.sh; {CLAIM}"));
    lab.ok("git tf flow 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));
}
