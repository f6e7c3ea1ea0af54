//! `replay`, in a clone that has no store.

use super::{teammate, with_origin};
use crate::lab::{Lab, Ran};

/// drip-1 is landed and pushed, after the team's settings, which have the tag `base`.
fn pushed() -> Lab {
    let lab = with_origin();
    lab.ok("git tf init --share; git add .ticket-flow; git commit -qm Share; git tag base; git tf flow 1
        git push -q --tags origin main");
    lab
}

#[track_caller]
fn replay(lab: &Lab, code: i32, arguments: &str) -> Ran {
    lab.exits(
        code,
        &format!("cd ..; rm -rf ci; git clone -q origin.git ci; cd ci; SECRET=1 git tf replay {arguments}"),
    )
}

#[test]
fn true_claims_hold_and_commits_without_any_are_listed() {
    let lab = pushed();
    teammate(&lab, "echo news > NEWS");
    replay(&lab, 0, "--yes base..HEAD")
        .says("holds")
        .says("$ test -f drip-1")
        .says("no claim chore: do other work");
    assert_eq!(lab.out("cd ../ci; git status --short; ls .git | grep tf || true"), "");
    let json: serde_json::Value =
        serde_json::from_str(&replay(&lab, 0, "--yes --json base..HEAD").stdout).unwrap();
    assert_eq!(
        (&json["commits"][0]["result"], &json["commits"][1]["result"]),
        (&"holds".into(), &"claims-nothing".into())
    );
}

#[test]
fn a_forged_trailer_is_caught() {
    let lab = pushed();
    for (number, (check, why)) in
        [("test -f absent", "failed"), ("true", "proves nothing"), ("test -n \"$SECRET\"", "failed")]
            .into_iter()
            .enumerate()
    {
        teammate(&lab, &format!("echo '# {number}' >> water.sh; git commit -qam Forged -m 'Check: {check}'"));
        replay(&lab, 1, "--yes HEAD").says("FAILS").says(why);
    }
}

#[test]
fn a_check_that_passes_without_the_commit_is_not_said_to_hold() {
    let lab = pushed();
    teammate(&lab, "echo '# tidy' >> water.sh; git commit -qam Tidy -m 'Check: sh test.sh'");
    replay(&lab, 0, "--yes HEAD").says("no break").says("without this commit too").never_says("holds");
}

#[test]
fn the_tip_is_verified_by_the_recipe_of_the_base() {
    let lab = pushed();
    teammate(&lab, "echo 'echo 0' > water.sh; git config -f .ticket-flow ticket-flow.verify true");
    replay(&lab, 1, "--yes base..HEAD").says("RED").says("wrong amount of water");
    replay(&lab, 129, "nowhere..HEAD").says("git fetch --unshallow");
}

#[test]
fn below_bubblewrap_nothing_runs_without_a_yes() {
    let lab = pushed().without_bubblewrap();
    teammate(
        &lab,
        &format!("git commit -q --allow-empty -m Theirs -m 'Check: touch {}/ran'", lab.root.display()),
    );
    replay(&lab, 2, "base..HEAD").says("$ touch").says("$ sh test.sh").says("git tf replay base..HEAD --yes");
    assert!(!lab.has("../ran"));
}
