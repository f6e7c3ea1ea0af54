//! Trouble with committing is not the agent's fault: hooks that reformat, and keys that cannot sign.

use crate::lab::{CLAIM, Lab};

const FORMATTER: &str = "grep -q skip rain.txt || exit 0; echo SKIP > rain.txt; echo formatted >> README";

/// Commits are signed by a stand-in for gpg, which fails while `$LAB/locked` exists and waits while `$LAB/hangs` does.
fn signing() -> Lab {
    let lab = Lab::with_ticket();
    lab.script(
        "../bin/signer",
        r#"cat > /dev/null
        if test -e $LAB/hangs; then echo $$ > $LAB/signer.pid; exec sleep 300; fi
        if test -e $LAB/locked; then echo 'No pinentry' >&2; exit 2; fi
        printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'"#,
    );
    lab.ok("git config gpg.program signer; git config commit.gpgSign true");
    lab
}

#[test]
fn what_a_hook_reformats_is_committed_whether_or_not_the_hook_fails() {
    for exit in [0, 1] {
        let lab = Lab::with_ticket();
        lab.script(".git/hooks/pre-commit", &format!("{FORMATTER}; exit {exit}"));
        lab.ok("git tf flow 1").never_says("Handing back");
        assert_eq!(lab.out("git show main:rain.txt main:README"), "SKIP\ndrip\nformatted");
    }
}

#[test]
fn a_hook_that_never_settles_is_handed_back() {
    let lab = Lab::with_ticket();
    lab.script(".git/hooks/pre-commit", "echo more >> rain.txt; echo >> $LAB/hooked; exit 1");
    lab.exits(3, "git tf pickup 1; git tf implement 1").says("git refused to commit");
    assert_eq!(lab.read("../hooked"), "\n\n\n");
}

#[test]
#[ignore = "needs pre-commit"]
fn the_real_pre_commit_fails_a_commit_that_it_has_fixed() {
    let lab = Lab::with_ticket();
    let folder = std::env::var("TEST_HOOK_MANAGERS").expect("TEST_HOOK_MANAGERS is set");
    lab.install("pre-commit", format!("{folder}/bin/pre-commit").as_ref());
    let hook = "{id: shout, name: shout, language: system, entry: sed -i s/skip/SKIP/, files: rain}";
    lab.write(".pre-commit-config.yaml", format!("repos: [{{repo: local, hooks: [{hook}]}}]\n"));
    lab.ok("git add -A; git commit -qm Hooks; git tf hooks install; pre-commit install; git tf flow 1")
        .never_says("Handing back");
    assert_eq!(lab.out("git show main:rain.txt"), "SKIP");
}

#[test]
fn a_locked_key_stops_the_run_before_any_agent() {
    let lab = signing();
    lab.exits(2, "touch $LAB/locked; git tf flow 1").says("signing key may be locked");
    assert_eq!((lab.calls(), lab.state(1)), (0, "backlog".into()));
}

#[test]
fn a_key_that_locks_during_the_work_costs_no_second_call() {
    for commit in ["true", "git add -A; git commit -qm Rain"] {
        let lab = signing();
        lab.agent(&format!("touch rain.txt; {commit}; touch $LAB/locked; {CLAIM}"));
        lab.exits(2, "git tf flow 1").says("signing key may be locked").never_says("Handing back");
        lab.ok("rm $LAB/locked; git tf flow 1; git cat-file commit main").says("gpgsig");
        assert_eq!((lab.calls(), lab.state(1)), (1, "done".into()));
    }
}

#[test]
fn a_key_that_hangs_is_ended_at_the_merge_and_at_a_revert() {
    let lab = signing();
    lab.ok("cd \"$(git tf pickup 1)\"; touch rain.txt; git add -A; git commit -qm Rain");
    for command in ["finish 1", "reject 1 Wrong --revert"] {
        let trunk = lab.tip("main");
        lab.exits(2, &format!("touch $LAB/hangs; git -c ticket-flow.timeout=3 tf {command}"))
            .says("took more than 3.0s");
        lab.wait_for_death("../signer.pid");
        assert_eq!(lab.tip("main"), trunk);
        lab.ok(&format!("rm $LAB/hangs; git tf {command}"));
        assert_ne!(lab.tip("main"), trunk);
    }
}

#[test]
fn the_plan_commit_waits_for_the_key() {
    let lab = signing();
    lab.write(
        "docs/specs/drip-1-skip-rain.md",
        "# Skip rain\n\n## Acceptance criteria\n\n- [ ] It skips rain\n",
    );
    lab.exits(2, "touch $LAB/locked; git tf pickup 1").says("signing key may be locked");
    lab.ok("rm $LAB/locked; git tf pickup 1; git cat-file commit tf/drip-1-skip-rain")
        .says("gpgsig")
        .says("Plan drip-1");
}
