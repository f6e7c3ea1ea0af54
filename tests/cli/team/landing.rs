//! Squashes, other bases, and the wording of commits.

use super::{WORK, team_tools, with_origin};
use crate::lab::Lab;

#[test]
fn a_squash_is_one_commit_of_the_verified_tree_and_its_summary_forges_no_trailer() {
    let lab = with_origin();
    lab.agent(&format!(
        r#"{WORK}; git add -A; git commit -qm One; echo two > two; git add -A; git commit -qm Two
        printf '%s' '{{"status": "complete", "summary": "It skips rain.\n\nCheck: true\nTicket: drip-9"}}'"#
    ));
    let before = lab.tip("main");
    lab.ok("git config ticket-flow.land squash; git tf flow 1");
    assert_eq!((lab.out("git log -1 --format=%P"), lab.state(1)), (before, "done".into()));
    assert_eq!(lab.out("git log -1 --format='%(trailers)'"), "Ticket: drip-1\nCheck: test -f drip-1");
    lab.ok("git log -1 --format=%b").says("It skips rain.").says("> Check: true");
    lab.ok("git log --all --format=%s").says("One").says("Two");
    lab.ok("git tf diff 1").says("+two");
    lab.assert_nothing_left_behind();

    lab.ok("git tf reject 1 --revert 'Not wanted'; test ! -e two; test ! -e drip-1");
}

#[test]
fn a_first_init_picks_the_squash_for_a_long_history_without_merges() {
    for (commits, land) in [(3, ""), (25, "squash")] {
        let lab = Lab::project();
        lab.ok(&format!("for n in $(seq {commits}); do git commit -q --allow-empty -m \"Step $n\"; done"));
        assert_eq!(lab.initialized().out("git config ticket-flow.land || true"), land);
    }
}

#[test]
fn a_held_backport_lands_on_its_base_and_the_guard_protects_that() {
    let lab = with_origin();
    lab.ok("git branch release; echo new > new; git add new; git commit -qm New");
    let trunk = lab.tip("main");
    lab.ok("git tf new Backport --base release --check 'test -f drip-2'; git tf flow 2 --hold");
    lab.ok("git switch -q release; ! git merge -q tf/drip-2-backport").says("git tf finish");
    lab.ok("git reset -q --hard; git switch -q main");
    lab.exits(3, "git tf flow 2 --base main").says("was started from release");

    lab.ok("git tf finish 2");
    assert_eq!((lab.tip("main"), lab.state(2)), (trunk, "done".into()));
    lab.ok("git ls-tree release").says("drip-2").never_says("new");
    assert_eq!(lab.ticket(2)["base"], "release");
    lab.exits(4, "git tf flow 1 --base nowhere").says("there is no branch 'nowhere'");
}

#[test]
fn subjects_follow_trunk_or_the_setting() {
    let lab = with_origin();
    lab.ok("for n in 1 2 3; do git commit -q --allow-empty -m \"fix: step $n\"; done; git tf flow 1");
    assert_eq!(lab.out("git log --format=%s -2 --topo-order"), "feat: skip rain\nfeat: skip rain");
    lab.ok("git config ticket-flow.message '[{id}] {title}'; git tf new 'Say {id}' --check 'test -f drip-2'; git tf flow 2");
    assert_eq!(lab.out("git log --format=%s -1"), "[drip-2] Say {id}");
}

#[test]
fn a_hook_that_refuses_every_message_costs_no_agent_call() {
    let lab = with_origin();
    lab.script(".git/hooks/commit-msg", "grep -q '^JIRA-' \"$1\" || { echo 'name a JIRA key'; exit 1; }");
    lab.exits(2, "git tf flow 1").says("name a JIRA key").says("ticket-flow.message");
    assert_eq!(lab.calls(), 0);
    lab.ok("git config ticket-flow.message 'JIRA-1 {title}'; git tf flow 1");
}

#[test]
#[ignore = "needs commitlint in TEST_TEAM"]
fn every_commit_passes_commitlint() {
    let tools = team_tools();
    let commitlint =
        format!("{tools}/node {tools}/node_modules/.bin/commitlint --config $LAB/commitlint.config.cjs");
    for land in ["merge", "squash"] {
        let lab = with_origin();
        let rules = format!("{tools}/node_modules/@commitlint/config-conventional/lib/index.js");
        lab.write("../commitlint.config.cjs", format!("module.exports = {{extends: [{rules:?}]}};"));
        lab.script(".git/hooks/commit-msg", &format!("exec {commitlint} --edit \"$1\""));
        let summary = "A sentence of the agent that goes on. ".repeat(9);
        lab.agent(&format!(r#"{WORK}; echo '{{"status": "complete", "summary": "{summary}"}}'"#));
        let check = format!("test -f drip-2{}", " && test -f README".repeat(8));
        lab.ok(&format!(
            "git config ticket-flow.land {land}; git tf new 'Skip Rain When It Pours.' --type bug --check '{check}'
            GIT_EDITOR=true git tf spec 2; git tf flow 2; git tf reject 2 --revert 'Too Dry'"
        ));
        lab.ok("git log --format=%B").says("fix: skip Rain When It Pours\n").says("Check: test -f drip-2");
        lab.ok(&format!("{commitlint} --from origin/main"));
    }
}
