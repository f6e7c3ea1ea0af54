//! Values from local files stay out of what git tf writes for others. The agents are scripts.

use serde_json::json;

use crate::lab::Lab;

/// No rule of the scan knows these.
const VALUES: [&str; 3] = ["correct-horse-battery", "db7.corp.internal", "tulip\"7\\rose"];

/// A project with one of `VALUES` in each of three local files.
fn with_local_files(lab: Lab) -> Lab {
    lab.write(".env", format!("\u{feff}NODE_ENV=development\r\nDB_PASS={}\r\n", VALUES[0]));
    lab.write("apps/web/.env", format!("BILLING_HOST={}\n", VALUES[1]));
    lab.write("private/db.json", json!({"db": {"pwd": VALUES[2]}}).to_string());
    lab.commit_file("apps/web/index.html", "");
    lab.commit_file(".gitignore", ".env\nprivate/\n");
    lab.commit_file(".worktreeinclude", "private/\n");
    lab
}

/// Scripts an agent that leaves a file uncommitted, and repeats the values in its answer.
fn repeat_values(lab: &Lab, status: &str) {
    let words = format!("In development, use {}", VALUES.join(" and "));
    let answer = json!({"status": status, "summary": words, "criteria": [{"id": "AC1", "manual": words}]});
    lab.write("../answer", format!("{answer}\n"));
    lab.agent("echo skip > rain.$CALL; cat \"$LAB/answer\"");
}

#[track_caller]
fn assert_redacted(lab: &Lab, command: &str) {
    let output = lab.ok(command);
    output.says("redacted").never_says(VALUES[0]).never_says(VALUES[1]).never_says("tulip");
}

#[test]
fn commit_messages_notes_the_board_and_the_export_hold_no_value() {
    let lab = with_local_files(Lab::project().initialized());
    repeat_values(&lab, "complete");
    lab.run(&format!("git tf new 'Log in with {}' --ac 'It works'; git tf flow 1", VALUES[0]));
    assert_eq!(lab.landings(1), 1);
    lab.ok(&format!("git tf reject 1 'Not {}' --revert", VALUES[1]));
    for command in
        ["git log --format=%B main", "git log -p refs/notes/tf", "git tf export", "git tf board --stdout"]
    {
        assert_redacted(&lab, command);
    }
    lab.ok("git log -p refs/notes/tf").says("In development, use [redacted] and [redacted] and [redacted]");
    lab.ok("git tf export").says("values from your local files are redacted");
    lab.ok("git tf show 1").says(VALUES[0]);
}

#[test]
fn a_drafted_spec_holds_no_value() {
    let lab = with_local_files(Lab::project().initialized());
    let outline = json!({"summary": format!("Reach {}", VALUES[1]), "criteria": [format!("It logs in with {}", VALUES[0])]});
    lab.write("../outline", format!("{outline}\n"));
    lab.role("spec", "cat \"$LAB/outline\"");
    lab.run("git tf new 'Log in'; git tf flow 1");
    assert_redacted(&lab, "git log -p --all -- docs/specs");
}

#[test]
#[ignore = "needs bd"]
fn tickets_in_beads_hold_no_value() {
    let lab = with_local_files(Lab::on_beads());
    lab.ok(&format!("git tf remember fact 'It logs in with {}'", VALUES[0]));
    assert_redacted(&lab, "bd memories --json");
    for status in ["complete", "blocked"] {
        repeat_values(&lab, status);
        let id = lab.out("git tf new 'Log in' --ac 'It works'");
        lab.run(&format!("git tf flow {id}"));
        assert_redacted(&lab, &format!("bd show {id} --json; bd comments {id} --json; bd list --all --json"));
    }
}
