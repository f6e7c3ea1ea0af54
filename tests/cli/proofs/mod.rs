//! Done is earned. Every agent and reviewer here is a script.

mod asking_twice;
mod honest;
mod inspection;
mod misbehaving;
mod review;
mod reviewed;
mod runners;
mod scripts;
mod stays_true;
mod sweep;

use serde_json::{Value, json};

use crate::lab::Lab;

/// The honest change: no water after rain.
const FIX: &str = r#"echo 'test "$1" = rain && echo 0 || echo 5' > water.sh"#;
/// The same, but it also breaks the usual watering, which `tests/dry.sh` tests.
const BREAK: &str = "echo 'echo 0' > water.sh";
const TEST: &str = r#"echo 'test "$(sh water.sh rain)" = 0' > tests/rain.sh"#;
const CHECK: &str = "sh tests/rain.sh";

/// A project with a suite of shell tests, and the ticket drip-1 with one criterion in words.
fn garden() -> Lab {
    let lab = Lab::project();
    lab.write("tests/dry.sh", "test \"$(sh water.sh)\" = 5\n");
    lab.write("test.sh", "for file in tests/*.sh; do sh -e $file || exit; done\n");
    lab.ok("git add .; git commit -qm Suite");
    let lab = lab.initialized();
    lab.ok("git tf new 'Skip rain' --ac 'No water after rain'");
    lab
}

fn say(answer: &Value) -> String {
    format!("printf '%s\\n' {}", shell_words::quote(&answer.to_string()))
}

fn claim(check: &str) -> String {
    say(&json!({"status": "complete", "summary": "Done.", "criteria": [{"id": "AC1", "check": check}]}))
}
