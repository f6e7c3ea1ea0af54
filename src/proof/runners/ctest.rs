//! CMake's `ctest`. Its summary counts a skipped test as passed, so each test's own line is read.

use super::findings::Findings;
use super::parse::{regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    if run.always_has("ctest", &["-N", "--show-only"])
        || output.contains("No tests were found!!!")
        || output.contains("No test configuration file found!")
    {
        found.count_nothing();
    }
    if !output.contains("Test ") || !output.contains(" sec\n") {
        return;
    }
    let result = regex!(
        r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: (.*?) \.* *(Passed|(?:(?:Subprocess|Child) [a-z]+)?\*\*\*.*?) +[0-9.]+ sec$"
    );
    for (line, printed) in sections(output, result) {
        let mut counts = TestCounts::default();
        match &line[2] {
            "Passed" => counts.passed = 1,
            "***Skipped" | "***Not Run (Disabled)" => counts.skipped = 1,
            _ => {
                counts.failed = 1;
                found.name_failure(&line[1], up_to(up_to(printed, "\n\n"), "  Start "));
            }
        }
        found.count(counts);
    }
}
