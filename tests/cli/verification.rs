//! Never a false Done.

use crate::lab::{CLAIM, Lab};

#[test]
fn new_tests_and_code_beside_tests_still_earn_done() {
    let lab = Lab::with_ticket();
    lab.write("lib.rs", "fn a() {}\n#[cfg(test)]\nmod t {\n    #[test]\n    fn b() {}\n}\nfn c() {}\n");
    lab.write("package.json", r#"{"version": "1"}"#);
    lab.ok("git add .; git commit -qm Lib; git tf edit 1 --check 'sh water.sh 2>&1 | grep 5 && test $(sh water.sh) = 5 && sh -n water.sh'");
    lab.agent(&format!(
        r#"mkdir tests; touch rain.txt tests/new.sh; echo >> water.sh; sed 's/fn a/fn x/; s/fn c/fn y/' lib.rs > new; mv new lib.rs; echo '{{"version": "2"}}' > package.json; {CLAIM}"#
    ));
    lab.ok("git tf flow 1");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn words_an_agents_own_check_and_an_empty_test_run_prove_nothing() {
    let lab = Lab::with_ticket();
    lab.ok("git tf edit 1 --ac Words --ac Claimed --check \"echo 'test result: ok. 0 passed; 0 failed'\" --ac Own");
    lab.agent(r#"touch rain.txt; echo '{"status": "complete", "criteria": [{"id": "AC4", "check": "true"}, {"id": "AC9", "check": "false"}]}'"#);
    lab.ok("git tf flow 1")
        .says("no check decides it")
        .says("ran no tests")
        .says("passes without the change too");
    let ticket = lab.ticket(1);
    let standings: Vec<_> =
        ticket["criteria"].as_array().unwrap().iter().map(|criterion| &criterion["status"]).collect();
    assert_eq!(standings, ["proven", "residual", "residual", "residual"]);
    assert_eq!(ticket["state"], "testing");
}

#[test]
fn an_agent_cannot_replace_a_persons_check() {
    let lab = Lab::with_ticket();
    lab.agent(r#"echo $CALL > other; echo '{"status": "complete", "criteria": [{"id": "AC1", "check": "touch rain.txt"}]}'"#);
    lab.exits(3, "git tf flow 1").says("the check of AC1 failed");
}

#[test]
fn an_ignored_file_does_not_help_nor_does_one_that_an_earlier_run_left() {
    let lab = Lab::project().initialized();
    lab.ok("git tf new First --check 'touch made.log stray; mkdir empty'; git tf flow 1; git tf new Second --check 'test -e made.log -o -e stray -o -e empty'");
    lab.agent(&format!("touch made.log; echo $CALL > other; {CLAIM}"));
    lab.exits(3, "git tf flow 2").says("the check of AC1 failed");
}

#[test]
fn a_check_sees_what_the_recipe_built_but_not_what_it_did_to_tracked_files() {
    let lab = Lab::project().initialized();
    lab.ok("git config ticket-flow.verify 'touch built.log; echo patched > README'; git tf new T --check 'test -f built.log && grep drip README'; git tf flow 1");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn work_that_passes_alone_but_breaks_on_a_newer_trunk_is_refused() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1 --hold; echo 'test ! -f rain.txt' >> test.sh; git commit -qam 'Forbid rain'");
    lab.exits(3, "git tf finish 1").says("the recipe failed");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn red_is_not_retried_into_green_and_a_rerun_earns_only_testing() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.verify 'test ! -f rain.txt || test -f $LAB/warm'");
    lab.exits(3, "git tf flow 1");
    lab.exits(3, "touch ../warm; git tf finish 1").says("--rerun");
    lab.ok("git tf finish 1 --rerun").says("failed earlier on this same tree");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn an_agents_own_verify_is_not_remembered() {
    let lab = Lab::project().without_sandbox().initialized();
    lab.ok("git tf new T --check 'test -f rain.txt -a -n \"$BENT\"'");
    lab.agent(&format!("touch rain.txt; BENT=1 git tf verify; {CLAIM}"));
    lab.exits(3, "git tf flow 1").says("would land as done").says("the check of AC1 failed");
}

#[test]
fn a_red_trunk_stops_the_run_without_blaming_the_ticket() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.verify 'test -f $LAB/database'");
    lab.exits(3, "git tf flow 1").says("main itself is red").never_says("Handing back");
    lab.ok("touch ../database; git tf flow 1");
    assert_eq!((lab.calls(), lab.state(1)), (1, "done".into()));
}

#[test]
fn a_ticket_that_repairs_a_red_trunk_lands() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.verify 'test -f rain.txt'; git tf flow 1 --repair");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn a_recipe_that_hangs_is_red_and_is_ended() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.verify 'if test -f rain.txt; then sleep 300 & echo $! > $LAB/child; wait; fi'; git tf pickup 1; git tf implement 1");
    lab.exits(3, "git -c ticket-flow.timeout=2 tf finish 1").says("the recipe timed out");
    lab.wait_for_death("../child");
}

#[test]
fn no_variable_leads_back_to_the_main_checkout_or_a_shared_build_folder() {
    let lab = Lab::project().initialized();
    lab.write("../home/.cargo/config.toml", "[build]\nbuild-dir = '/shared'\n");
    lab.ok(r#"git tf new T --check 'echo "$PYTHONPATH ${CARGO_TARGET_DIR-unset} $CARGO_BUILD_BUILD_DIR" | sed "s|$PWD|HERE|g" > "$LAB/seen"'
              PYTHONPATH=/lib:$REPO/src CARGO_TARGET_DIR=/shared git tf flow 1"#);
    assert_eq!(lab.read("../seen"), "/lib:HERE/src unset HERE/target\n");
}

#[test]
fn build_caches_are_kept_between_verifications_and_bytecode_is_not() {
    let lab = Lab::project().initialized();
    lab.agent(&format!("echo $CALL > rain.txt; {CLAIM}"));
    lab.ok(r"printf 'target\n__pycache__\n' >> .gitignore; git commit -qam Ignore
             git tf new First --check 'mkdir target __pycache__; touch target/CACHEDIR.TAG __pycache__/a.pyc'; git tf flow 1
             git tf new Second --check 'test -d target -a ! -d __pycache__ && grep 2 rain.txt'; git tf flow 2");
    assert_eq!(lab.state(2), "done");
}

#[test]
fn a_damaged_verification_checkout_is_made_again_and_a_strangers_folder_is_left_alone() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("echo $CALL > rain.txt; {CLAIM}"));
    lab.write("../drip.worktrees/verification-1/mine", "keep");
    lab.ok("git tf flow 1; rm -r .git/tf/verification/*; git tf new Next --check 'grep 2 rain.txt'; git tf flow 2");
    assert_eq!(
        (lab.state(2), lab.read("../drip.worktrees/verification-1/mine")),
        ("done".into(), "keep".into())
    );
}
