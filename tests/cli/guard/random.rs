//! Seeded sequences of git commands. `TEST_SEEDS=200` makes a longer run.

use std::collections::HashSet;

use super::{BRANCH, OFF};
use crate::lab::Lab;

/// `$A` and `$B` are branches, and `$R` is any revision.
const COMMANDS: &[&str] = &[
    "git commit --allow-empty -m $N",
    "echo $N > file$N; git add file$N; git commit -m $N",
    "git switch --ignore-other-worktrees $A",
    "git switch main",
    "git switch --detach $R",
    "git merge $R",
    "git merge --no-ff $R",
    "git pull --no-rebase . $A",
    "git pull --rebase . $A",
    "git rebase $R",
    "git reset --hard $R",
    "git reset --soft $R",
    "git checkout -B $A $R",
    "git branch -f $A $R",
    "git branch -M $A $B",
    "git branch -C $A $B",
    "git branch -D $A",
    "git update-ref refs/heads/$A $R",
    "git update-ref -d refs/heads/$A",
    "git fetch . +$A:$B",
    "git push . +$A:$B",
    "$OFF update-ref refs/heads/$A $R",
    "git pack-refs --all",
    "git gc --prune=now",
];
const STEPS: usize = 30;

#[test]
fn no_sequence_puts_a_tickets_commit_on_trunk_unreported_or_loses_one() {
    for seed in 0..std::env::var("TEST_SEEDS").map_or(4, |seeds| seeds.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let flags =
            if seed % 4 == 3 && Lab::folder("probe").has_reftable() { "--ref-format=reftable" } else { "" };
        let lab = Lab::project_in("drip", flags).initialized().with_unlanded_work();
        // The ticket's commits as the test knows them: those that were made on its branch.
        let mut made: HashSet<_> =
            lab.out(&format!("git rev-list main..{BRANCH}")).lines().map(str::to_owned).collect();
        lab.ok(&format!(
            "git branch one {BRANCH}; git branch two; git -C {} switch -q --detach",
            lab.worktree(1)
        ));
        let mut history = Vec::new();
        for step in 0..STEPS {
            let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
            let branches = ["main", "main", BRANCH, "one", "two"];
            let (a, b) = (pick(&branches), pick(&branches));
            let revision = format!("{}{}", pick(&branches), pick(&["", "", "^"]));
            let command = format!("N={step} A={a} B={b} R={revision} OFF='{OFF}'; {}", pick(COMMANDS));
            let is_on_branch = lab.out("git branch --show-current") == BRANCH;
            if lab.git(&command).code == 0 && is_on_branch && command.contains("git commit") {
                made.insert(lab.tip("HEAD"));
            }
            lab.run("git rebase --abort || git merge --abort");
            history.push(command);

            let listed = |script| lab.run(script).stdout.lines().map(str::to_owned).collect::<HashSet<_>>();
            let kept =
                listed("git rev-list --glob=refs/tf $(git rev-list --walk-reflogs refs/tf/tips/drip-1)");
            assert!(made.is_subset(&kept), "seed {seed} lost a commit: {history:#?}");
            if !made.is_disjoint(&listed("git rev-list refs/heads/main")) {
                let reported = lab.run("git tf hooks audit");
                assert!(
                    reported.code == 1 && reported.stderr.contains("drip-1"),
                    "seed {seed}: {history:#?}"
                );
            }
        }
    }
}
