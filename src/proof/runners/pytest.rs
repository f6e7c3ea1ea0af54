//! pytest, also with pytest-xdist.

use std::env;

use super::findings::Findings;
use super::invocations::read_script;
use super::junit::{self, Outcome, TestCase};
use super::parse::{number_before, occurrences, regex};
use super::run::{Plan, Run};
use crate::ledger::TestCounts;

const REPORT: &str = "pytest.xml";
const CONFIG_FILES: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];

/// Asks for JUnit XML. pytest writes only one such file and prints a line about it, so this is left out
/// where the project has its own use for the file or the output.
pub fn prepare(plan: &mut Plan) {
    let [call] = plan.calls("pytest")[..] else { return };
    let options = env::var("PYTEST_ADDOPTS").unwrap_or_default();
    let mut settings = vec![options.clone(), call.arguments.join(" ")];
    let named_paths = call.arguments.iter().map(|word| call.folder.join(word));
    for path in named_paths.chain([call.folder.clone()]) {
        for folder in path.ancestors().take_while(|folder| folder.starts_with(plan.dir)) {
            settings.extend(CONFIG_FILES.iter().filter_map(|name| read_script(&folder.join(name))));
        }
    }
    let has_own_report = settings.iter().any(|text| text.contains("junit"));
    if has_own_report || !call.is_output_shown || call.has(&["-c", "--config-file"]) {
        return;
    }
    let report = plan.scratch.join(REPORT);
    // The first format names each test's file, and does not warn about `record_property`.
    let ours = shell_words::join([&format!("--junitxml={}", report.display()), "-o", "junit_family=xunit1"]);
    plan.variables.push(("PYTEST_ADDOPTS", format!("{options} {ours}").into()));
}

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    let load_errors = occurrences(output, "_ ERROR collecting ");
    found.failed_to_build |= load_errors > 0
        || output.contains("ImportError while ")
        || output.contains("error during collection")
        || output.contains("errors during collection");
    if run.always_has("pytest", &["--collect-only", "--co", "--setup-only", "--setup-plan", "--fixtures"]) {
        return found.count_nothing();
    }
    let sessions = sessions(output);
    // In a loop, each session overwrites the report of the one before.
    if sessions.len() <= 1
        && let Some(cases) = run.report_named(REPORT).and_then(junit::parse)
    {
        return read_report(cases, found);
    }
    if sessions.is_empty() {
        return;
    }
    let mut uncounted_load_errors = load_errors;
    for mut counts in sessions {
        let load_errors = uncounted_load_errors.min(counts.failed);
        uncounted_load_errors -= load_errors;
        counts.failed -= load_errors;
        found.count(counts);
    }
    for failure in
        regex!(r"^(?:FAILED|ERROR) ([^ \n]+::[^ \[\n]+(?:\[.*?\])?)(?: - (.*))?$").captures_iter(output)
    {
        found.name_failure(&failure[1], failure.get(2).map_or("", |message| message.as_str()));
    }
}

fn read_report(mut cases: Vec<TestCase>, found: &mut Findings) {
    let is_load_error =
        |case: &TestCase| matches!(&case.outcome, Outcome::Failed(why) if why == "collection failure");
    found.failed_to_build |= cases.iter().any(is_load_error);
    // An interrupted session leaves a case with no name.
    cases.retain(|case| !is_load_error(case) && !case.name.is_empty());
    junit::add(&cases, node_id, found);
}

/// The name by which pytest itself calls the test: `tests/test_drip.py::TestRain::test_wet`.
fn node_id(case: &TestCase) -> String {
    let file = case.file.as_deref().unwrap_or_default();
    let module = file.trim_end_matches(".py").replace('/', ".");
    match case.class.strip_prefix(&module) {
        Some(classes) if !file.is_empty() => format!("{file}{}::{}", classes.replace('.', "::"), case.name),
        _ => format!("{}::{}", case.class, case.name),
    }
}

/// The counts of each session, from its summary. With `-qq` there is none, and its progress marks are counted.
fn sessions(output: &str) -> Vec<TestCounts> {
    let mut sessions = Vec::new();
    if !output.contains(" in ") && !output.contains("%]") {
        return sessions;
    }
    let line = regex!(
        r"^(?:=+ )?((?:[0-9/]+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|tests? collected)|no tests (?:ran|collected))[a-z0-9 ,()]*) in [0-9.]+ ?s|^([.sxXFE]+) +\[ *([0-9]+)%\]$"
    );
    let mut marks = String::new();
    let mut is_complete = false;
    for captures in line.captures_iter(output) {
        if let Some(summary) = captures.get(1).map(|summary| summary.as_str()) {
            let summary = summary.replace("subtests passed", "subtests");
            let counts = TestCounts {
                passed: number_before(&summary, &["passed", "xpassed"]),
                failed: number_before(&summary, &["failed", "error", "errors"]),
                skipped: number_before(&summary, &["skipped", "xfailed"]),
            };
            sessions.push(counts);
            marks.clear();
            continue;
        }
        if is_complete && !marks.is_empty() {
            sessions.push(count_marks(&std::mem::take(&mut marks)));
        }
        marks += &captures[2];
        is_complete = &captures[3] == "100";
    }
    if !marks.is_empty() {
        sessions.push(count_marks(&marks));
    }
    sessions
}

fn count_marks(marks: &str) -> TestCounts {
    let count = |kinds: [char; 2]| marks.matches(kinds).count() as u32;
    TestCounts { passed: count(['.', 'X']), failed: count(['F', 'E']), skipped: count(['s', 'x']) }
}
