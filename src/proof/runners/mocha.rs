//! Mocha's text and JSON reporters.

use serde::Deserialize;

use super::findings::Findings;
use super::parse::{json_objects, number_before, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |= output.contains("Exception during run:");
    // A dry run reports each test as passing.
    if run.always_has("mocha", &["--dry-run"]) {
        return found.count_nothing();
    }
    if output.contains("\"stats\"") {
        for report in json_objects::<Report>(output) {
            let Stats { passes, failures, pending } = report.stats;
            found.count(TestCounts { passed: passes, failed: failures, skipped: pending });
            for test in report.failures {
                found.name_failure(&test.full_title, &test.err.message.unwrap_or_default());
            }
        }
    }
    if !output.contains(" passing (") {
        return;
    }
    let summary = regex!(r" [0-9]+ passing \(.*\)(?:\n.* [0-9]+ pending)?(?:\n.* [0-9]+ failing)?$");
    for (summary, failures) in sections(output, summary) {
        let failed = number_before(&summary[0], &["failing"]);
        let passed = number_before(&summary[0], &["passing"]);
        found.count(TestCounts { passed, failed, skipped: number_before(&summary[0], &["pending"]) });
        // The title has a line for each enclosing suite, and ends in a colon.
        let titles = sections(failures, regex!(r"^  [0-9]+\) ((?:.*\n {5,})*?.*):$"));
        for (title, details) in titles.iter().take(failed as usize) {
            found.name_failure(
                &title[1],
                details.trim_start().trim_start_matches("AssertionError [ERR_ASSERTION]:"),
            );
        }
    }
}

#[derive(Deserialize)]
struct Report {
    stats: Stats,
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
struct Stats {
    passes: u32,
    failures: u32,
    pending: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    full_title: String,
    err: Error,
}

#[derive(Deserialize)]
struct Error {
    message: Option<String>,
}
