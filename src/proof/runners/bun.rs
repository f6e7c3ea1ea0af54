//! `bun test`.

use super::findings::Findings;
use super::parse::{number_before, occurrences, regex, sections};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    if !output.contains("bun test v") && !output.contains(" tests across ") {
        return;
    }
    if output.contains(" matched 0 tests") || output.contains("did not match any test files") {
        found.count_nothing();
    }
    let load_errors = occurrences(output, "# Unhandled error between tests");
    found.failed_to_build |= load_errors > 0;
    let summary = regex!(r"^ *[0-9]+ pass\n(?: *[0-9]+ .*\n|snapshots: .*\n)+Ran [0-9]+ tests? across ");
    for summary in summary.find_iter(output).map(|lines| lines.as_str()) {
        let errors = number_before(summary, &["error", "errors"]).min(load_errors);
        found.count(TestCounts {
            passed: number_before(summary, &["pass"]),
            failed: number_before(summary, &["fail"]).saturating_sub(errors),
            skipped: number_before(summary, &["skip", "todo"]),
        });
    }
    for (file, body) in
        sections(output, regex!(r"^(?:::group::)?([^ \n]+\.[cm]?[jt]sx?):$|^[0-9]+ tests? failed:$"))
    {
        // The list at the end repeats the failures without their files.
        let Some(file) = file.get(1) else { continue };
        // A test's error is printed before its name.
        let mut start = 0;
        for result in regex!(r"^\((pass|fail|skip|todo)\) (.*?)(?: \[[0-9.]+m?s\])?$").captures_iter(body) {
            let printed = &body[start..result.get_match().start()];
            start = result.get_match().end();
            if &result[1] == "fail" {
                let error =
                    regex!(r"^[A-Za-z]*[Ee]rror: ").find(printed).map_or("", |error| &printed[error.end()..]);
                found.name_failure(&format!("{} > {}", file.as_str(), &result[2]), error);
            }
        }
    }
}
