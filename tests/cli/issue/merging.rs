//! After the pull request is merged, or closed, on GitHub.

use super::{BRANCH, FLOW, Story};

impl Story {
    fn ready() -> Self {
        let story = Self::private();
        story.flow(0);
        story
    }

    /// Merges on the forge, with a git command that takes the branch.
    pub(super) fn merge(&self, command: &str) {
        self.colleague("main", &format!("{command} origin/{BRANCH}"));
        let (head, merge) = (self.remote(&format!("rev-parse {BRANCH}")), self.remote("rev-parse main"));
        self.remote(&format!("update-ref refs/pull/2/head {head}"));
        self.remote(&format!("branch -D {BRANCH}"));
        let pull = &mut self.forge.state().items[1];
        (pull["state"], pull["headRefOid"]) = ("MERGED".into(), head.into());
        pull["mergeCommit"]["oid"] = merge.into();
    }
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn the_guard_lets_a_merge_through_and_the_ticket_closes() {
    let story = Story::ready();
    story.exits(128, &format!("git merge --ff-only {BRANCH}"));
    story.merge("git merge -q --no-ff --no-edit");
    story.ok("git pull -q --ff-only; test -e tests/rain.sh");
    story.ok("git tf sweep").says("Moved drip-1 to done");
    story.assert_nothing_left_behind();
    story.flow(0).says("drip-1 is done");
    story.ok("git tf show 1").says("proven");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_squash_onto_a_trunk_that_moved_is_done_if_the_checks_pass_there() {
    let story = Story::ready();
    story.colleague("main", "echo news > NEWS");
    story.merge("git merge -q --squash");
    story.flow(0).says("drip-1 is done").says("git pull").never_says("--rebase");
    story.assert_nothing_left_behind();
    story.ok("git pull -q --ff-only; test -e tests/rain.sh");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_trunk_with_commits_of_its_own_is_told_to_pull_with_a_rebase() {
    let story = Story::ready();
    story.merge("git merge -q --squash");
    story.ok("git commit -q --allow-empty -m Mine");
    story.flow(0).says("drip-1 is done").says("git pull --rebase");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn what_was_merged_is_not_done_on_the_evidence_for_something_else() {
    for (branch, change) in [("main", "echo 'exit 1' > test.sh"), (BRANCH, "echo theirs > theirs")] {
        let story = Story::ready();
        story.colleague(branch, change);
        story.merge("git merge -q --squash");
        story.flow(0).says("drip-1 is in testing");
        story.assert_nothing_left_behind();
    }
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_closed_pull_request_waits_and_newer_commits_outlive_a_merge() {
    let story = Story::ready();
    story.in_worktree(1, "echo later >> README; git commit -qam Later");
    story.forge.state().items[1]["state"] = "CLOSED".into();
    story.flow(2).says("gh pr reopen");
    let tip = story.tip(BRANCH);
    story.merge("git merge -q --squash");
    story.flow(0).says("has commits newer than the landing");
    assert_eq!(story.tip(BRANCH), tip);
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn commits_whose_push_failed_outlive_a_merge() {
    for keeps_head in [true, false] {
        let story = Story::private().drafted();
        story.script("../forge/octo/demo.git/hooks/pre-receive", "rm \"$0\"; exit 1");
        story.exits(4, FLOW).says("could not push");
        let tip = story.tip(BRANCH);
        story.colleague(BRANCH, "echo theirs > theirs");
        story.merge("git merge -q --squash");
        if !keeps_head {
            story.remote("update-ref -d refs/pull/2/head");
        }
        story.flow(0).says("has commits newer than the landing");
        assert_eq!(story.tip(BRANCH), tip);
    }
}
