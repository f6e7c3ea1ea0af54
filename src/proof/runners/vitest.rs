//! Vitest. Its JSON report is Jest's.

use super::findings::Findings;
use super::jest::FILTERS;
use super::parse::{number_before, regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    if run.always_has("vitest", &["list"]) || output.contains("No test files found") {
        found.count_nothing();
    }
    if !output.contains(" Test Files ") {
        return;
    }
    found.failed_to_build |= regex!(r"^ FAIL .* \[ .* \]$").is_match(output);
    let is_filtered = run.ever_has("vitest", &FILTERS);
    for summary in
        regex!(r" Tests  (?:no tests|[0-9]+ .*\([0-9]+\))$").find_iter(output).map(|line| line.as_str())
    {
        found.count(TestCounts {
            passed: number_before(summary, &["passed"]),
            failed: number_before(summary, &["failed"]),
            skipped: if is_filtered { 0 } else { number_before(summary, &["skipped", "todo", "expected"]) },
        });
    }
    // Tests that fail in the same way share one message.
    for (names, details) in sections(output, regex!(r"(?:^ FAIL  .*\n)+")) {
        for name in names[0].lines().filter(|line| line.contains(" > ")) {
            found.name_failure(name.trim_start_matches(" FAIL  "), up_to(details, "⎯"));
        }
    }
}
