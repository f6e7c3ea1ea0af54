//! Changing the visibility of a remote that is not on GitHub.

use super::token;
use crate::lab::Lab;
use crate::terminal::Terminal;

#[test]
fn more_exposure_needs_a_persons_yes() {
    let lab = Lab::with_remote("local");
    for visibility in ["private", "public"] {
        let before = lab.recorded();
        lab.exits(2, &format!("git tf publish {visibility}"))
            .says(&format!("git tf publish {visibility} --yes"));
        lab.exits(3, &format!("GIT_TF_TICKET=drip-1 git tf publish {visibility} --yes"));
        assert_eq!(lab.recorded(), before);
        lab.ok(&format!("git tf publish {visibility} --yes")).says("Only the record changed");
        assert_eq!(lab.json("git tf publish --json")["visibility"], visibility);
    }
    lab.ok("git tf publish local").says("stays there");
    assert_eq!(lab.recorded(), "local");
}

#[test]
fn on_a_terminal_the_report_comes_first_and_enter_means_no() {
    let lab = Lab::with_remote("private");
    for (keys, code, recorded) in [("\r", 2, "private"), ("y", 0, "public")] {
        let mut terminal = Terminal::run(&lab, "publish public");
        terminal.see("No findings").see("[y/N]").press(keys);
        assert_eq!(terminal.exit_code(), code);
        assert_eq!(lab.recorded(), recorded);
    }
}

#[test]
fn public_is_refused_for_what_only_the_remote_holds() {
    let lab = Lab::with_remote("private");
    lab.ok(&format!(
        "git clone -q ../remote.git ../theirs; cd ../theirs; echo {} > key; git add key; git commit -qm Key
         git push -q origin HEAD:refs/pull/1/head main~:refs/backup/main",
        token(1)
    ));
    let refs = lab.out("git for-each-ref");
    lab.exits(3, "git tf publish public --yes")
        .says("key:1")
        .says("refs/pull/1/head")
        .says("refs/backup/main")
        .says("2 findings");
    assert_eq!((lab.recorded(), lab.out("git for-each-ref")), ("private".into(), refs));
    lab.exits(4, "mv ../remote.git ../gone.git; git tf publish public --yes").says("cannot see what");
}

#[test]
fn with_no_remote_the_way_to_one_is_shown() {
    let lab = Lab::project().initialized();
    lab.ok("git tf publish").says("local: every push is refused").says("OWNER/NAME");
    for command in ["publish public --yes", "publish private --yes", "push"] {
        lab.exits(4, &format!("git tf {command}"))
            .says("no remote")
            .says("git tf publish OWNER/NAME private");
    }
    for words in ["pubic", "octo/drip", "octo/drip secret", "'octo/a b' private"] {
        lab.exits(129, &format!("git tf publish {words}"));
    }
}

#[test]
fn a_login_in_the_url_is_neither_shown_nor_stored_again() {
    let (lab, secret) = (Lab::project().initialized(), token(1));
    lab.ok(&format!("git remote add origin https://{secret}@forge.invalid/o/r.git"));
    lab.ok("git tf publish private --yes; git tf publish; git config --get-regexp ticket-flow")
        .says("forge.invalid")
        .never_says(&secret);
    assert_eq!(lab.json("git tf publish --json")["visibility"], "private");
}

#[test]
fn without_gh_the_visibility_is_unknown() {
    let lab = Lab::project();
    lab.ok("git remote add origin https://github.com/octo/demo.git");
    lab.ok("PATH=\"$LAB/bin\" git tf init --verify true").says("not installed");
    lab.exits(4, "PATH=\"$LAB/bin\" git tf publish private --yes").says("not installed");
    assert_eq!(lab.recorded(), "");
}
