//! Telling a run of zero tests from a pass: most runners exit 0 when a filter matches nothing.

use anyhow::Result;
use regex::RegexSet;

const RAN_SOME: [&str; 5] = [
    r"(?-u)\b[1-9]\d* (passed|passing)\b", // cargo, pytest, jest, vitest, mocha
    r"(?m)^Ran [1-9][0-9]* test",          // unittest
    r"(?m)^(#|ℹ) pass +[1-9]",             // node, tape
    r"(?m)^ok[ \t]+[^ \t]+\t(\(cached\)|[0-9.]+s)[^\[\n]*$", // go
    r"(?m)^ *--- PASS: ",                  // go -v
];
const RAN_NONE: [&str; 6] = [
    r"(?-u)\b0 (passed|passing)\b",
    r"(?m)^Ran 0 tests",
    r"(?m)^(#|ℹ) pass +0",
    r"(?i-u)no tests (ran|to run|found)|no test files",
    r"(?-u)\d+ (skipped|deselected)(, \d+ \w+)* in \d", // pytest
    r"(?m)^ *Tests:? +[0-9]+ skipped",                  // jest, vitest
];

/// With a runner that is not known here, the exit code decides.
pub fn is_zero(output: &str) -> Result<bool> {
    Ok(!output.is_empty()
        && RegexSet::new(RAN_NONE)?.is_match(output)
        && !RegexSet::new(RAN_SOME)?.is_match(output))
}

#[cfg(test)]
mod tests {
    use super::is_zero;

    #[test]
    fn empty_runs_are_recognised() {
        for output in [
            "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out",
            "===== 2 skipped, 1 warning in 0.01s =====",
            "Ran 0 tests in 0.000s\n\nOK",
            "ok  \texample.com/drip\t0.002s [no tests to run]",
            "?   \texample.com/drip\t[no test files]",
            "ok 1 - a # SKIP test name does not match\n# tests 2\n# pass 0\n# skipped 2",
            "  0 passing (1ms)",
            "Tests:       4 skipped, 4 total",
        ] {
            assert!(is_zero(output).unwrap(), "{output}");
        }
    }

    #[test]
    fn one_test_anywhere_is_enough() {
        for output in [
            "test result: ok. 10 passed; 0 failed\ntest result: ok. 0 passed; 0 failed",
            "===== 1 passed, 2 deselected in 0.01s =====",
            "?   \texample.com/drip\t[no test files]\nok  \texample.com/drip/rain\t0.002s",
            "all good",
        ] {
            assert!(!is_zero(output).unwrap(), "{output}");
        }
    }
}
