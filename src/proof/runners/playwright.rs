//! Playwright Test.

use super::findings::Findings;
use super::parse::{number_before, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    if run.always_has("playwright test", &["--list"]) {
        found.count_nothing();
    }
    if !run.output.contains(" using ") {
        return;
    }
    for (_, body) in sections(run.output, regex!(r"^Running [0-9]+ tests? using [0-9]+ worker")) {
        let lines =
            regex!(r"^  [0-9]+ (?:passed|failed|flaky|skipped|interrupted)(?: \(.*\))?$").find_iter(body);
        let summary = lines.map(|line| line.as_str()).collect::<Vec<_>>().join("\n");
        if summary.is_empty() {
            continue;
        }
        found.count(TestCounts {
            passed: number_before(&summary, &["passed", "flaky"]),
            failed: number_before(&summary, &["failed", "interrupted"]),
            skipped: number_before(&summary, &["skipped"]),
        });
        // A flaky test has a section too, but is not in this list.
        let Some(list) = regex!(r"^  [0-9]+ failed\n(?:    .*\n)+").find(body) else { continue };
        for (heading, details) in sections(body, regex!(r"^  [0-9]+\) ((.*):[0-9]+:[0-9]+( › .*?))[ ─]*$"))
        {
            if list.as_str().contains(&heading[1]) {
                found.name_failure(&format!("{}{}", &heading[2], &heading[3]).replace(" › ", " > "), details);
            }
        }
    }
}
