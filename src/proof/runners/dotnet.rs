//! `dotnet test`.

use super::findings::Findings;
use super::parse::{number_after, regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| output.contains(phrase));
    found.failed_to_build |= says(&[": error CS", ": error FS", ": error BC"]);
    found.is_not_set_up |= says(&[": error NU1"]);
    if run.always_has("dotnet test", &["--list-tests", "-t"])
        || says(&["No test matches the given testcase filter", "No test is available in", "Zero tests ran"])
    {
        found.count_nothing();
    }
    if !says(&["! - Failed:", "!  - Failed:", "Total tests: ", "Test summary: ", "Test run summary: "]) {
        return;
    }
    // VSTest's short and long summaries, the terminal logger's, and Microsoft.Testing.Platform's.
    let summary = regex!(
        r"! +- Failed: .* Total: +[0-9]+|^Total tests: [0-9]+(?:\n +(?:Passed|Failed|Skipped): [0-9]+)+|^Test summary: total: .*|^ +total: [0-9]+(?:\n +(?:failed|succeeded|skipped): [0-9]+)+"
    );
    for summary in summary.find_iter(output).map(|summary| summary.as_str()) {
        found.count(TestCounts {
            passed: number_after(summary, &["Passed", "succeeded"]),
            failed: number_after(summary, &["Failed", "failed"]),
            skipped: number_after(summary, &["Skipped", "skipped"]),
        });
    }
    for (heading, details) in
        sections(output, regex!(r"^  Failed (.*?)(?: \[[^\[\n]*\])?\n  Error Message:$"))
    {
        found.name_failure(&heading[1], up_to(details, "\n\n"));
    }
}
