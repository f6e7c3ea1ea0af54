//! What a command's test runners did: how many tests passed, failed or were skipped, and which failed.
//!
//! Each runner has a file with a `read` function, which adds to the [`Findings`] if it recognises its
//! runner. So the runners of one recipe add up. With an unknown runner the exit code decides.

mod bun;
mod cargo;
mod ctest;
mod deno;
mod dotnet;
mod exunit;
mod findings;
mod go;
mod invocations;
mod jest;
mod junit;
mod jvm;
mod minitest;
mod mocha;
mod nextest;
mod node;
mod parse;
mod phpunit;
mod playwright;
mod pytest;
mod report_files;
mod rspec;
mod run;
mod shared_phrases;
mod tap;
#[cfg(test)]
mod tests;
mod unittest;
mod vitest;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::findings::Findings;
use self::invocations::Invocation;
use self::report_files::ReportFiles;
use self::run::{Plan, Run};
use crate::ledger::{FailedTest, TestCounts};

/// The last two look at what the others found.
const READERS: [fn(&Run, &mut Findings); 22] = [
    bun::read,
    cargo::read,
    ctest::read,
    deno::read,
    dotnet::read,
    exunit::read,
    go::read,
    jest::read,
    jvm::read,
    minitest::read,
    mocha::read,
    nextest::read,
    node::read,
    phpunit::read,
    playwright::read,
    pytest::read,
    rspec::read,
    tap::read,
    unittest::read,
    vitest::read,
    junit::read_if_nothing_is_counted,
    shared_phrases::read,
];

/// How a run went, by its runners' account. All is false with an unknown runner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunnerReport {
    /// No test passed or failed. Most runners exit 0 when a filter matches nothing, or all is skipped.
    pub ran_no_tests: bool,
    pub passed_tests: bool,
    pub failed_tests: bool,
    pub coverage_too_low: bool,
    /// The code did not compile, or a test file threw while it was loaded.
    pub failed_to_build: bool,
    /// The build tool could not start on its manifest or lock file.
    pub is_not_set_up: bool,
}

/// All that was read from one run.
#[derive(Debug)]
pub struct Reading {
    pub report: RunnerReport,
    /// None unless every runner that was recognised gave its numbers.
    pub counts: Option<TestCounts>,
    pub failures: Vec<FailedTest>,
}

impl Reading {
    /// From a command's output alone. `succeeded` is whether it exited with 0.
    pub fn of_output(output: &str, succeeded: bool) -> Self {
        Self::of(&Run { output, ..Run::default() }, succeeded)
    }

    fn of(run: &Run, succeeded: bool) -> Self {
        let mut found = Findings::default();
        for read in READERS {
            read(run, &mut found);
        }
        let stopped_at_the_build = found.failed_to_build && !succeeded;
        let ran_nothing = found.counts.is_some() && !found.has_passes() && !found.has_failures();
        let report = RunnerReport {
            ran_no_tests: ran_nothing && !stopped_at_the_build,
            passed_tests: found.has_passes(),
            failed_tests: found.has_failures(),
            coverage_too_low: found.coverage_too_low,
            failed_to_build: found.failed_to_build,
            is_not_set_up: found.is_not_set_up,
        };
        let is_partial = found.has_uncounted_passes || found.has_uncounted_failures;
        let has_no_counts = is_partial || (ran_nothing && stopped_at_the_build);
        Self { report, counts: if has_no_counts { None } else { found.counts }, failures: found.failures }
    }
}

/// Watches one run of a command: asks its runners for reports beforehand, and reads them afterwards.
pub struct Observer {
    dir: PathBuf,
    invocations: Vec<Invocation>,
    scratch: TempDir,
    earlier_reports: ReportFiles,
    /// To be added to the command's environment.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Observer {
    pub fn before_running(command: &str, dir: &Path) -> Result<Self> {
        let invocations = invocations::invocations(command, dir);
        let scratch =
            TempDir::with_prefix("git-tf-reports-").context("cannot make a folder for test reports")?;
        let mut plan =
            Plan { dir, invocations: &invocations, scratch: scratch.path(), variables: Vec::new() };
        go::prepare(&mut plan);
        node::prepare(&mut plan);
        pytest::prepare(&mut plan);
        let variables = plan.variables;
        let earlier_reports = ReportFiles::list(dir, scratch.path(), &invocations);
        Ok(Self { dir: dir.to_owned(), invocations, scratch, earlier_reports, variables })
    }

    /// The folder in which runners are asked to write.
    pub fn reports(&self) -> &Path {
        self.scratch.path()
    }

    pub fn read(&self, output: &str, succeeded: bool) -> Reading {
        let files = ReportFiles::list(&self.dir, self.scratch.path(), &self.invocations);
        let mut reports = files.written_since(&self.earlier_reports);
        for (_, text) in &mut reports {
            *text = self.with_relative_paths(text);
        }
        let output = self.with_relative_paths(output);
        Reading::of(&Run { output: &output, invocations: &self.invocations, reports: &reports }, succeeded)
    }

    /// `output` without the lines in which a runner says where it wrote the report that was asked of it.
    pub fn without_own_lines(&self, output: &str) -> String {
        let scratch = self.scratch.path().to_string_lossy();
        output.split_inclusive('\n').filter(|line| !line.contains(&*scratch)).collect()
    }

    fn with_relative_paths(&self, text: &str) -> String {
        let mut text = text.replace("\r\n", "\n");
        for dir in [self.dir.canonicalize().unwrap_or_else(|_| self.dir.clone()), self.dir.clone()] {
            text = text.replace(&format!("{}/", dir.display()), "");
        }
        text
    }
}

/// A failed run's output without the tests that passed, which would push the failure out of the last lines.
pub fn without_passes(output: &str) -> String {
    go::without_passes(&tap::without_passes(output))
}
