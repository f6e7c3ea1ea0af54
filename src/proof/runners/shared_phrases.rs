//! What belongs to no one runner: the words of task runners, module loaders and coverage tools.

use super::findings::Findings;
use super::parse::regex;
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| output.contains(phrase));
    found.failed_to_build |= says(&["Cannot find module", "does not provide an export named", "error TS"]);
    found.coverage_too_low |= says(&["ERROR: Coverage for", "Coverage failure:"])
        || says(&["coverage threshold"]) && says(&[" not met"])
        || says(&["Required test coverage of"]) && says(&[" not reached"]);

    if found.counts.is_some_and(|counts| counts != TestCounts::default()) || found.has_passes() {
        return;
    }
    // A runner that is not known may have run tests beside one that found none, as a custom harness does under cargo.
    let has_unknown_passes = says(&[" pass"])
        && !says(&[" Test Files ", "Test Suites: "])
        && !run.ever_has("mocha", &["--dry-run"])
        && regex!(r"(?:^|[ ,(])[1-9][0-9]* (?:passed|passing)").is_match(output);
    if has_unknown_passes {
        found.has_uncounted_passes = found.counts.is_some();
    } else if says(&["No rule to make target", "Missing script:", "does not contain recipe"])
        || output.lines().any(|line| line.starts_with("Could not find '"))
        || says(&["ERROR: not found: ", "ERROR: file or directory not found"])
        || says(&["o test", "0 pass"])
            && regex!(r"[Nn]o tests (?:ran|to run|found)|[Nn]o test files|(?:^|[ ,])0 (?:passed|passing)")
                .is_match(output)
            && !regex!(r"[1-9][0-9]* (?:failed|failing)").is_match(output)
    {
        found.count_nothing();
    }
}
