//! Green means that a fresh clone is green, and red that the ticket is at fault. Every agent here is a script.

mod flakes;
mod installs;
mod trunk;

use crate::lab::{CLAIM, Lab};

/// Adds a ticket that asks for `file`, and an agent that makes it and then does `more`.
fn ticket_for(lab: &Lab, file: &str, more: &str) {
    lab.agent(&format!("touch {file}; {more}\n{CLAIM}"));
    lab.ok(&format!("git tf new 'Add {file}' --check 'test -f {file}'"));
}

/// Commits `line` as the first of the recipe's script.
fn begin_tests_with(lab: &Lab, line: &str) {
    lab.write("test.sh", format!("{line}\n{}", lab.read("test.sh")));
    lab.ok("git add -A; git commit -qm 'Test more'");
}

fn set(lab: &Lab, key: &str, value: &str) {
    lab.ok(&format!("git config ticket-flow.{key} {}", shell_words::quote(value)));
}
