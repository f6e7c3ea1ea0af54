//! RSpec's text and JSON formatters.

use serde::Deserialize;

use super::findings::Findings;
use super::parse::{json_objects, number_before, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |= output.contains("An error occurred while loading ");
    // A dry run reports each example as passing.
    if run.always_has("rspec", &["--dry-run"]) {
        return found.count_nothing();
    }
    if !output.contains(" example") {
        return;
    }
    let mut has_summary = false;
    for summary in
        regex!(r"^[0-9]+ examples?, [0-9]+ failures?.*").find_iter(output).map(|line| line.as_str())
    {
        has_summary = true;
        let failed = number_before(summary, &["failure", "failures"]);
        let skipped = number_before(summary, &["pending"]);
        let total = number_before(summary, &["example", "examples"]);
        found.count(TestCounts {
            passed: total.saturating_sub(failed).saturating_sub(skipped),
            failed,
            skipped,
        });
    }
    if !has_summary {
        return read_json(output, found);
    }
    let explained = output.split_once("\nFailures:\n").map_or("", |(_, failures)| failures);
    let explained = sections(explained, regex!(r"^  [0-9]+\) (.*)$"));
    for failure in regex!(r"^rspec '?(?:\./)?(.*?)(?::[0-9]+|\[[0-9:]+\])'? # (.*)$").captures_iter(output) {
        let details =
            explained.iter().find(|(title, _)| title[1] == failure[2]).map_or("", |(_, details)| details);
        // The first paragraph quotes the source.
        let message = match details.split_once("\n\n") {
            Some((source, rest)) if !source.contains("\n     # ") => rest,
            _ => details,
        };
        found.name_failure(&format!("{} > {}", &failure[1], &failure[2]), message);
    }
}

#[derive(Deserialize)]
struct Report {
    examples: Vec<Example>,
}

#[derive(Deserialize)]
struct Example {
    full_description: String,
    file_path: String,
    status: String,
    exception: Option<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    message: String,
}

fn read_json(output: &str, found: &mut Findings) {
    if !output.contains("\"summary_line\"") {
        return;
    }
    for report in json_objects::<Report>(output) {
        let mut counts = TestCounts::default();
        for example in report.examples {
            match example.status.as_str() {
                "passed" => counts.passed += 1,
                "failed" => {
                    counts.failed += 1;
                    let name = format!(
                        "{} > {}",
                        example.file_path.trim_start_matches("./"),
                        example.full_description
                    );
                    found.name_failure(
                        &name,
                        &example.exception.map(|error| error.message).unwrap_or_default(),
                    );
                }
                _ => counts.skipped += 1,
            }
        }
        found.count(counts);
    }
}
