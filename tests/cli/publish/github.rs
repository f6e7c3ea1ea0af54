//! Publishing through the real gh.

use super::token;
use crate::forge::{Fault, Forge};
use crate::lab::Lab;

/// A project whose origin is octo/demo, which has its first commit.
fn on_github(visibility: &str) -> (Lab, Forge) {
    let lab = Lab::project();
    let forge = Forge::start(&lab);
    forge.state().add("octo/demo", visibility);
    lab.ok("git remote add origin git@github.com:octo/demo.git; git push -qu origin main");
    (lab.initialized(), forge)
}

fn unpublished() -> (Lab, Forge) {
    let lab = Lab::project().initialized();
    let forge = Forge::start(&lab);
    (lab, forge)
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn init_asks_about_origin_and_takes_no_failure_for_private() {
    let (lab, forge) = on_github("PRIVATE");
    assert_eq!(lab.recorded(), "private");
    forge.state().add("octo/upstream", "PRIVATE");
    lab.ok("git remote add upstream https://github.com/octo/upstream.git");
    let again = |environment: &str| {
        lab.ok(&format!("git config ticket-flow.visibility ''; {environment} git tf init"));
        lab.recorded()
    };
    for visibility in ["PUBLIC", "INTERNAL"] {
        forge.state().repositories.insert("octo/demo".into(), visibility.into());
        assert_eq!(again("CLICOLOR_FORCE=1"), "public");
    }
    assert_eq!(again("TOKEN="), "");
    forge.state().is_down = true;
    assert_eq!(again(""), "");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn going_public_and_back_changes_github_and_then_the_record() {
    let (lab, forge) = on_github("PRIVATE");
    lab.exits(2, "git tf publish public");
    lab.commit_file("key", token(1));
    lab.exits(3, "git tf push; git reset -q --hard HEAD~; git tf publish public --yes").says("key:1");
    assert!(!forge.state().calls.contains(&"edit"));
    lab.ok("git push -q --force");
    for visibility in ["public", "private"] {
        lab.ok(&format!("git tf publish {visibility} --yes"));
        assert_eq!(
            (lab.recorded(), forge.visibility("octo/demo")),
            (visibility.into(), Some(visibility.to_uppercase()))
        );
    }
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_failed_change_leaves_the_record_true() {
    for (fault, code, on_github_after, recorded) in [
        (Fault::Refuses, 4, "PRIVATE", "private"),
        (Fault::LosesReply, 0, "PUBLIC", "public"),
        (Fault::GoesDown, 4, "PUBLIC", "unknown"),
    ] {
        let (lab, forge) = on_github("PRIVATE");
        forge.state().faults.insert("edit", fault);
        lab.exits(code, "git tf publish public --yes");
        assert_eq!(
            (forge.visibility("octo/demo").unwrap(), lab.recorded()),
            (on_github_after.into(), recorded.into())
        );
        forge.state().faults.clear();
        forge.state().is_down = false;
        lab.ok("git tf publish public --yes");
        assert_eq!(
            (forge.visibility("octo/demo").unwrap(), lab.recorded()),
            ("PUBLIC".into(), "public".into())
        );
    }
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_repository_made_public_on_the_web_is_noticed() {
    let (lab, forge) = on_github("PRIVATE");
    forge.state().repositories.insert("octo/demo".into(), "PUBLIC".into());
    lab.commit_file("key", token(1));
    lab.ok("git tf publish").says("GitHub says that it is public");
    lab.exits(3, "git tf push").says("github-pat");
    assert_eq!(lab.recorded(), "public");
}

/// Dates the last confirmation of `private` back.
fn age_record(lab: &Lab, hours: i64) {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours);
    let store = rusqlite::Connection::open(lab.repo.join(".git/tf/tf.sqlite")).unwrap();
    let update =
        "UPDATE meta SET value = ? || substr(value, instr(value, ' ')) WHERE key = 'private_confirmed'";
    assert_eq!(store.execute(update, [time.to_string()]).unwrap(), 1);
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_plain_push_asks_again_when_the_record_is_a_day_old() {
    let (lab, forge) = on_github("PRIVATE");
    let mut number = 0;
    let mut push_a_token = || {
        number += 1;
        lab.commit_file("key", token(number));
        forge.state().calls.clear();
        (lab.run("git push -q"), forge.state().calls.len())
    };
    for (hours, calls) in [(Some(23), 0), (Some(25), 1), (None, 0), (Some(-25), 1)] {
        if let Some(hours) = hours {
            age_record(&lab, hours);
        }
        let (push, asked) = push_a_token();
        assert_eq!((push.code, push.stderr.as_str(), asked), (0, "", calls), "{hours:?}");
    }

    age_record(&lab, 25);
    forge.state().is_down = true;
    lab.ok("git commit -q --allow-empty -m Clean; git push -q").says("may no longer be private");
    push_a_token().0.says("refuses").says("github-pat");
    lab.exits(3, "git tf push").says("github-pat");
    assert_eq!(lab.recorded(), "private");

    forge.state().is_down = false;
    forge.state().repositories.insert("octo/demo".into(), "PUBLIC".into());
    push_a_token().0.says("was recorded as private").says("github-pat");
    assert_eq!(lab.recorded(), "public");
}

#[test]
fn a_record_set_by_hand_is_not_trusted_while_github_cannot_be_asked() {
    let lab = Lab::with_remote("private");
    lab.script("../bin/gh", "exit 1");
    lab.ok("git remote set-url origin https://github.com/octo/demo.git
        git config \"url.$LAB/remote.git.insteadOf\" https://github.com/octo/demo.git");
    lab.commit_file("key", token(1));
    lab.refuses("git push").says("octo/demo may no longer be private").says("github-pat");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn a_new_repository_gets_trunk_after_the_scan_and_a_yes() {
    let (lab, forge) = unpublished();
    lab.exits(3, "GIT_TF_TICKET=drip-1 git tf publish octo/drip public --yes");
    assert_eq!(forge.state().calls, [""; 0]);
    lab.exits(2, "git tf publish octo/drip public");
    lab.commit_file("key", token(1));
    for visibility in ["public", "internal"] {
        lab.exits(3, &format!("git tf publish octo/drip {visibility} --yes")).says("key:1");
    }
    assert_eq!((forge.visibility("octo/drip"), lab.recorded()), (None, "local".into()));

    lab.ok("git branch draft; git reset -q --hard HEAD~; git tf publish octo/drip public --yes")
        .says("octo/drip has main");
    assert_eq!((forge.visibility("octo/drip").unwrap(), lab.recorded()), ("PUBLIC".into(), "public".into()));
    assert_eq!(lab.out("git ls-remote --refs origin"), format!("{}\trefs/heads/main", lab.tip("main")));
    assert_eq!(lab.out("git config remote.origin.url"), "https://github.com/octo/drip.git");
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn running_it_again_completes_a_first_publication() {
    let (lab, forge) = unpublished();
    let publish = "git tf publish octo/drip private --yes";
    lab.commit_file("key", token(1));
    lab.ok("gh config set git_protocol ssh");
    forge.state().faults.insert("create", Fault::LosesReply);
    lab.exits(4, publish).says("to carry on");
    assert_eq!((lab.recorded(), lab.out("git remote")), ("local".into(), "".into()));

    lab.script("../forge/octo/drip.git/hooks/pre-receive", "rm \"$0\"; exit 1");
    lab.exits(4, publish).says("to carry on");
    assert_eq!(lab.recorded(), "private");
    lab.ok(publish);
    assert_eq!(lab.tip("origin/main"), lab.tip("main"));
    assert_eq!(lab.out("git config remote.origin.url"), "git@github.com:octo/drip.git");
    assert_eq!(forge.state().calls.iter().filter(|call| **call == "create").count(), 1);
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn neither_a_taken_name_nor_another_origin_is_pushed_to() {
    let (lab, forge) = unpublished();
    forge.state().add("octo/taken", "PUBLIC");
    for visibility in ["private", "public"] {
        lab.exits(4, &format!("git tf publish octo/taken {visibility} --yes"))
            .says("exists already, and is public");
    }
    lab.exits(4, "TOKEN= git tf publish octo/drip private --yes").says("gh auth login");
    lab.exits(4, "git remote add origin ../elsewhere; git tf publish octo/drip private --yes")
        .says("origin is");
    assert_eq!((forge.visibility("octo/drip"), lab.recorded()), (None, "local".into()));
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn after_a_new_origin_no_command_acts_on_the_old_one() {
    let (lab, forge) = on_github("PRIVATE");
    let publish = "git tf publish octo/drip private --yes";
    lab.ok("git remote rename origin old");
    for key in ["branch.main.pushRemote", "remote.pushDefault"] {
        lab.exits(4, &format!("git config {key} old; {publish}")).says(&format!("git config {key} origin"));
        lab.ok(&format!("git config --unset {key}"));
    }
    assert_eq!(forge.visibility("octo/drip"), None);
    lab.ok(&format!("{publish}; git tf publish public --yes"));
    assert_eq!(["octo/demo", "octo/drip"].map(|name| forge.visibility(name).unwrap()), ["PRIVATE", "PUBLIC"]);
}

#[test]
#[ignore = "needs gh in TEST_GH, and ssh"]
fn an_ssh_alias_for_github_is_github() {
    let (lab, forge) = on_github("PUBLIC");
    lab.write("../ssh_config", "Host work\n  HostName github.com\n");
    lab.ok("git config core.sshCommand \"ssh -F '$LAB/ssh_config'\"; git remote set-url origin git@work:octo/demo");
    lab.ok("git tf publish private --yes").says("octo/demo is private");
    assert_eq!(forge.visibility("octo/demo").unwrap(), "PRIVATE");
    lab.ok("git remote set-url origin git@home:octo/demo; git tf publish private --yes")
        .says("Only the record changed");
}
