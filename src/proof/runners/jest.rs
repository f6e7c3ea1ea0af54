//! Jest, and its JSON report, which Vitest writes too.

use serde::Deserialize;

use super::findings::Findings;
use super::parse::{json_objects, number_before, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

/// With one of these, Jest and Vitest count the tests that were left out as skipped.
pub const FILTERS: [&str; 3] = ["-t", "--testNamePattern", "--test-name-pattern"];
const LOAD_ERROR: &str = "Test suite failed to run";

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |= output.contains(LOAD_ERROR);
    if run.always_has("jest", &["--listTests", "--showConfig"]) || output.contains("No tests found, exiting")
    {
        found.count_nothing();
    }
    let is_filtered = output.contains(" with tests matching \"") || run.ever_has("jest", &FILTERS);
    if !output.contains("Tests: ") {
        // With `--json`, Jest prints its summary too.
        return read_json(output, is_filtered || run.ever_has("vitest", &FILTERS), found);
    }
    let mut is_recognised = false;
    for summary in
        regex!(r"Tests: +(?:[0-9]+ [a-z]+, )*[0-9]+ total$").find_iter(output).map(|line| line.as_str())
    {
        is_recognised = true;
        found.count(TestCounts {
            passed: number_before(summary, &["passed"]),
            failed: number_before(summary, &["failed"]),
            skipped: if is_filtered { 0 } else { number_before(summary, &["skipped", "todo"]) },
        });
    }
    if !is_recognised {
        return;
    }
    for (file, body) in sections(output, regex!(r"^ ?(?:FAIL|PASS) +(.*?)(?: \([0-9.]+ m?s.*\))?$")) {
        let file = file[1].trim_start_matches("./");
        for (test, details) in sections(body, regex!(r"^  ● (.*)$")) {
            if ![LOAD_ERROR, "Console"].contains(&&test[1]) {
                found.name_failure(&format!("{file} > {}", test[1].replace(" › ", " > ")), details);
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<TestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestFile {
    name: String,
    status: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

fn read_json(output: &str, is_filtered: bool, found: &mut Findings) {
    if !output.contains("\"numTotalTests\"") {
        return;
    }
    for report in json_objects::<Report>(output) {
        let mut counts = TestCounts::default();
        for file in report.test_results {
            found.failed_to_build |= file.status == "failed" && file.assertion_results.is_empty();
            for test in file.assertion_results {
                match test.status.as_str() {
                    "passed" => counts.passed += 1,
                    "failed" => {
                        counts.failed += 1;
                        let path = [vec![file.name.clone()], test.ancestor_titles, vec![test.title]].concat();
                        found.name_failure(
                            &path.join(" > "),
                            &test.failure_messages.unwrap_or_default().join("\n"),
                        );
                    }
                    _ if is_filtered => {}
                    _ => counts.skipped += 1,
                }
            }
        }
        found.count(counts);
    }
}
