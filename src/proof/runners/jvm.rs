//! Maven and Gradle. Both write JUnit XML unasked, and Gradle prints no counts when all passes.

use std::path::{Path, PathBuf};

use super::findings::Findings;
use super::invocations::Invocation;
use super::junit::{self, TestCase};
use super::parse::{number_after, regex};
use super::run::Run;
use crate::ledger::TestCounts;

const PROGRAMS: [&str; 5] = ["mvn", "mvnw", "mvnd", "gradle", "gradlew"];
const MANIFESTS: [&str; 5] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
/// How deep a report folder may lie: a few levels of modules, then `build/test-results/test`.
const MAX_DEPTH: usize = 8;

/// The folders in which each module's reports are written.
pub fn report_folders(dir: &Path, invocations: &[Invocation]) -> Vec<PathBuf> {
    let is_called = invocations.iter().any(|invocation| PROGRAMS.contains(&invocation.program.as_str()));
    if !is_called && !MANIFESTS.iter().any(|name| dir.join(name).exists()) {
        return Vec::new();
    }
    let may_hold_reports = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !name.starts_with('.')
            && !["src", "node_modules", "classes", "test-classes"].contains(&&*name)
    };
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.standard_filters(false).max_depth(Some(MAX_DEPTH)).filter_entry(may_hold_reports);
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| is_report_folder(path)).collect()
}

fn is_report_folder(folder: &Path) -> bool {
    folder.ends_with("surefire-reports")
        || folder.ends_with("failsafe-reports")
        || folder.parent().is_some_and(|parent| parent.ends_with("test-results"))
}

pub fn is_report(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("TEST-") && name.ends_with(".xml") && file.parent().is_some_and(is_report_folder)
}

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    let mut has_reports = false;
    for (_, xml) in run.reports.iter().filter(|(path, _)| is_report(path)) {
        if let Some(cases) = junit::parse(xml) {
            has_reports = true;
            junit::add(&cases, TestCase::full_name, found);
        }
    }
    if !has_reports && output.contains("Tests run: ") {
        // A module's total. The line of each class goes on with its time.
        let total = regex!(
            r"Tests run: [0-9]+, Failures: [0-9]+, Errors: [0-9]+, Skipped: [0-9]+(, Flakes: [0-9]+)?$"
        );
        for summary in total.find_iter(output).map(|summary| summary.as_str()) {
            let failed = number_after(summary, &["Failures", "Errors"]);
            let skipped = number_after(summary, &["Skipped"]);
            let passed = number_after(summary, &["run"]).saturating_sub(failed).saturating_sub(skipped);
            found.count(TestCounts { passed, failed, skipped });
        }
    }

    let says = |phrases: &[&str]| phrases.iter().any(|phrase| output.contains(phrase));
    let is_told_to_skip = ["mvn", "mvnw"].iter().any(|maven| {
        let skips = |call: &Invocation| {
            let is_flag = |word: &String| {
                ["-DskipTests", "-Dmaven.test.skip"].contains(&word.trim_end_matches("=true"))
            };
            call.arguments.iter().any(is_flag)
        };
        let mut calls = run.invocations.iter().filter(|call| call.is(maven)).peekable();
        calls.peek().is_some() && calls.all(skips)
    });
    if is_told_to_skip
        || says(&[
            "] No tests to run.",
            "] Tests are skipped.",
            "No tests were executed!",
            "No tests matching pattern",
        ])
        || says(&[":test NO-SOURCE", ":test SKIPPED", "No tests found for given includes"])
    {
        found.count_nothing();
    }
    // Gradle did not run them again, since nothing that they depend on has changed.
    found.has_uncounted_passes |= says(&[":test UP-TO-DATE", ":test FROM-CACHE"]);
    found.failed_to_build |= says(&["] COMPILATION ERROR", "> Compilation failed", "> Compilation error"]);
    found.is_not_set_up |= says(&["Could not resolve dependencies for project", "Non-parseable POM"]);
}
