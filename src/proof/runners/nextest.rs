//! `cargo nextest`.

use super::cargo;
use super::findings::Findings;
use super::parse::{number_before, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    if run.always_has("cargo nextest", &["list", "--no-run"]) {
        found.count_nothing();
    }
    if !run.output.contains(" Summary [") {
        return;
    }
    for (summary, rest) in sections(run.output, regex!(r"^ +Summary \[.*\] [0-9/]+ tests? run: (.*)$")) {
        let passed = number_before(&summary[1], &["passed"]);
        let failed = number_before(&summary[1], &["failed", "timed", "exec"]);
        // Its "skipped" includes what a filter left out.
        found.count(TestCounts { passed, failed, skipped: 0 });
        for failure in regex!(r"^ +(?:TRY [0-9]+ )?(?:FAIL|TIMEOUT|ABORT|SIG[A-Z]+) \[.*\] .* ([^ \n]+)$")
            .captures_iter(rest)
        {
            found.name_failure(&failure[1], &cargo::failure_details(run.output, &failure[1]));
        }
    }
}
