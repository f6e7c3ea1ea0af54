//! Elixir's ExUnit, which `mix test` runs.

use super::findings::Findings;
use super::parse::{number_before, regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

pub fn read(run: &Run, found: &mut Findings) {
    let output = run.output;
    found.failed_to_build |= output.contains("== Compilation error in file");
    if output.contains("There are no tests to run") {
        found.count_nothing();
    }
    if !output.contains("Finished in ") {
        return;
    }
    let summary = regex!(
        r"^Finished in .*\n+((?:[0-9]+ (?:doctests?|tests?|propert[a-z]+|features?), )*[0-9]+ failures?.*)"
    );
    for captures in summary.captures_iter(output) {
        // Tests that are excluded in brackets are not in the total.
        let summary = up_to(&captures[1], " (");
        let kinds = ["test", "tests", "doctest", "doctests", "property", "properties", "feature", "features"];
        let failed = number_before(summary, &["failure", "failures", "invalid"]);
        let skipped = number_before(summary, &["skipped"]);
        let others = failed.saturating_add(skipped).saturating_add(number_before(summary, &["excluded"]));
        found.count(TestCounts {
            passed: number_before(summary, &kinds).saturating_sub(others),
            failed,
            skipped,
        });
    }
    for (heading, details) in sections(output, regex!(r"^ +[0-9]+\) (.* \([A-Z].*\))\n +(.*\.exs?):[0-9]+$"))
    {
        found.name_failure(&format!("{} > {}", &heading[2], &heading[1]), details);
    }
}
