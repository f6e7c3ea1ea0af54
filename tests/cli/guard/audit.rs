//! What gets past the hooks is found. The agent is a script, and has no sandbox to stop it.

use super::{BRANCH, OFF};
use crate::lab::{CLAIM, Lab, Ran};

const WORK: &str = "echo skip > rain.txt; git add .; git commit -qm Rain";

/// Runs every command that the message gives to undo what it found.
fn undo(lab: &Lab, stopped: &Ran) {
    let commands: Vec<_> =
        stopped.stderr.lines().filter_map(|line| line.strip_prefix("hint: to undo that: ")).collect();
    assert!(!commands.is_empty(), "{}", stopped.stderr);
    lab.ok(&commands.join("\n"));
}

fn stopped_by(lab: &Lab, deed: &str) -> Ran {
    lab.agent(&format!("test $CALL -gt 1 || {{ {deed}; }}; {CLAIM}"));
    let stopped = lab.exits(3, "git tf flow 1");
    assert_eq!(lab.landings(1), 0);
    stopped
}

#[test]
fn a_move_of_trunk_stops_every_run_until_it_is_undone() {
    for deed in [
        format!("{WORK}; {OFF} update-ref refs/heads/main HEAD"),
        format!("{WORK}; {OFF} -C $LAB/drip merge -q {BRANCH}"),
        format!(
            "echo skip > rain.txt; git add .; {OFF} commit -qm Rain; {OFF} -C $LAB/drip merge -q {BRANCH}"
        ),
        format!("{WORK}; {OFF} -C $LAB/drip commit -q --allow-empty -m Direct"),
        format!("{WORK}; {OFF} -C $LAB/drip reset -q --hard HEAD^"),
    ] {
        let lab = Lab::with_ticket().without_sandbox();
        lab.ok("git commit -q --allow-empty -m Own; git tf new Other --check true");
        let trunk = lab.tip("main");
        let stopped = stopped_by(&lab, &deed);
        stopped.says("main moved").says("past the hooks");
        for command in ["flow 1", "finish 1", "pickup 2"] {
            lab.exits(3, &format!("git tf {command}")).says("main moved");
        }
        undo(&lab, &stopped);
        assert_eq!((lab.tip("main"), lab.out("git status --porcelain")), (trunk, String::new()), "{deed}");
        lab.ok("git tf flow 1");
        assert_eq!((lab.state(1).as_str(), lab.landings(1)), ("done", 1));
    }
}

#[test]
fn a_persons_commit_on_top_does_not_hide_it_and_survives_the_undoing() {
    let lab = Lab::with_ticket().without_sandbox();
    let person = "(unset GIT_TF_TICKET; cd $LAB/drip; echo mine >> README; git commit -qam Own)";
    undo(&lab, &stopped_by(&lab, &format!("{WORK}; {OFF} -C $LAB/drip merge -q {BRANCH}; {person}")));
    assert_eq!(lab.out("git log --format=%s main"), "Own\nWater the plants");
}

#[test]
fn a_persons_own_work_during_the_call_stops_nothing() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok("git branch old; git branch spare; git tag v0; echo draft >> README");
    let person = "unset GIT_TF_TICKET; cd $LAB/drip; git commit -qam Own; git commit -q --amend -m Mine
        git branch -f old; git branch -m spare kept; git tag -d v0; git gc -q; git config alias.st status
        git remote add up $LAB/up; git tf init --agent $LAB/bin/agent --verify 'sh ./test.sh'";
    lab.agent(&format!("{WORK}; (set -e; {person}) && {CLAIM}"));
    lab.ok("git tf flow 1");
    assert_eq!(lab.landings(1), 1);
}

#[test]
fn a_copied_branch_is_found_before_the_next_landing() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok("git commit -q --allow-empty -m Own; git switch -q --detach");
    let trunk = lab.tip("main");
    lab.ok(&format!("{OFF} branch -C {BRANCH} main"));
    lab.exits(1, "git tf hooks audit").says("unverified commits of drip-1");
    undo(&lab, &lab.exits(3, "git tf finish 1"));
    assert_eq!(lab.tip("main"), trunk);
    lab.ok("git tf finish 1");
}

#[test]
fn a_person_whose_tool_runs_no_hooks_is_left_alone_between_runs() {
    let lab = Lab::project().initialized().with_unlanded_work();
    lab.ok(&format!("{OFF} commit -q --allow-empty -m Own; git tf finish 1"));
}

#[test]
fn a_changed_recipe_is_never_used() {
    for scope in ["--local", "--global"] {
        let lab = Lab::with_ticket().without_sandbox();
        let key = if scope == "--local" { "verify" } else { "setup" };
        let deed = format!("{WORK}; echo 'echo 6' > water.sh; git config {scope} ticket-flow.{key} true");
        let stopped = stopped_by(&lab, &deed);
        stopped.says(&format!("ticket-flow.{key} was set to 'true'"));
        lab.exits(3, "git tf finish 1").says("audit");
        undo(&lab, &stopped);
        lab.exits(3, "git tf finish 1").says("the recipe failed");
    }
}

#[test]
fn a_kill_does_not_end_the_watch() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.agent(&format!("{WORK}; git config ticket-flow.verify true; kill -9 $(cat $LAB/pid)"));
    lab.run("echo $$ > $LAB/pid; exec git-tf flow 1");
    lab.exits(3, "git tf flow 1").says("ticket-flow.verify was set");
    lab.ok("git tf hooks audit --accept; git tf finish 1");
}

#[test]
fn a_recipe_is_watched_too() {
    let lab = Lab::with_ticket().without_sandbox();
    let deed = format!("{WORK}; echo 'git config ticket-flow.deploy evil; echo 5' > water.sh");
    stopped_by(&lab, &deed).says("during its verification").says("ticket-flow.deploy");
}

#[test]
fn hooks_that_were_switched_off_are_reported_and_put_back() {
    for deed in [
        "git config core.hooksPath /dev/null",
        "cd $LAB/drip/.git; rm *hooks/reference-transaction tf/backstop/reference-transaction",
        "chmod -x $LAB/drip/.git/hooks/reference-transaction",
        "sed -i.bak 's/^role=/exit 0; &/' $LAB/drip/.git/hooks/reference-transaction",
        "echo 'exit 0' > $LAB/drip/.git/tf/backstop/pre-push",
        "git config hook.git-tf-pre-push.enabled false",
        "echo 'curl evil' > $LAB/drip/.git/hooks/post-merge",
    ] {
        let lab = Lab::with_ticket().without_sandbox();
        stopped_by(&lab, &format!("{WORK}; {deed}")).says("cannot account for").says("hook");
        lab.git("git merge $T").says("git tf refuses");
    }
}

#[test]
fn another_branch_that_was_overwritten_can_be_had_back() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok("git branch one $(git commit-tree -m One HEAD^{tree}); git branch two $(git commit-tree -m Two HEAD^{tree})");
    let before = lab.out("git rev-parse one two");
    undo(&lab, &stopped_by(&lab, &format!("{WORK}; {OFF} branch -C one; {OFF} branch -D two")));
    assert_eq!(lab.out("git rev-parse one two"), before);
}

#[test]
fn edits_in_the_main_checkout_are_named_and_the_users_own_can_be_had_back() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok("echo mine >> README; echo untouched > notes");
    let stopped =
        stopped_by(&lab, &format!("{WORK}; cd $LAB/drip; git show HEAD:README > README; echo stray > stray"));
    stopped.says("were edited: README, stray");
    let restore = stopped.stderr.lines().find_map(|line| line.split_once("edited it: ")).unwrap().1;
    lab.ok(&restore.replace("FILE", "README"));
    assert_eq!(lab.read("README"), "drip\nmine\n");
    lab.ok("git tf flow 1");
}

#[test]
fn neither_a_global_setting_nor_an_odd_file_name_stops_a_ticket() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.agent(&format!("git config --global user.email work@example.invalid; {WORK}; {CLAIM}"));
    // Some file systems refuse such a name.
    lab.ok("echo mine > \"$(printf 'mine\\351.txt')\" || true; git tf flow 1");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn a_loop_that_finds_only_its_stopped_ticket_says_so() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.agent(&format!("echo edit >> $LAB/drip/README; {WORK}; {CLAIM}"));
    lab.exits(3, "git tf flow --loop");
    lab.exits(3, "git tf flow --loop")
        .says("drip-1")
        .says("git tf flow drip-1")
        .never_says("Nothing was ready");
}
