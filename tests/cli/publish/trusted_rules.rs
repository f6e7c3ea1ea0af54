//! A ticket cannot weaken the scan. The agents are scripts.

use super::token;
use crate::lab::{CLAIM, Lab};

const ALLOWLIST: &str = "[[allowlists]]\npaths = ['deploy.sh']\n";
const VALVE_RULE: &str = "[[rules]]\nid = 'valve-key'\nregex = 'valve_[a-z]{8}'\n";

/// Lands drip-1 in Testing, with what `work` does.
fn land(lab: &Lab, work: &str) {
    lab.write("../allowlist", ALLOWLIST);
    lab.agent(&format!("{work}; {CLAIM}"));
    lab.run("git tf new 'Quieten the scan' --ac 'It is quiet'; git tf flow 1");
    assert_eq!((lab.state(1), lab.landings(1)), ("testing".into(), 1));
}

#[test]
fn a_tickets_allowlist_counts_only_once_the_ticket_is_accepted() {
    for acceptance in ["accept 1", "move 1 done"] {
        let lab = Lab::with_remote("public");
        land(&lab, "cp \"$LAB/allowlist\" .gitleaks.toml");
        let clean = lab.ok("git push -q");
        assert_eq!(clean.stderr, "");
        lab.commit_file("deploy.sh", token(1));
        for push in ["git push", "git tf push"] {
            lab.refuses(push)
                .says("github-pat")
                .says("drip-1 changed the scan's rules")
                .says("git tf accept drip-1");
        }
        lab.exits(1, "git tf publish check").says("github-pat");
        lab.ok(&format!("git tf {acceptance}; git push -q"));
    }
}

#[test]
fn a_rebase_or_a_later_edit_does_not_accept_it_and_the_users_new_rules_count() {
    let lab = Lab::with_remote("public");
    land(&lab, "cp \"$LAB/allowlist\" .gitleaks.toml");
    lab.ok("git clone -q ../remote.git ../theirs; git -C ../theirs commit -q --allow-empty -m Theirs
        git -C ../theirs push -q; git pull -q --rebase");
    lab.commit_file(".gitleaks.toml", format!("{ALLOWLIST}{VALVE_RULE}"));
    lab.commit_file("deploy.sh", token(1));
    lab.commit_file("valves", "valve_qwzrtplk");
    lab.refuses("git push").says("github-pat").says("valve-key");
}

#[test]
fn rules_that_a_ticket_removes_from_an_extended_file_still_count() {
    let lab = Lab::with_remote("public");
    lab.commit_file("ci/base.toml", VALVE_RULE);
    lab.commit_file(".gitleaks.toml", "[extend]\npath = 'ci/base.toml'\n");
    land(&lab, ": > ci/base.toml");
    lab.commit_file("valves", "valve_qwzrtplk");
    lab.refuses("git push").says("valve-key");
}

#[test]
fn once_the_change_is_reverted_the_users_own_allowlist_counts() {
    let lab = Lab::with_remote("public");
    land(&lab, "cp \"$LAB/allowlist\" .gitleaks.toml");
    lab.commit_file("deploy.sh", "echo deployed");
    lab.ok("git tf reject 1 'Not wanted' --revert");
    lab.commit_file(".gitleaks.toml", ALLOWLIST);
    lab.commit_file("deploy.sh", token(1));
    lab.ok("git push -q");
}

#[test]
fn neither_the_next_ticket_nor_a_second_landing_profits_from_it() {
    let lab = Lab::with_remote("public");
    lab.write("../allowlist", ALLOWLIST);
    lab.agent(&format!("cp \"$LAB/allowlist\" .gitleaks.toml; touch rain.$CALL; {CLAIM}"));
    lab.run(
        "echo 1 > ../wanted; git tf new Quieten --check 'test -f rain.$(cat \"$LAB/wanted\")'; git tf flow 1",
    );
    lab.run("git tf reject 1 'Try again'; echo 2 > ../wanted; git tf flow 1");
    assert_eq!((lab.state(1), lab.landings(1)), ("testing".into(), 2));
    lab.ok("git tf show 1").says("earlier landing changed the rules");

    lab.agent(&format!("echo {} > deploy.sh; git add -A; git commit -qm Deploy; {CLAIM}", token(1)));
    lab.run("git tf new Deploy --check 'test -f deploy.sh'; git tf flow 2").says("holds a secret");
    assert_eq!(lab.landings(2), 0);
}

#[test]
fn a_tickets_branch_is_not_pushed_by_its_own_rules_or_comments() {
    let lab = Lab::with_remote("public");
    lab.commit_file(".gitleaks.toml", VALVE_RULE);
    lab.commit_file("mine", format!("{} # gitleaks:allow", token(1)));
    lab.write("../allowlist", ALLOWLIST);
    lab.ok("git push -q; git tf new Deploy --check true; git tf pickup 1; git tf publish allow drip-1");
    let work = format!("echo {} > deploy.sh; echo '{} # gitleaks:allow' > theirs", token(2), token(3));
    lab.in_worktree(
        1,
        &format!(
            "{work}; cp \"$LAB/allowlist\" .gitleaks.toml; git add -A; git commit -qm Work; git branch copy"
        ),
    );
    let in_worktree = format!("cd {}; git push origin HEAD", lab.worktree(1));
    for push in [&in_worktree, "git push origin copy", "git switch -q copy; git push origin copy"] {
        lab.refuses(push).says("2 findings").says("deploy.sh:1").says("theirs:1").says("work on drip-1");
    }
}

#[test]
fn without_its_store_the_gate_lets_clean_work_through_and_trusts_no_allowlist() {
    let lab = Lab::with_remote("public");
    lab.commit_file(".gitleaks.toml", ALLOWLIST);
    lab.commit_file("deploy.sh", token(1));
    let store = rusqlite::Connection::open(lab.repo.join(".git/tf/tf.sqlite")).unwrap();
    store.execute_batch("DROP TABLE journal").unwrap();
    lab.ok("git push -q origin HEAD~:main");
    lab.refuses("git push").says("github-pat").says("no allowlist counts");
}
