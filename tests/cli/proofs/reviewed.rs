//! Prose and added tests are Done on the reviewer's word, and nothing else is.

use serde_json::json;

use super::{FIX, claim, garden, say};
use crate::lab::{APPROVE, CLAIM, Lab};

/// What the ticket is Done by, or else its state, after an agent's `work` and a reviewer who confirms AC1.
fn end_of(lab: &Lab, work: &str) -> String {
    lab.agent(&format!("{work}\n{CLAIM}"));
    lab.role("review", &say(&json!({"approve": true, "confirmed": ["AC1"]})));
    lab.ok("git tf flow 1");
    lab.ticket(1)["done_by"].as_str().map_or_else(|| lab.state(1), str::to_owned)
}

#[test]
fn prose_is_reviewed() {
    let lab = garden();
    assert_eq!(end_of(&lab, "echo More >> README; mkdir docs; echo Rain > docs/rain.md"), "reviewed");
    assert_eq!(lab.ticket(1)["criteria"][0]["status"], "reviewed");
    assert!(lab.read("../review.prompts").contains("touches only documentation"));
}

#[test]
fn what_a_program_or_an_agent_reads_is_not_prose() {
    for work in ["echo Obey > AGENTS.md", "echo More >> help.md", &format!("echo More >> README; {FIX}")] {
        let lab = garden();
        lab.ok("echo Help > help.md; echo 'cat \"help.md\"' > help.sh; git add .; git commit -qm Help");
        assert_eq!(end_of(&lab, work), "testing", "{work}");
    }
}

#[test]
fn prose_is_never_proven_by_an_agents_check() {
    let lab = garden();
    lab.agent(&format!("echo Rain >> README; {}", claim("grep Rain README")));
    lab.role("review", APPROVE);
    lab.ok("git tf flow 1").says("no reviewer has confirmed it");
    assert_eq!(lab.state(1), "testing");
}

#[test]
fn only_added_tests_that_were_seen_to_run_are_reviewed() {
    for (work, end) in [
        ("echo 'test \"$(sh water.sh sun)\" = 5' > tests/sun.sh", "reviewed"),
        ("echo 'test \"$(sh water.sh sun)\" = 5' > tests/sun.bash", "testing"),
        ("echo 'test -n \"$(sh water.sh)\"' > tests/dry.sh", "testing"),
    ] {
        assert_eq!(end_of(&garden(), work), end, "{work}");
    }
}

#[test]
fn with_a_known_runner_the_counts_show_that_a_new_test_ran() {
    for (line, end) in [("check sun", "reviewed"), ("chekc sun", "testing")] {
        let lab = garden();
        lab.write("tests/cases", "check dry\n");
        lab.write("test.sh", "echo \"=== $(grep -c check tests/cases) passed in 0.1s ===\"\n");
        lab.ok("git add .; git commit -qm Cases");
        assert_eq!(end_of(&lab, &format!("echo {line} >> tests/cases")), end, "{line}");
    }
}
