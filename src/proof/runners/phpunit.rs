//! PHPUnit.

use super::findings::Findings;
use super::parse::{number_after, number_before, regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |= output.contains("PHP Parse error: ");
    if run.always_has("phpunit", &["--list-tests"]) || output.contains("No tests executed!") {
        found.count_nothing();
    }
    if !output.contains(" assertion") && !output.contains(", Assertions: ") {
        return;
    }
    for summary in regex!(r"^OK \([0-9]+ tests?, [0-9]+ assertions?\)").find_iter(output) {
        found.count(TestCounts {
            passed: number_before(summary.as_str(), &["test", "tests"]),
            failed: 0,
            skipped: 0,
        });
    }
    for summary in regex!(r"^Tests: [0-9]+, Assertions: .*").find_iter(output).map(|line| line.as_str()) {
        let failed = number_after(summary, &["Failures", "Errors"]);
        let skipped = number_after(summary, &["Skipped", "Incomplete"]);
        let passed = number_after(summary, &["Tests"]).saturating_sub(failed).saturating_sub(skipped);
        found.count(TestCounts { passed, failed, skipped });
    }
    // Skipped and risky tests are listed in the same form, under headings of their own.
    for (kind, list) in sections(output, regex!(r"^There (?:was|were) [0-9]+ (.*):$")) {
        if kind[1].starts_with("failure") || kind[1].starts_with("error") {
            for (heading, details) in sections(list, regex!(r"^[0-9]+\) (.*::.*)$")) {
                found.name_failure(&heading[1], up_to(details, "\n\n"));
            }
        }
    }
}
