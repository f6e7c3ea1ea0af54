//! Ruby's Minitest, which Rails uses too.

use super::findings::Findings;
use super::parse::{number_before, regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    if !output.contains(" assertions, ") {
        // Ruby stopped before Minitest could start.
        found.failed_to_build |= output.contains(" (LoadError)\n");
        return;
    }
    let summary =
        regex!(r"^[0-9]+ (?:runs|tests), [0-9]+ assertions, [0-9]+ failures, [0-9]+ errors, [0-9]+ skips");
    for summary in summary.find_iter(output).map(|line| line.as_str()) {
        let failed = number_before(summary, &["failures", "errors"]);
        let skipped = number_before(summary, &["skips"]);
        let passed =
            number_before(summary, &["runs", "tests"]).saturating_sub(failed).saturating_sub(skipped);
        found.count(TestCounts { passed, failed, skipped });
    }
    for (heading, details) in sections(output, regex!(r"(?:Failure|Error):\n(.*#.*?)(?: \[.*:[0-9]+\])?:\n"))
    {
        found.name_failure(&heading[1], up_to(up_to(details, "\n\n"), "\n    "));
    }
}
