//! The whole output of the main commands and refusals, as snapshots in `snapshots/`.
//!
//! After a deliberate change, run `INSTA_UPDATE=always cargo test --test cli output::` and read the diff.

use std::fmt::Write;

use crate::lab::{CLAIM, Lab};

/// What differs from run to run, and what stands for it.
const FILTERS: [(&str, &str); 8] = [
    (r"(Disk +).*", "$1[size]"),
    (r#"("sandbox": ?)"\w+""#, "$1[level]"),
    (r"(Sandbox +).*", "$1[level]"),
    (r"Rules: \d+", "Rules: [count]"),
    (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{9}\b", "[commit]"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?Z?", "[time]"),
    (r"\b(\d+m \d\d|\d+(\.\d)?)s\b", "[duration]"),
    // The last words of a refusal are git's own, and each version has others.
    (r"(?m)^  (fatal: .*hook|error: failed to push).*\n", ""),
];

/// Commands with all that they printed, as a terminal session would show them.
struct Session<'a> {
    lab: &'a Lab,
    text: String,
}

impl<'a> Session<'a> {
    fn new(lab: &'a Lab) -> Self {
        Self { lab, text: String::new() }
    }

    /// Standard error is indented, and standard output has a `>` in front.
    #[track_caller]
    fn run(&mut self, command: &str) -> &mut Self {
        let ran = self.lab.run(command);
        writeln!(self.text, "$ {command}").unwrap();
        for (margin, stream) in [(' ', &ran.stderr), ('>', &ran.stdout)] {
            for line in stream.lines() {
                writeln!(self.text, "{}", format!("{margin} {line}").trim_end()).unwrap();
            }
        }
        writeln!(self.text, "exit {}\n", ran.code).unwrap();
        self
    }

    #[track_caller]
    fn assert_matches(&self, snapshot: &str) {
        let text = self.text.replace(self.lab.root.to_str().unwrap(), "$LAB");
        insta::with_settings!({filters => FILTERS.to_vec(), omit_expression => true, prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(snapshot, text);
        });
    }
}

#[test]
fn setting_up() {
    let lab = Lab::project();
    lab.agent(CLAIM);
    Session::new(&lab)
        .run("git tf list")
        .run("git tf init --agent agent")
        .run("git tf hooks status")
        .run("git tf status")
        .assert_matches("setting_up");
}

#[test]
fn writing_tickets() {
    let lab = Lab::project().initialized();
    Session::new(&lab)
        .run("git tf new 'Skip rain' -d 'The gauge says when.' --check 'test -f rain.txt'")
        .run("git tf new 'Quiet valve' --ac 'The valve stays silent' --needs 1 -p 1")
        .run("git tf note 2 'It clicks at night'")
        .run("git tf list")
        .run("git tf ready")
        .run("git tf show 2")
        .run("git tf show 2 --json")
        .run("git tf show 9")
        .run("git tf dep 1 --needs 2")
        .run("git tf flow 2")
        .assert_matches("writing_tickets");
}

#[test]
fn a_ticket_that_lands_after_a_hand_back() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; echo \"echo $((CALL == 1 ? 0 : 5))\" > water.sh; {CLAIM}"));
    Session::new(&lab)
        .run("git tf flow 1")
        .run("git tf show 1")
        .run("git tf log 1")
        .run("git tf flow 1")
        .run("git tf reject 1 'Too dry' --revert")
        .assert_matches("done");
}

#[test]
fn a_ticket_that_lands_in_testing() {
    let lab = Lab::with_ticket();
    lab.ok("git tf edit 1 --ac 'The beds look right'");
    Session::new(&lab)
        .run("git tf flow 1 --hold")
        .run("git tf accept 1")
        .run("git tf finish 1")
        .run("git tf status")
        .run("git tf sweep")
        .run("git tf accept 1")
        .assert_matches("testing");
}

#[test]
fn a_ticket_that_is_escalated() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("echo $CALL > try; {CLAIM}"));
    Session::new(&lab)
        .run("git tf flow 1")
        .run("git tf show 2")
        .run("git tf flow 1")
        .run("git tf abandon 1")
        .assert_matches("escalated");
}

#[test]
fn working_by_hand() {
    let lab = Lab::with_ticket();
    let mut session = Session::new(&lab);
    session.run("git tf pickup 1");
    lab.in_worktree(1, "touch rain.txt; echo 'echo 9' > water.sh");
    session.run("git tf finish 1");
    lab.in_worktree(1, "git add .; git commit -qm Flood");
    session.run("git tf verify 1").run("git tf finish 1").run("git tf move 1 done");
    lab.in_worktree(1, "echo 'echo 5' > water.sh; git commit -qam Mend");
    session
        .run("git tf diff 1 --stat")
        .run("git tf verify 1")
        .run("git tf finish 1")
        .assert_matches("by_hand");
}

#[test]
fn a_queue() {
    let lab = Lab::with_ticket();
    lab.ok("git tf new 'Wire the gauge' --check true");
    lab.agent(&format!(
        "test $GIT_TF_TICKET = drip-1 || {{ echo '<promise>INPUT_NEEDED: which pin?</promise>'; exit; }}; touch rain.txt; {CLAIM}"
    ));
    Session::new(&lab).run("git tf flow --serial --loop").run("git tf status").assert_matches("queue");
}

#[test]
fn what_the_guard_refuses() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1 --hold");
    Session::new(&lab)
        .run("git merge -q --ff-only tf/drip-1-skip-rain")
        .run("git update-ref -d refs/heads/tf/drip-1-skip-rain")
        .run("GIT_TF_TICKET=drip-1 git branch mine")
        .run("GIT_TF_TICKET=drip-1 git tf accept 1")
        .assert_matches("guard");
}

#[test]
fn a_push_with_a_secret() {
    let lab = Lab::project();
    lab.ok("git init -q --bare ../remote.git; git remote add origin \"$LAB/remote.git\"; git push -qu origin main");
    let lab = lab.initialized();
    let mut random = fastrand::Rng::with_seed(1);
    let token: String = "ghp_".chars().chain((0..36).map(|_| random.alphanumeric())).collect();
    lab.write("settings", format!("token = {token}\n"));
    lab.ok("git config ticket-flow.visibility public; git add settings; git commit -qm Settings");
    Session::new(&lab).run("git push -q").run("git tf publish check").assert_matches("secret");
}
