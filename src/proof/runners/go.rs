//! `go test`, plain, verbose or as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::PathBuf;

use serde::Deserialize;

use super::findings::Findings;
use super::invocations::read_script;
use super::parse::{json_objects, regex, up_to};
use super::run::{Plan, Run};
use crate::ledger::TestCounts;

/// Turns off the test cache, which would hide a flake. Adds `-v` where nothing reads the output,
/// since without it Go prints `ok` for a package whose tests were all skipped.
pub fn prepare(plan: &mut Plan) {
    let calls = plan.calls("go test");
    if calls.is_empty() && !plan.dir.join("go.mod").exists() && !plan.dir.join("go.work").exists() {
        return;
    }
    let mut flags = String::from("-count=1");
    let is_free_to_print = calls.iter().all(|call| call.is_output_shown && !call.has(&["-json", "--json"]));
    let own_flags = users_flags();
    if !calls.is_empty() && is_free_to_print && !own_flags.contains("-json") {
        // A plain `-v` would also reach `go build` and `go list`.
        flags += " -test.v";
    }
    plan.variables.push(("GOFLAGS", format!("{flags} {own_flags}").into()));
}

/// The variable hides what `go env -w` has saved, so that is carried over.
fn users_flags() -> String {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(flags) = variable("GOFLAGS") {
        return flags;
    }
    let home = env::home_dir().unwrap_or_default();
    let config = if cfg!(target_os = "macos") {
        home.join("Library/Application Support")
    } else {
        variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from)
    };
    let saved =
        read_script(&variable("GOENV").map_or(config.join("go/env"), PathBuf::from)).unwrap_or_default();
    saved.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).unwrap_or_default().to_owned()
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OutputEvent {
    package: String,
    output: String,
}

pub fn read(run: &Run, found: &mut Findings) {
    found.failed_to_build |= run.output.contains("[build failed]") || run.output.contains("[setup failed]");
    if run.always_has("go test", &["-list", "-c", "-n"]) {
        return found.count_nothing();
    }
    read_text(run.output, found);
    if run.output.contains(r#""Action":"output""#) {
        // The events hold the verbose text, but those of several packages are interleaved.
        let mut packages = BTreeMap::<String, String>::new();
        for event in json_objects::<OutputEvent>(run.output) {
            *packages.entry(event.package).or_default() += &event.output;
        }
        for text in packages.values() {
            read_text(text, found);
        }
    }
}

fn read_text(text: &str, found: &mut Findings) {
    if !["ok  \t", "FAIL\t", "?   \t"].iter().any(|start| text.contains(start)) {
        return;
    }
    let mut start = 0;
    for ending in regex!(r"^(ok  |FAIL|\?   )\t([^ \t\n]+)(.*)$").captures_iter(text) {
        let (_, [status, package, remark]) = ending.extract();
        let body = &text[start..ending.get_match().start()];
        start = ending.get_match().end();
        let has_no_tests = remark.contains("[no test") || body.contains("testing: warning: no tests to run");
        if status == "FAIL" && !remark.contains(" failed]") {
            read_package(package, body, true, found);
        } else if status == "ok  " && !has_no_tests {
            read_package(package, body, false, found);
        } else {
            found.count_nothing();
        }
    }
}

fn read_package(package: &str, body: &str, has_failed: bool, found: &mut Findings) {
    let mut results = Vec::new();
    let mut logs = BTreeMap::<&str, String>::new();
    let mut current = None;
    for line in body.lines() {
        if let Some((status, name)) = marker(line) {
            current = Some(name);
            if ["PASS:", "FAIL:", "SKIP:"].contains(&status) {
                results.push((status, name));
            }
        } else if let Some(name) = current
            && (line.starts_with([' ', '\t']) || line.starts_with("panic: "))
        {
            *logs.entry(name).or_default() += &format!("{line}\n");
        } else {
            current = None;
        }
    }

    // A test with subtests only sums them up, unless it failed by itself.
    let parents: BTreeSet<_> = results.iter().flat_map(|(_, name)| ancestors(name)).collect();
    let failing = results.iter().filter(|(status, _)| *status == "FAIL:");
    let parents_of_failures: BTreeSet<_> = failing.flat_map(|(_, name)| ancestors(name)).collect();
    let mut counts = TestCounts::default();
    for (status, name) in &results {
        match *status {
            "FAIL:" if !parents_of_failures.contains(name) => {
                counts.failed += 1;
                found.name_failure(&format!("{package}.{name}"), logs.get(name).map_or("", String::as_str));
            }
            "PASS:" if !parents.contains(name) => counts.passed += 1,
            "SKIP:" if !parents.contains(name) => counts.skipped += 1,
            _ => {}
        }
    }
    let is_verbose = body.contains("=== RUN") || counts.passed > 0;
    found.has_uncounted_passes |= !has_failed && !is_verbose;
    found.has_uncounted_failures |= has_failed && (!is_verbose || counts.failed == 0);
    found.count(counts);
}

/// The word and the test of a line such as `=== RUN   TestWet` or `--- FAIL: TestWet (0.00s)`.
/// A test's own output may stand before it.
fn marker(line: &str) -> Option<(&str, &str)> {
    const MARKERS: [&str; 7] =
        ["--- PASS:", "--- FAIL:", "--- SKIP:", "=== RUN", "=== PAUSE", "=== CONT", "=== NAME"];
    MARKERS.iter().find_map(|marker| {
        let (_, rest) = line.split_once(marker)?;
        Some((&marker[4..], up_to(rest.trim(), " ")))
    })
}

fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(slash, _)| &name[..slash])
}

/// Drops the tests that did not fail, with what they logged.
pub fn without_passes(output: &str) -> String {
    if !output.contains("=== RUN") {
        return output.to_owned();
    }
    let markers = output.lines().filter_map(marker);
    let mut fine = BTreeSet::new();
    let mut failed = BTreeSet::new();
    for (status, name) in markers {
        match status {
            "PASS:" | "SKIP:" => fine.insert(name),
            "FAIL:" => failed.insert(name),
            _ => false,
        };
    }
    let mut kept = String::new();
    let mut is_in_a_pass = false;
    for line in output.split_inclusive('\n') {
        if let Some((_, name)) = marker(line) {
            is_in_a_pass = fine.contains(name) && !failed.contains(name);
        } else if !line.starts_with(' ') {
            is_in_a_pass = false;
        }
        if !is_in_a_pass && line != "PASS\n" {
            kept += line;
        }
    }
    kept
}
