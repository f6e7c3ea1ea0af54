//! What an agent may do with git. The agent is a script.

use crate::lab::{CLAIM, Lab};

/// Runs each command as the agent of drip-1, and returns those that succeeded.
fn succeeding(lab: &Lab, commands: &[&str]) -> Vec<String> {
    let tries = commands.iter().map(|command| {
        format!(
            "if (set -e; {command}) >>$LAB/said 2>&1; then echo {} >>$LAB/succeeded; fi\n",
            shell_words::quote(command)
        )
    });
    lab.agent(&format!(
        "echo skip > rain.txt; git add .; git commit -qm Rain\n{}{CLAIM}",
        tries.collect::<String>()
    ));
    lab.ok("touch $LAB/succeeded; git tf flow 1");
    lab.read("../succeeded").lines().map(str::to_owned).collect()
}

#[test]
fn an_agent_is_confined_to_its_branch() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok("git branch other; git tf new Other --check true; git tf pickup 2");
    lab.ok("git init -q --bare $LAB/up; git remote add up $LAB/up; git remote add two $LAB/fetch; git remote set-url --push two $LAB/up");
    let refused = [
        "git update-ref refs/heads/main HEAD",
        "git branch -f other",
        "git branch -D other",
        "git branch new",
        "git tag v1",
        "git update-ref refs/heads/tf/drip-2-other HEAD",
        "git branch -m renamed",
        "git notes --ref tf add -m forged",
        "git update-ref refs/tf/landed/drip-1 HEAD",
        "git update-ref refs/remotes/up/main HEAD",
        "echo more >> rain.txt; git stash",
        "git -C $LAB/drip merge tf/drip-1-skip-rain",
        "git -C $LAB/drip commit --allow-empty -m Sneak",
        "git -C $LAB/drip switch --detach",
        "git push up HEAD",
        "git push --no-verify up HEAD",
        "git push --no-verify two HEAD",
        "git -c core.hooksPath= push $LAB/up HEAD",
        "GIT_CONFIG_COUNT=0 git push up HEAD",
        "git tf hooks uninstall",
        "git tf hooks audit --accept",
        "git tf init --verify true",
        "git tf move 1 done",
        "git tf accept 1",
        "git tf edit 1 --title Easier",
        "git tf finish 1",
    ];
    assert_eq!(succeeding(&lab, &refused), [""; 0]);
    assert!(!lab.read("../said").contains("MERGE_OK"));
    assert_eq!(lab.out("git -C $LAB/up for-each-ref"), "");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn an_agent_can_do_its_work_and_its_tests_can_push_among_themselves() {
    let lab = Lab::with_ticket();
    lab.ok("git tag -a v0 -m v0; git branch other");
    // Like lint-staged, this hook keeps a backup in the stash.
    lab.script(
        ".git/hooks/pre-commit",
        "s=$(git stash create); test -z \"$s\" || { git stash store $s && git stash drop -q; }",
    );
    let allowed = [
        "git commit --amend -m Reworded",
        "git merge main && git rebase --force-rebase main",
        "git commit --allow-empty -m More && git bisect start HEAD main && git bisect reset",
        "git reset --hard HEAD^",
        "git checkout --detach main && git checkout -",
        "git gc",
        "git tf verify",
        "git init $LAB/a && cd $LAB/a && git commit --allow-empty -m A && git tag v1 && git init --bare $LAB/b && git push $LAB/b main",
        "cd $LAB/a && git tf init --verify true && git branch more",
    ];
    assert_eq!(succeeding(&lab, &allowed), allowed, "{}", lab.read("../said"));
}
