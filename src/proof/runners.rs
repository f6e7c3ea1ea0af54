//! Reading the output of cargo, pytest, unittest, go test, node, tape, jest, vitest and mocha.
//!
//! With any other runner there are no signs, and the exit code decides.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::pattern;

/// ASCII classes only, since building Unicode's costs more than most checks do.
fn any(patterns: &[&str]) -> Regex {
    pattern(&format!("(?m){}", patterns.join("|")))
}

static PASSED_SOME: LazyLock<Regex> = LazyLock::new(|| {
    any(&[
        r"(^|[ ,])[1-9][0-9]* (passed|passing)", // cargo, pytest, jest, vitest, mocha
        r"^OK$|^OK \(expected",                  // unittest
        r"^(#|ℹ) pass +[1-9]",                   // node, tape
        r"^ok[ \t]+[^ \t]+\t(\(cached\)|[0-9.]+s)[^\[\n]*$", // go
        r"^ *--- PASS: ",                        // go -v
    ])
});
static FAILED_SOME: LazyLock<Regex> = LazyLock::new(|| {
    any(&[
        r"^test result: FAILED|^ +FAIL \[",                       // cargo, nextest
        r"^(=+ )?[1-9][0-9]* failed.* in [0-9]",                  // pytest
        r"^FAILED \((failures|errors)=",                          // unittest
        r"^(#|ℹ) fail +[1-9]",                                    // node, tape
        r"^ *Tests:? +[1-9][0-9]* failed|^ +[1-9][0-9]* failing", // jest, vitest, mocha
        r"^ *--- FAIL: ",                                         // go
    ])
});
static RAN_NONE: LazyLock<Regex> = LazyLock::new(|| {
    any(&[
        r"(^|[ ,])0 (passed|passing)",
        r"^(#|ℹ) pass +0",
        r"[Nn]o tests (ran|to run|found)|[Nn]o test files",
        r"[0-9] (skipped|deselected|xfailed)(, [0-9]+ [a-z]+)* in [0-9]", // pytest
        r"^ERROR: (file or directory )?not found",
        r"^ *Tests:? +[0-9]+ skipped",                     // jest, vitest
        r"^error: no test target named|^Could not find '", // cargo, node
        r"No rule to make target|Missing script:|does not contain recipe",
    ])
});
static BUILD_FAILED: LazyLock<Regex> = LazyLock::new(|| {
    any(&[
        r"^error: could not compile",
        r"\[(build|setup) failed\]",
        r"errors? during collection|^ImportError while|Failed to import test module",
        r"Test suite failed to run|Failed Suites [0-9]|error TS[0-9]+",
        r"Cannot find module|does not provide an export named",
    ])
});
static NOT_SET_UP: LazyLock<Regex> = LazyLock::new(|| {
    any(&[
        r"^error: failed to (parse manifest|load manifest|get |download)|because --locked was passed|but --locked was passed",
    ])
});
static COVERAGE_TOO_LOW: LazyLock<Regex> = LazyLock::new(|| {
    any(&[
        r"^ERROR: Coverage for|coverage threshold .* not met|Required test coverage of .* not reached|^Coverage failure:",
    ])
});
/// unittest reports a test that it cannot find as one that failed.
static UNITTEST_NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)_FailedTest.*?\nAttributeError: [^\n]* has no attribute [^\n]*\n\n-+\nRan 1 test ")
});
static UNITTEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"Ran ([0-9]+) tests? in .*\n+(?:OK|NO TESTS RAN)(?: \(skipped=([0-9]+))?"));
/// A passed test of node's. One that is named like a file stands for a file in which nothing ran.
static NODE_PASS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^ *(?:ok [0-9]+ -|✔) (.*?)(?: \([0-9.]+ms\))?$"));

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signs {
    /// Most runners exit 0 when a filter matches nothing.
    pub ran_no_tests: bool,
    pub passed_tests: bool,
    pub failed_tests: bool,
    pub coverage_too_low: bool,
    pub failed_to_build: bool,
    /// The build tool could not start on its manifest or lock file.
    pub is_not_set_up: bool,
}

impl Signs {
    pub fn read(command: &str, output: &str) -> Self {
        if output.is_empty() {
            return Self::default();
        }
        if UNITTEST_NOT_FOUND.is_match(output) {
            return Self { ran_no_tests: true, ..Self::default() };
        }
        let failed_tests = FAILED_SOME.is_match(output);
        let ran_no_tests = match UNITTEST.captures(output) {
            Some(counts) => counts[1] == *counts.get(2).map_or("0", |skipped| skipped.as_str()),
            None => {
                RAN_NONE.is_match(output) && !PASSED_SOME.is_match(output)
                    || passed_only_files(command, output)
            }
        };
        Self {
            ran_no_tests: ran_no_tests && !failed_tests,
            passed_tests: PASSED_SOME.is_match(output),
            failed_tests,
            coverage_too_low: COVERAGE_TOO_LOW.is_match(output),
            failed_to_build: BUILD_FAILED.is_match(output),
            is_not_set_up: NOT_SET_UP.is_match(output),
        }
    }
}

/// TAP lists every test in turn, so the passes would push a failure out of the lines that are kept.
pub fn without_passes(output: &str) -> String {
    static PASSES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(# .*\n)*(ok [0-9]+.*\n)+"));
    match output.contains("\nnot ok ") {
        true => PASSES.replace_all(output, "").into_owned(),
        false => output.to_owned(),
    }
}

fn passed_only_files(command: &str, output: &str) -> bool {
    let is_file = |name: &str| {
        !name.contains(' ') && (name.ends_with("js") || name.ends_with("ts")) && name.contains('.')
    };
    command.contains("--test-name-pattern")
        && NODE_PASS.is_match(output)
        && NODE_PASS.captures_iter(output).all(|pass| is_file(&pass[1]) || pass[1].contains("# SKIP"))
}

#[cfg(test)]
mod tests {
    use super::Signs;

    fn read(output: &str) -> Signs {
        Signs::read("run --test-name-pattern rain", output)
    }

    #[test]
    fn empty_runs_are_recognised() {
        for output in [
            "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out",
            "===== 2 skipped, 1 warning in 0.01s =====",
            "Ran 0 tests in 0.000s\n\nOK",
            "Ran 2 tests in 0.000s\n\nOK (skipped=2)",
            "ERROR: test_a (unittest.loader._FailedTest.test_a)\n---\nAttributeError: type object 'T' has no attribute 'test_a'\n\n---\nRan 1 test in 0.0s\n\nFAILED (errors=1)",
            "ok  \texample.com/drip\t0.002s [no tests to run]",
            "?   \texample.com/drip\t[no test files]",
            "ok 1 - a # SKIP test name does not match\n# tests 2\n# pass 0\n# skipped 2",
            "1..0\n# Subtest: test/a.test.js\nok 1 - test/a.test.js\n# pass 1",
            "  0 passing (1ms)",
            "Tests:       4 skipped, 4 total",
            "make: *** No rule to make target 'rain'.  Stop.",
        ] {
            assert!(read(output).ran_no_tests, "{output}");
        }
    }

    #[test]
    fn a_failure_is_not_buried_under_passes() {
        let tap = "# dry\nok 1 a\n# wet\nnot ok 2 b\n  expected: 4\nok 3 c\n# frost\nok 4 d\n\n# fail 1\n";
        assert_eq!(super::without_passes(tap), "# wet\nnot ok 2 b\n  expected: 4\n\n# fail 1\n");
    }

    #[test]
    fn one_test_anywhere_is_enough() {
        for output in [
            "test result: ok. 10 passed; 0 failed\ntest result: ok. 0 passed; 0 failed",
            "test result: FAILED. 0 passed; 1 failed",
            "===== 1 passed, 2 deselected in 0.01s =====",
            "1 failed, 2 deselected in 0.01s",
            "Ran 2 tests in 0.000s\n\nOK (skipped=1)",
            "?   \texample.com/drip\t[no test files]\nok  \texample.com/drip/rain\t0.002s",
            "ok 1 - skips rain\n# pass 1",
            "  0 passing (1ms)\n  1 failing",
            "all good",
        ] {
            assert!(!read(output).ran_no_tests, "{output}");
        }
    }
}
