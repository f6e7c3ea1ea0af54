//! What the test runners of one command reported, added up.

use crate::ledger::{FailedTest, TestCounts};
use crate::text;

const MAX_FAILURES_NAMED: usize = 200;
const MAX_LINE_CHARS: usize = 300;

#[derive(Debug, Default)]
pub struct Findings {
    /// None until a runner has been recognised.
    pub counts: Option<TestCounts>,
    /// A runner said that tests passed, but not how many.
    pub has_uncounted_passes: bool,
    pub has_uncounted_failures: bool,
    pub failures: Vec<FailedTest>,
    /// The code did not compile, or a test file threw while it was loaded. That is no failed test.
    pub failed_to_build: bool,
    pub coverage_too_low: bool,
    pub is_not_set_up: bool,
}

impl Findings {
    pub fn count(&mut self, more: TestCounts) {
        let counts = self.counts.get_or_insert_default();
        counts.passed = counts.passed.saturating_add(more.passed);
        counts.failed = counts.failed.saturating_add(more.failed);
        counts.skipped = counts.skipped.saturating_add(more.skipped);
    }

    /// Records that a runner started and ran nothing. Another runner's tests still count.
    pub fn count_nothing(&mut self) {
        self.count(TestCounts::default());
    }

    /// Names a failing test. `details` is what the runner printed about it, from the assertion on.
    pub fn name_failure(&mut self, name: &str, details: &str) {
        let name = text::shorten(&text::one_line(name), MAX_LINE_CHARS).into_owned();
        let is_known = self.failures.iter().any(|known| known.name == name);
        if !is_known && self.failures.len() < MAX_FAILURES_NAMED {
            self.failures.push(FailedTest { name, message: message(details) });
        }
    }

    pub fn has_passes(&self) -> bool {
        self.has_uncounted_passes || self.counts.is_some_and(|counts| counts.passed > 0)
    }

    pub fn has_failures(&self) -> bool {
        self.has_uncounted_failures || self.counts.is_some_and(|counts| counts.failed > 0)
    }
}

/// The lines of `details` up to the stack trace, source excerpt or diff, as one line.
fn message(details: &str) -> String {
    const ENDINGS: [&str; 9] = [
        "at ",
        "❯ ",
        "# ",
        "+ expected",
        "- Expected\n",
        "note: run with",
        "stack backtrace:",
        "stacktrace:",
        "Stack Trace:",
    ];
    let mut words = Vec::new();
    for line in details.split_inclusive('\n').take(40).map(str::trim_start) {
        let line_number = line.trim_start_matches("> ").split_once(" |").map(|(number, _)| number.trim());
        let is_source = line_number.is_some_and(|number| number.parse::<u32>().is_ok());
        if is_source || ENDINGS.iter().any(|ending| line.starts_with(ending)) {
            break;
        }
        words.extend(line.split_whitespace());
    }
    text::shorten(&words.join(" "), MAX_LINE_CHARS).into_owned()
}
