//! Python's unittest, and Django's runner, which is built on it.

use super::findings::Findings;
use super::parse::{number_after, occurrences, regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |= output.contains("Failed to import test module")
        || output.contains("in loadTestsFromName\n    module = __import__(");
    if !output.contains("Ran ") {
        return;
    }
    let mut start = 0;
    let summary = regex!(r"^Ran ([0-9]+) tests? in .*\n+(?:OK|FAILED|NO TESTS RAN)(.*)");
    for captures in summary.captures_iter(output) {
        let body = &output[start..captures.get_match().start()];
        start = captures.get_match().end();
        let outcomes = captures[2].replace("expected failures", "expected");
        let problems = number_after(&outcomes, &["failures", "errors", "successes"]);
        let skipped = number_after(&outcomes, &["skipped", "expected"]);
        let ran: u32 = captures[1].parse().unwrap_or(0);
        // A skip in `setUpClass` is not among those that ran, so the subtraction can come out too low.
        let passed =
            ran.saturating_sub(problems).saturating_sub(skipped).max(passes_shown(body, skipped).min(ran));
        // A module that does not load, or a name that does not exist, is reported as a test with an error.
        let stand_ins = occurrences(body, " (unittest.loader._FailedTest");
        found.count(TestCounts { passed, failed: problems.saturating_sub(stand_ins), skipped });
        name_failures(body, found);
    }
}

/// How many passes the progress line or the verbose list shows.
fn passes_shown(body: &str, skipped: u32) -> u32 {
    let progress = regex!(r"^([.sxuFE]+)\n[-=]{70}$").captures(body);
    match progress {
        Some(marks) if marks[1].matches(['s', 'x']).count() as u32 == skipped => occurrences(&marks[1], "."),
        _ => occurrences(body, " ... ok\n"),
    }
}

fn name_failures(body: &str, found: &mut Findings) {
    for (heading, details) in sections(body, regex!(r"^={70}\n(?:FAIL|ERROR): ([^ \n]+) \(([^)\n]+)\).*$")) {
        let (_, [method, owner]) = heading.extract();
        if owner.starts_with("unittest.loader._FailedTest") {
            continue;
        }
        // Before Python 3.11 the brackets hold only the class.
        let name = format!("{}.{method}", owner.strip_suffix(&format!(".{method}")).unwrap_or(owner));
        let traceback =
            details.rsplit_once("Traceback (most recent call last):\n").map_or("", |(_, last)| last);
        let exception: Vec<_> =
            up_to(traceback, "\n\n").lines().skip_while(|line| line.starts_with(' ')).collect();
        found.name_failure(&name, &exception.join("\n"));
    }
}
