use crate::lab::{CLAIM, Lab};

#[test]
fn a_ticket_lands_done_with_its_evidence_and_nothing_left_behind() {
    let lab = Lab::with_ticket();
    let before = lab.tip("main");
    lab.ok("git tf flow 1").says("drip-1 landed on main");
    let ticket = lab.ticket(1);
    assert_eq!(
        [&ticket["state"], &ticket["done_by"], &ticket["criteria"][0]["status"]],
        ["done", "proven", "proven"]
    );
    assert!(ticket["branch"].is_null() && ticket["worktree"].is_null());
    assert_eq!((lab.tip("main^1"), lab.tip("refs/tf/landed/drip-1")), (before, lab.tip("main")));
    let note = lab.json("git notes --ref tf show main");
    assert_eq!(note["tree"], lab.tip("main^{tree}"));
    assert_eq!(
        [&note["recipe"]["command"], &note["criteria"][0]["ran"]["command"]],
        ["sh test.sh", "test -f rain.txt"]
    );
    assert_eq!((lab.read("rain.txt"), lab.out("git status --porcelain")), ("skip\n".into(), String::new()));
    lab.assert_nothing_left_behind();
    assert_eq!(lab.out("git for-each-ref refs/tf/archive"), "");
    lab.ok("git tf flow 1; git tf finish 1; git fsck --strict").says("already done");
    assert_eq!((lab.calls(), lab.landings(1)), (1, 1));
}

#[test]
fn a_false_claim_is_handed_back_with_the_output() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; echo \"echo $((CALL == 1 ? 0 : 5))\" > water.sh; {CLAIM}"));
    lab.ok("git tf flow 1").says("Handing back (1 of 3)");
    assert!(!lab.prompt(1).contains("wrong amount") && lab.prompt(2).contains("> wrong amount of water"));
    assert_eq!((lab.calls(), lab.state(1), lab.read("water.sh")), (2, "done".into(), "echo 5\n".into()));
}

#[test]
fn after_three_hand_backs_it_is_escalated_and_the_work_stays() {
    let lab = Lab::with_ticket();
    let before = lab.tip("main");
    lab.agent(&format!("echo $CALL > try; {CLAIM}"));
    lab.exits(3, "git tf flow 1").says("the check of AC1 failed").says("git tf show drip-2");
    assert_eq!((lab.calls(), lab.tip("main")), (4, before));
    let escalation = lab.ticket(2);
    assert_eq!(
        [&escalation["title"], &escalation["state"], &escalation["type"]],
        ["blocked: Skip rain", "inbox", "bug"]
    );
    for heading in ["## Task", "## What was tried", "## Root-cause hypothesis", "## Suggested next step"] {
        assert!(escalation["description"].as_str().unwrap().contains(heading), "{heading}");
    }
    assert_eq!(lab.in_worktree(1, "git show HEAD:try").stdout, "4\n");
    assert_eq!(lab.out("git tf ready"), "");
    lab.exits(3, "git tf flow 1").says("waits for drip-2");

    lab.agent(&format!("touch rain.txt; {CLAIM}"));
    lab.ok("git tf note 1 'Make rain.txt'; git tf move 2 done; git tf flow 1");
    assert!(lab.prompt(5).contains("Make rain.txt"));
    assert_eq!(lab.state(1), "done");
}

#[test]
fn a_person_can_finish_an_escalated_ticket() {
    let lab = Lab::with_ticket();
    lab.agent(CLAIM);
    lab.exits(3, "git tf flow 1").says("changes nothing");
    lab.in_worktree(1, "touch rain.txt; git add .; git commit -qm Rain; git tf finish");
    assert_eq!([lab.state(1), lab.state(2)], ["done", "dropped"]);
}

#[test]
fn a_conflict_goes_back_to_the_agent() {
    let lab = Lab::with_ticket();
    lab.ok("git tf pickup 1; echo trunk > README; git commit -qam Trunk");
    lab.agent(&format!(
        "case $CALL in
           1) touch rain.txt; echo ticket > README;;
           2) git merge main || true;;
           3) git commit -qam 'With markers';;
           4) echo both > README;;
         esac; {CLAIM}"
    ));
    lab.ok("git tf flow 1");
    assert!(lab.prompt(2).contains("conflicts with main") && lab.prompt(2).contains("> README"));
    assert!(lab.prompt(3).contains("Conflicts are unresolved"));
    assert!(lab.prompt(4).contains("Conflict markers are committed"));
    assert_eq!(lab.read("README"), "both\n");
}

#[test]
fn hold_stops_before_landing_and_finish_runs_nothing_twice() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.verify 'echo >> $LAB/runs'; git tf verify --trunk; rm $LAB/runs");
    lab.ok("git tf flow 1 my-suffix --hold").says("git tf finish drip-1");
    assert_eq!((lab.landings(1), lab.ticket(1)["branch"].as_str()), (0, Some("tf/drip-1-my-suffix")));
    lab.ok("git tf diff 1").says("+skip");
    lab.ok("git tf finish 1; git tf diff 1 --stat").says("rain.txt");
    assert_eq!((lab.landings(1), lab.calls(), lab.read("../runs")), (1, 1, "\n".into()));
}

#[test]
fn a_held_ticket_is_judged_by_the_recipe_and_criteria_of_the_day_it_lands() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1 --hold; git tf edit 1 --check 'test -f snow.txt'");
    lab.exits(3, "git tf finish 1").says("the check of AC2 failed");
    lab.ok("git tf edit 1 --remove-ac AC2; git config ticket-flow.verify 'test ! -f rain.txt'");
    lab.exits(3, "git tf finish 1").says("the recipe failed");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn the_phases_can_be_run_one_by_one() {
    let lab = Lab::with_ticket();
    lab.exits(3, "git tf implement 1").says("git tf pickup drip-1");
    lab.ok("cd \"$(git tf pickup 1)\"; git tf implement; git tf verify").says("would land as done");
    assert_eq!(lab.landings(1), 0);
    lab.ok("git tf finish 1");
    assert_eq!((lab.state(1), lab.calls()), ("done".into(), 1));
}

#[test]
fn a_ticket_that_is_not_ready_is_refused_before_any_agent_starts() {
    let lab = Lab::with_ticket();
    lab.ok("git tf new Vague; git tf new Later --needs 1 --ac x; git tf new Epic -t epic --ac x; git tf new Idea --ac x; git tf move 5 inbox");
    for (number, why) in
        [(3, "waits for drip-1"), (4, "the epic drip-4 has no tickets"), (5, "not in the backlog")]
    {
        lab.exits(3, &format!("git tf flow {number}")).says(why);
    }
    lab.exits(3, "git tf pickup 2").says("has no criterion");
    assert_eq!((lab.calls(), lab.out("git branch --list 'tf/*'")), (0, String::new()));
}

#[test]
fn deploy_sees_trunk_without_the_users_edits_and_is_retried_after_a_failure() {
    let lab = Lab::with_ticket();
    lab.ok("echo draft >> README; git config ticket-flow.deploy 'test -f $LAB/up && cat README rain.txt >> $LAB/deployed'");
    lab.exits(4, "git tf flow 1").says("has landed, but the deploy command failed");
    lab.ok("touch ../up; git tf flow 1; git tf flow 1");
    assert_eq!((lab.read("../deployed"), lab.landings(1)), ("drip\nskip\n".into(), 1));
    lab.assert_nothing_left_behind();
}

#[test]
fn it_works_under_a_path_with_spaces_and_with_sha_256() {
    let lab = Lab::project_in("my drip's ü", "--object-format=sha256").initialized();
    lab.ok("git tf new 雨 --check 'test -f rain.txt'; mkdir sub; cd sub; git tf flow 1");
    assert_eq!((lab.state(1), lab.tip("main").len()), ("done".into(), 64));
    lab.assert_nothing_left_behind();
}
