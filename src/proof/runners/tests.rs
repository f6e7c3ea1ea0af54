//! Each file in `tests/fixtures/runners` is a small project, with runs of one runner on it:
//!
//! ```text
//! #### file PATH       a file of the project
//! #### run COMMAND     followed by what must be read from that run
//! #### exit CODE       followed by what the real runner printed; left out where a report file is needed
//! ```
//!
//! One test reads the captured output. The ignored ones run the commands again, with the real runners.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::{Observer, Reading, without_passes};
use crate::ledger::TestCounts;
use crate::{process, text};

struct Sample {
    command: String,
    expected: String,
    /// Whether it exited with 0, and its output.
    captured: Option<(bool, String)>,
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runners")
}

fn write(dir: &Path, path: &str, content: &str) {
    let path = dir.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Writes the fixture's project to `dir`, and returns its runs.
fn unpack(fixture: &Path, dir: &Path) -> Vec<Sample> {
    let mut samples: Vec<Sample> = Vec::new();
    for part in fs::read_to_string(fixture).unwrap().split("#### ").skip(1) {
        let (heading, body) = part.split_once('\n').unwrap();
        match heading.split_once(' ').unwrap() {
            ("file", path) => write(dir, path, body),
            ("run", command) => {
                samples.push(Sample { command: command.into(), expected: body.into(), captured: None });
            }
            ("exit", code) => {
                let output = body.replace("/checkout", &dir.to_string_lossy());
                samples.last_mut().unwrap().captured = Some((code == "0", output));
            }
            _ => panic!("unknown heading {heading}"),
        }
    }
    assert!(!samples.is_empty());
    samples
}

fn describe(Reading { report, counts, failures }: Reading) -> String {
    let mut parts = vec![counts.map_or("no counts".into(), |counts| counts.to_string())];
    let flags = [
        (report.ran_no_tests, "ran no tests"),
        (report.passed_tests && counts.is_none(), "some passed"),
        (report.failed_tests && counts.is_none(), "some failed"),
        (report.failed_to_build, "failed to build"),
    ];
    parts.extend(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, words)| words.to_string()));
    let mut description = parts.join("; ") + "\n";
    for failure in failures {
        description += format!("{} => {}", failure.name, failure.message).trim_end();
        description += "\n";
    }
    description
}

/// A line for the test's message if `reading` is not what `sample` expects.
fn mismatch(sample: &Sample, reading: Reading) -> Option<String> {
    let actual = describe(reading);
    (actual != sample.expected)
        .then(|| format!("$ {}\nexpected: {}read:     {actual}", sample.command, sample.expected))
}

#[test]
fn captured_output_is_understood() {
    let mut wrong = Vec::new();
    for fixture in fs::read_dir(fixtures()).unwrap() {
        let dir = tempfile::tempdir().unwrap();
        for sample in unpack(&fixture.unwrap().path(), dir.path()) {
            let Some((succeeded, output)) = &sample.captured else { continue };
            let observer = Observer::before_running(&sample.command, dir.path()).unwrap();
            wrong.extend(mismatch(&sample, observer.read(output, *succeeded)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn run_for_real(runner: &str) {
    let tools = PathBuf::from(std::env::var_os("TEST_RUNNERS").expect("TEST_RUNNERS is set"));
    let cargo = Path::new(env!("CARGO")).parent().unwrap();
    let (tools_path, cargo_path) = (tools.display(), cargo.display());
    let home = tempfile::tempdir().unwrap();
    let dir = home.path().join("project");
    let mut wrong = Vec::new();
    for sample in unpack(&fixtures().join(format!("{runner}.txt")), &dir) {
        let observer = Observer::before_running(&sample.command, &dir).unwrap();
        let ran = process::shell(format!("exec 2>&1; {}", sample.command))
            .current_dir(&dir)
            .stdin(Stdio::null())
            .env_clear()
            .env(
                "PATH",
                format!("{tools_path}/bin:{tools_path}/node_modules/.bin:{cargo_path}:/usr/bin:/bin"),
            )
            .env("HOME", home.path())
            .env("TMPDIR", home.path())
            .env("NODE_PATH", tools.join("node_modules"))
            .env("GOCACHE", tools.join("go-cache"))
            .envs([("CI", "true"), ("LANG", "C.UTF-8"), ("CGO_ENABLED", "0"), ("DO_NOT_TRACK", "1")])
            .envs([("DENO_NO_UPDATE_CHECK", "1"), ("NPM_CONFIG_UPDATE_NOTIFIER", "false")])
            .envs(observer.variables.clone())
            .output()
            .unwrap();
        let output = observer.without_own_lines(&text::from_output(&ran.stdout));
        let reading = observer.read(&output, ran.status.success());
        wrong.extend(mismatch(&sample, reading).map(|difference| difference + &output));
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

macro_rules! real_runners {
    ($($runner:ident)*) => {
        mod real {$(
            #[test]
            #[ignore = "needs TEST_RUNNERS"]
            fn $runner() {
                super::run_for_real(stringify!($runner));
            }
        )*}
    };
}

real_runners! {
    bats bun cargo ctest deno exunit go jest maven minitest mocha nextest node phpunit playwright pytest rspec
    tape unittest vitest
}

#[test]
fn the_runners_of_one_recipe_add_up() {
    let mut all = String::new();
    let mut sum = TestCounts::default();
    for fixture in fs::read_dir(fixtures()).unwrap() {
        let dir = tempfile::tempdir().unwrap();
        let samples = unpack(&fixture.unwrap().path(), dir.path());
        let (_, output) = samples.into_iter().find_map(|sample| sample.captured).unwrap();
        let counts = Reading::of_output(&output, false).counts.unwrap();
        sum.passed += counts.passed;
        sum.failed += counts.failed;
        sum.skipped += counts.skipped;
        all += &output;
    }
    assert!(sum.passed >= 20);
    assert_eq!(Reading::of_output(&all, false).counts, Some(sum));
}

#[test]
fn an_unknown_runner_is_not_reported() {
    for output in [
        "",
        "all good",
        "ok 1\nok 2\n",
        "3 passed",
        "checked 4 files in 0.2s",
        "Tests: fine",
        "0 passed, 2 failed",
    ] {
        assert_eq!(describe(Reading::of_output(output, true)), "no counts\n", "{output}");
    }
}

#[test]
fn a_summary_alone_shows_that_nothing_ran() {
    for output in [
        "no tests ran in 0.01s",
        "No test matches the given testcase filter",
        "0 examples, 0 failures",
        "0 runs, 0 assertions, 0 failures, 0 errors, 0 skips",
        "No tests executed!",
        "Tests run: 0, Failures: 0, Errors: 0, Skipped: 0",
        "No tests were found!!!",
        "?   \texample.com/drip\t[no test files]",
        "> Task :test NO-SOURCE",
        "make: *** No rule to make target 'rain'.  Stop.",
        "0 passed",
    ] {
        assert!(Reading::of_output(output, true).report.ran_no_tests, "{output}");
    }
}

#[test]
fn one_test_anywhere_is_enough() {
    for output in [
        "test result: ok. 10 passed; 0 failed\ntest result: ok. 0 passed; 0 failed",
        "test result: ok. 0 passed; 0 failed\n2 scenarios (2 passed)",
        "?   \texample.com/drip\t[no test files]\nok  \texample.com/drip/rain\t0.002s",
        "> Task :api:test NO-SOURCE\n> Task :core:test UP-TO-DATE",
        "no tests ran in 0.01s\n  1 passing (1ms)",
    ] {
        assert!(!Reading::of_output(output, true).report.ran_no_tests, "{output}");
    }
}

#[test]
fn only_a_report_of_this_run_counts() {
    let report = r#"<testsuite><testcase classname="Water" name="dry"/><testcase name="frost"><skipped/></testcase></testsuite>"#;
    for (command, path) in [
        ("./gradlew test", "core/build/test-results/test/TEST-Water.xml"),
        ("mvn -q test", "target/surefire-reports/TEST-Water.xml"),
        ("cd web && some-runner --report=out/junit.xml", "web/out/junit.xml"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        write(dir.path(), path, report);
        let file = fs::File::open(dir.path().join(path)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        let observer = Observer::before_running(command, dir.path()).unwrap();
        assert_eq!(describe(observer.read("", true)), "no counts\n", "{command}");
        write(dir.path(), path, report);
        assert_eq!(describe(observer.read("", true)), "1 passed, 1 skipped\n", "{command}");
    }
}

#[test]
fn nothing_is_asked_of_a_runner_whose_output_or_report_the_project_uses() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "own/pytest.ini", "[pytest]\naddopts = --junitxml=out.xml\n");
    write(
        dir.path(),
        "Makefile",
        "GO ?= go\ntest: unit\nunit:\n\t@$(GO) test ./...\nlog:\n\t$(GO) test | grep ok\n",
    );
    write(dir.path(), "test.sh", "python -m pytest \"$@\"\n");
    write(dir.path(), "loop.sh", "sh loop.sh\n");
    for (command, option, is_added) in [
        ("pytest -q", "--junitxml", true),
        ("sh test.sh -k wet", "--junitxml", true),
        ("sh test.sh | tail -1", "--junitxml", false),
        ("sh test.sh --junitxml=out.xml", "--junitxml", false),
        ("pytest own", "--junitxml", false),
        ("cd own && pytest", "--junitxml", false),
        ("pytest a && pytest b", "--junitxml", false),
        ("sh loop.sh", "--junitxml", false),
        ("make", "-test.v", true),
        ("make log", "-test.v", false),
        ("make log", "-count=1", true),
        ("make test > log", "-test.v", false),
        ("test -z \"$(go test ./...)\"", "-test.v", false),
        ("node --test --test-reporter dot", "=tap", true),
        ("node build.js && node --test --test-reporter dot", "=tap", false),
    ] {
        let variables = Observer::before_running(command, dir.path()).unwrap().variables;
        let has_option = variables.iter().any(|(_, value)| value.to_string_lossy().contains(option));
        assert_eq!(has_option, is_added, "{command}: {variables:?}");
    }
}

#[test]
fn a_failure_is_not_buried_under_passes() {
    let tap = "# dry\nok 1 a\n# wet\nnot ok 2 b\n  expected: 4\nok 3 c\n# frost\nok 4 d\n\n# fail 1\n";
    assert_eq!(without_passes(tap), "# wet\nnot ok 2 b\n  expected: 4\n\n# fail 1\n");
    let failure = "=== RUN   TestWet\n    a_test.go:4: got 5\n--- FAIL: TestWet (0.00s)\n";
    let pass = "=== RUN   TestDry\n    a_test.go:3: fine\n--- PASS: TestDry (0.00s)\n";
    assert_eq!(without_passes(&format!("{failure}{pass}FAIL\n")), format!("{failure}FAIL\n"));
}
