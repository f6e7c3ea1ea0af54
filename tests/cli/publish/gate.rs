//! `git push`, with the hook that `init` installs.

use super::{offered_id, token};
use crate::lab::Lab;

#[test]
fn with_no_remote_init_sets_local_and_nothing_is_pushed() {
    let lab = Lab::project().initialized();
    assert_eq!(lab.recorded(), "local");
    lab.ok("git init -q --bare ../remote.git; git remote add origin ../remote.git");
    lab.refuses("git push origin main").says("git tf publish");
    assert_eq!(lab.refuses("git tf push").code, 3);
    lab.ok("git push -q . main:copy");
}

#[test]
fn ordinary_work_is_pushed_in_silence() {
    for visibility in ["public", "", "private"] {
        let lab = Lab::with_remote(visibility);
        lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf flow 1; git tag -am One v1; git branch topic");
        for push in [
            "--follow-tags",
            "origin topic",
            "origin main:refs/for/main",
            "origin origin/main:refs/heads/copy",
            "origin :topic",
            "",
        ] {
            let ran = lab.ok(&format!("git push -q {push}"));
            assert_eq!(ran.stdout + &ran.stderr, "", "{push}");
        }
        assert_eq!(lab.out("git -C ../remote.git rev-parse v1^{}"), lab.tip("main"));
    }
}

#[test]
fn a_secret_is_refused_however_the_push_is_spelled() {
    for visibility in ["public", "internal", ""] {
        let (lab, secret) = (Lab::with_remote(visibility), token(1));
        let commit = lab.commit_file("deploy.sh", format!("\n{secret}"));
        lab.ok("git rm -q deploy.sh; git commit -qm Remove; git tag v1; git config alias.ship 'push origin'; mkdir sub");
        for push in [
            "git push",
            "cd /; git -C \"$REPO\" push --all",
            "git push --tags",
            "git push --mirror",
            "git push origin 'HEAD@{0 seconds ago}:refs/heads/other'",
            "cd sub; git push ../remote.git +main",
            "git ship",
            "git tf push",
        ] {
            let refusal = lab.refuses(push);
            refusal.says(&format!("deploy.sh:2 in commit {}", &commit[..9])).says("github-pat");
            refusal.never_says(&secret[..10]).never_says("TICKET_FLOW");
        }
    }
}

#[test]
fn messages_and_ignored_files_are_refused_too() {
    let lab = Lab::with_remote("public");
    lab.refuses(&format!("git tag -am {} v1; git push origin v1", token(1)))
        .says("tag's message")
        .says("git tag --force");
    lab.refuses(&format!("git commit -q --allow-empty -m {}; git push", token(2)))
        .says("line 1 of the message");
    lab.ok("git reset -q --hard origin/main");
    lab.commit_file(".env", "DEBUG=1");
    lab.refuses("git push").says("ignored-but-committed");
}

#[test]
fn private_holds_only_for_its_own_url() {
    let lab = Lab::with_remote("private");
    lab.commit_file("key", token(1));
    lab.ok("git push -q; git init -q --bare ../other.git");
    lab.exits(1, "git push ../other.git main").says("not known to be private");
    lab.exits(1, "git -c remote.origin.pushurl=../other.git -c remote.origin.pushurl=../remote.git push")
        .says("github-pat");

    // The remote-tracking branch still has the secret's commit, but the new remote does not.
    lab.ok("git tf publish private --yes; git remote set-url origin ../other.git");
    lab.exits(1, "git push").says("github-pat");
    assert_eq!(lab.out("git -C ../other.git for-each-ref"), "");
}

#[test]
fn what_the_remote_has_already_blocks_no_later_push() {
    let lab = Lab::with_remote("private");
    let fixture = token(1);
    lab.commit_file("fixture", &fixture);
    lab.commit_file("kept.log", "1");
    lab.ok("git push -q; git config ticket-flow.visibility public; git switch -qc topic");
    lab.commit_file("kept.log", "2");
    lab.commit_file("fixture", format!("{fixture}\nmore"));
    lab.ok("git mv fixture moved; git commit -qm Move; git push -q origin topic");
    lab.commit_file("moved", format!("{fixture}\n{}", token(2)));
    lab.refuses("git push origin topic").says("1 finding").says("moved:2");
}

#[test]
fn a_remote_tip_that_is_not_here_hides_nothing() {
    let lab = Lab::with_remote("public");
    lab.ok("git clone -q ../remote.git ../theirs; cd ../theirs; git commit -q --allow-empty -m Theirs; git push -q");
    lab.commit_file("key", token(1));
    lab.refuses("git push --force").says("github-pat");
    lab.ok("git reset -q --hard HEAD~; git commit -q --allow-empty -m Mine; git push -q --force");
}

/// The public remote has a secret already, and on top of that a commit that this clone has not fetched.
fn behind_a_remote_that_has_a_secret() -> Lab {
    let lab = Lab::with_remote("private");
    lab.commit_file("fixture", token(1));
    lab.ok("git push -q; git config ticket-flow.visibility public; git clone -q ../remote.git ../theirs
        cd ../theirs; git commit -q --allow-empty -m Theirs; git push -q");
    lab
}

#[test]
fn what_lies_behind_a_tip_that_is_not_here_blocks_no_push() {
    let lab = behind_a_remote_that_has_a_secret();
    lab.ok("git switch -qc topic; git commit -q --allow-empty -m Mine; git push -q origin topic");
    assert_eq!(lab.tip("origin/main"), lab.tip("main"));
}

#[test]
fn the_fetch_before_a_push_waits_for_a_worktree_that_is_being_made() {
    let lab = behind_a_remote_that_has_a_secret();
    lab.ok_beside_a_half_added_worktree("git push -q origin main:topic");
}

#[test]
fn a_mirror_that_is_fetched_from_does_not_speak_for_the_remote() {
    let lab = Lab::with_remote("public");
    lab.commit_file("fixture", token(1));
    lab.ok("TICKET_FLOW_VISIBILITY_OK=1 git push -q; git branch clean");
    lab.commit_file("key", token(2));
    lab.ok(r#"mkdir ../mirror; git clone -q --bare . ../mirror/remote.git
        git config "url.$LAB/mirror/.insteadOf" "$LAB/"; git config "url.$LAB/.pushInsteadOf" "$LAB/""#);
    lab.refuses("git push").says("1 finding").says("key:1");
    lab.refuses("git tf push").says("key:1");
    lab.ok("git push -q origin clean");

    lab.ok(r#"git config "url.$LAB/mirror/remote.git.insteadOf" "$LAB/remote.git""#);
    lab.refuses("git push").says("key:1").says("did not say what it has");
    lab.exits(4, "git tf publish public --yes").says("insteadOf");
}

#[test]
fn private_counts_only_in_the_repositorys_own_config() {
    let lab = Lab::with_remote("private");
    lab.commit_file("key", token(1));
    lab.ok("git init -q --bare ../other.git; git config --global ticket-flow.privateUrl ../other.git");
    lab.exits(1, "git push ../other.git main").says("github-pat");
    lab.ok("git config --unset ticket-flow.visibility; git config --global ticket-flow.visibility private");
    lab.refuses("git push").says("not known to be private");
    lab.ok("git config ticket-flow.visibility public");
    lab.refuses("git -c ticket-flow.visibility=private push").says("github-pat");
    lab.ok("git config --unset ticket-flow.visibility; git config --global ticket-flow.visibility local");
    lab.refuses("git push").says("local repository");
}

#[test]
fn a_yes_to_a_tickets_branch_is_for_one_url_and_ends_with_the_work() {
    let lab = Lab::with_remote("public");
    lab.ok("git tf new 'Skip rain' --check true; git tf pickup 1; git init -q --bare ../other.git");
    lab.in_worktree(1, "git commit -q --allow-empty -m Draft; git branch copy");
    lab.ok("git tf publish allow drip-1");
    let refusal = lab.exits(1, "git push ../other.git copy");
    lab.ok(&format!("git tf publish allow {}; git push -q ../other.git copy", offered_id(&refusal)));
    assert_eq!(lab.ok("git tf publish allow --revoke drip-1").stderr.lines().count(), 2);
    lab.refuses("git push origin copy").says("unlanded-ticket");
    lab.ok("git tf publish allow drip-1; git tf abandon 1");
    lab.refuses("git push origin copy").says("unlanded-ticket");
}

#[test]
fn side_history_is_refused_under_any_name() {
    let lab = Lab::with_remote("public");
    lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf flow 1; git push -q
        echo edit >> README; git stash -q; git notes add -m Note
        git tag stray $(git commit-tree -m Stray -p HEAD HEAD^{tree})");
    for (push, named) in [
        ("--mirror", "refs/tf/"),
        ("origin refs/notes/tf", "refs/notes/tf"),
        ("origin main:refs/dolt/data", "refs/dolt/data"),
        ("origin refs/stash:refs/heads/wip", "refs/stash"),
        ("origin $(git rev-parse stash):refs/heads/wip", "refs/stash"),
        ("origin $(git rev-parse refs/notes/commits):refs/heads/wip", "refs/notes"),
        ("--tags", "refs/tags/stray"),
    ] {
        lab.refuses(&format!("git push {push}")).says(named).says("git tf push");
    }
    lab.ok("git push -q origin stray stray:refs/heads/maintenance");
}

#[test]
fn a_tickets_branch_needs_a_persons_yes_and_is_still_scanned() {
    let lab = Lab::with_remote("public");
    lab.ok("git tf new 'Skip rain' --check true; git tf pickup 1");
    lab.in_worktree(1, "git commit -q --allow-empty -m Draft; git branch copy");
    lab.refuses("git push --all").says("drip-1");
    lab.refuses("git push origin copy").says("unlanded-ticket");
    lab.exits(3, "GIT_TF_TICKET=drip-1 git tf publish allow drip-1").says("only a person");
    lab.ok("git tf publish allow drip-1; git push -q --all");
    lab.in_worktree(1, &format!("git commit -q --allow-empty -m {}", token(1)));
    lab.refuses("git push --all").says("github-pat").never_says("unlanded-ticket");
}

#[test]
fn an_allowed_finding_stays_allowed_after_a_rebase_until_it_is_revoked() {
    let lab = Lab::with_remote("public");
    lab.commit_file("fixture", token(1));
    let refusal = lab.refuses("git push");
    let id = offered_id(&refusal);
    lab.exits(3, &format!("GIT_TF_TICKET=drip-1 git tf publish allow {id}"));
    lab.exits(4, &format!("git tf publish allow {id} 0123456789ab")).says("'0123456789ab' is neither");
    lab.exits(4, &format!("git tf publish allow {}", token(1))).never_says("ghp_");
    lab.refuses("git push");

    lab.ok(&format!("git tf publish allow {id}; git tf publish")).says("Allowed").says(id);
    lab.ok("git switch -qc base origin/main; git commit -q --allow-empty -m Base; git rebase -q base main; git push -q");
    lab.ok("git tf publish check").says("Allowed earlier: 1 finding");
    lab.exits(1, &format!("git tf publish allow --revoke {id}; git tf publish check"));
}

#[test]
fn only_a_person_can_override_and_only_once() {
    let lab = Lab::with_remote("public");
    lab.commit_file("key", token(1));
    lab.refuses("GIT_TF_TICKET=drip-1 TICKET_FLOW_VISIBILITY_OK=1 git push");
    lab.refuses("TICKET_FLOW_VISIBILITY_OK=0 git push");
    lab.ok("TICKET_FLOW_VISIBILITY_OK=1 git push").says("not checked");
    lab.commit_file("key", token(2));
    lab.refuses("git push");
}

#[test]
fn a_gate_that_cannot_decide_refuses() {
    let lab = Lab::with_remote("privat");
    lab.commit_file("new", "text");
    lab.refuses("git push").says("'privat'");
    lab.ok("git config ticket-flow.visibility public");
    let object = format!(".git/objects/$(echo {} | sed 's|..|&/|')", lab.tip("HEAD:new"));
    lab.refuses(&format!("rm -f {object}; echo junk > {object}; git push"))
        .says("could not finish")
        .says("corrupt");
    lab.refuses(&format!("rm {object}; git push")).says("is missing");
}

#[test]
fn a_shallow_clone_pushes_its_own_work_but_not_unseen_history() {
    let lab = Lab::with_remote("public");
    lab.commit_file("more", "text");
    lab.ok("git push -q; git clone -q --depth=1 \"file://$LAB/remote.git\" ../shallow; git init -q --bare ../new.git
        cd ../shallow; git tf init --verify true; git commit -q --allow-empty -m Work; git push -q");
    lab.exits(1, "git -C ../shallow push ../new.git main").says("shallow clone");
}

#[test]
fn push_sends_trunk_alone_and_checks_it_even_without_the_hook() {
    let lab = Lab::with_remote("public");
    lab.commit_file("more", "text");
    lab.ok("git tag -am One v1; git config push.followTags true; git switch -qc topic; git commit -q --allow-empty -m Topic");
    lab.exits(3, "GIT_TF_TICKET=drip-1 git tf push").says("only a person");
    assert_eq!(lab.out("git tf push"), "");
    assert_eq!(
        lab.out("git -C ../remote.git for-each-ref --format='%(refname) %(objectname)'"),
        format!("refs/heads/main {}", lab.tip("main"))
    );
    lab.ok("git switch -q main; git tf hooks uninstall");
    lab.commit_file("key", token(1));
    assert_eq!(lab.refuses("git tf push").says("github-pat").code, 3);
}
