//! `node --test`.

use std::env;

use super::findings::Findings;
use super::invocations::Invocation;
use super::parse::{number_after, occurrences, regex, sections, up_to};
use super::run::{Plan, Run};
use super::tap;
use crate::ledger::TestCounts;

const REPORT: &str = "node.tap";
const FILTERS: [&str; 3] = ["--test-name-pattern", "--test-skip-pattern", "--test-only"];

/// Adds a TAP report beside the dot reporter, which prints the same dot for a pass and a skip.
pub fn prepare(plan: &mut Plan) {
    let calls: Vec<&Invocation> =
        plan.invocations.iter().filter(|call| call.is("node") || call.is("tsx")).collect();
    let options = env::var("NODE_OPTIONS").unwrap_or_default();
    // Node wants as many destinations as reporters, so the options fit this one call and no other.
    let [call] = calls[..] else { return };
    if call.values("--test-reporter") != ["dot"]
        || call.has(&["--test-reporter-destination"])
        || options.contains("--test-reporter")
    {
        return;
    }
    let report = plan.scratch.join(REPORT);
    let options = format!(
        "{options} --test-reporter=tap --test-reporter-destination={:?} --test-reporter-destination=stdout",
        report.to_string_lossy()
    );
    plan.variables.push(("NODE_OPTIONS", options.into()));
}

pub fn read(run: &Run, found: &mut Findings) {
    let text = run.report_named(REPORT).unwrap_or(run.output);
    if !text.contains(" duration_ms ") {
        return;
    }
    let mut counts = TestCounts::default();
    let summary = regex!(
        r"(?:#|ℹ|<!--) pass [0-9]+.*\n.* fail [0-9]+.*\n.* cancelled [0-9]+.*\n.* skipped [0-9]+.*\n.* todo [0-9]+"
    );
    let summaries: String =
        summary.find_iter(text).map(|summary| summary.as_str()).collect::<Vec<_>>().join("\n");
    if summaries.is_empty() {
        return;
    }
    counts.passed = number_after(&summaries, &["pass"]);
    counts.failed = number_after(&summaries, &["fail", "cancelled"]);
    // Before version 22, a test that the filter left out is reported as skipped.
    let left_out =
        occurrences(text, "test name does not match pattern") + occurrences(text, "'only' option not set");
    counts.skipped = number_after(&summaries, &["skipped", "todo"]).saturating_sub(left_out);

    // A file in which no test ran passes as one test. Without a filter, it may be a script of plain assertions.
    let is_filtered =
        run.invocations.iter().any(|call| call.has(&FILTERS)) || text.contains("--test-name-pattern");
    if is_filtered {
        let pass =
            regex!(r#"^[ \t]*(?:ok [0-9]+ - (.*)|✔ (.*) \([0-9.]+ms\)|<testcase name="([^"]*)".*/>)$"#);
        let files = pass.captures_iter(text).filter(|pass| is_file(pass.extract::<1>().1[0])).count();
        counts.passed = counts.passed.saturating_sub(files as u32);
    }

    for Failure { file, name, details } in failures(text) {
        if is_file(&name) && !text.contains("AssertionError") {
            found.failed_to_build = true;
            counts.failed = counts.failed.saturating_sub(1);
        } else if is_file(&name) || file.is_empty() {
            found.name_failure(&name, &details);
        } else {
            found.name_failure(&format!("{file} > {name}"), &details);
        }
    }
    found.count(counts);
}

struct Failure {
    file: String,
    name: String,
    details: String,
}

fn failures(text: &str) -> Vec<Failure> {
    let mut failures = Vec::new();
    for stream in tap::split_off_node(text).0 {
        for point in tap::points(stream).iter().filter(|point| !point.is_ok && !point.is_skipped) {
            let file = up_to(&point.field("location").unwrap_or_default(), ":").to_owned();
            failures.push(Failure { file, name: point.name.to_owned(), details: point.message() });
        }
    }
    let listed = regex!(r"^test at (?:file://)?(.*):[0-9]+:[0-9]+\n✖ (.*) \([0-9.]+ms\)$");
    for (heading, details) in sections(text, listed) {
        let details = details.trim_start().trim_start_matches("AssertionError [ERR_ASSERTION]:").to_owned();
        failures.push(Failure { file: heading[1].to_owned(), name: heading[2].to_owned(), details });
    }
    failures
}

fn is_file(name: &str) -> bool {
    let has_extension =
        [".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"].iter().any(|end| name.ends_with(end));
    has_extension && (!name.contains(' ') || name.contains('/'))
}
