//! `cargo test`. Its JSON needs a nightly toolchain, so the text is read.

use super::findings::Findings;
use super::parse::{number_before, regex, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| run.output.contains(phrase));
    found.failed_to_build |= says(&["error: could not compile"]);
    found.is_not_set_up |= says(&[
        "error: failed to parse manifest",
        "error: failed to load manifest",
        "error: failed to get ",
        "error: failed to download",
        "because --locked was passed",
        "but --locked was passed",
    ]);
    if run.always_has("cargo test", &["--no-run", "--list"]) || says(&["error: no test target named"]) {
        found.count_nothing();
    }
    // A test binary that crashes prints no result.
    found.has_uncounted_failures |=
        says(&["error: test failed, to rerun"]) && !says(&["test result: FAILED"]);
    if !says(&["test result: "]) {
        return;
    }
    // nextest repeats what the binary printed for each failing test.
    let output = regex!(r"(?s)Starting [0-9]+ tests? across .*? Summary \[").replace_all(run.output, "");
    for summary in regex!(r"^test result: (?:ok|FAILED)\. .*").find_iter(&output).map(|line| line.as_str()) {
        found.count(TestCounts {
            passed: number_before(summary, &["passed", "measured"]),
            failed: number_before(summary, &["failed"]),
            skipped: number_before(summary, &["ignored"]),
        });
    }
    for list in regex!(r"^failures:\n((?:    .+\n)+)\ntest result: ").captures_iter(&output) {
        for name in list[1].lines().map(str::trim) {
            // A doctest's name ends in its line, which moves.
            found.name_failure(up_to(name, " (line "), &failure_details(&output, name));
        }
    }
}

/// Where and why the test `name` panicked, or else what it printed.
pub fn failure_details(output: &str, name: &str) -> String {
    if let Some((_, after_thread)) = output.split_once(&format!("thread '{name}' "))
        && let Some((_, panic)) = after_thread.split_once("panicked at ")
    {
        return up_to(panic, "\n\n").to_owned();
    }
    let printed = output.split_once(&format!("---- {name} stdout ----\n")).map_or("", |(_, printed)| printed);
    up_to(printed, "\n\n").to_owned()
}
