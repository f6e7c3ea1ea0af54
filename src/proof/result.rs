//! A command's result, with what its test runner reported.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::runners::{self, Observer, Reading, RunnerReport};
use crate::exec::{Blocked, Execution, ResourceLimits, Role, Runner, Task};
use crate::ledger::{Exit, FailedTest, Ran, TestCounts};
use crate::repo::Settings;
use crate::text;

const LINES_KEPT_OF_A_FAILURE: usize = 120;
const LINES_KEPT_OF_A_PASS: usize = 25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandResult {
    pub task: Task,
    pub ran: Ran,
    /// The last lines.
    pub output: Vec<String>,
    pub signs: RunnerReport,
    /// The tests that the runner named as failing.
    #[serde(default)]
    pub failures: Vec<FailedTest>,
    /// Another verification ran a command meanwhile.
    #[serde(default)]
    pub has_overlapped: bool,
    /// What the sandbox seems to have refused it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<Blocked>,
    peak_bytes: u64,
}

/// For a command that ran unobserved, so that only its output can be read.
impl From<Execution> for CommandResult {
    fn from(execution: Execution) -> Self {
        let reading = Reading::of_output(&execution.output, execution.ran.passed());
        Self::new(execution, reading)
    }
}

impl CommandResult {
    /// Runs the recipe or a check in `dir`, and reads what its test runner reports.
    pub fn of_run(runner: &Runner, task: &Task, dir: &Path, limits: ResourceLimits) -> Result<Self> {
        let observer = Observer::before_running(&task.command, dir)?;
        let mut execution =
            runner.run_with_reports(task, dir, limits, Some(observer.reports()), &observer.variables)?;
        execution.output = observer.without_own_lines(&execution.output);
        let reading = observer.read(&execution.output, execution.ran.passed());
        Ok(Self::new(execution, reading))
    }

    fn new(Execution { task, mut ran, output, peak_bytes, blocked }: Execution, reading: Reading) -> Self {
        ran.ran_no_tests = reading.report.ran_no_tests;
        ran.tests = reading.counts;
        let output = if ran.passed() {
            text::last_lines(&output, LINES_KEPT_OF_A_PASS)
        } else {
            text::last_lines(&runners::without_passes(&output), LINES_KEPT_OF_A_FAILURE)
        };
        Self {
            task,
            ran,
            output,
            signs: reading.report,
            failures: reading.failures,
            has_overlapped: false,
            blocked,
            peak_bytes,
        }
    }

    /// Stands for a recipe that is yet to run, and is supposed to pass.
    pub(super) fn supposed(task: Task) -> Self {
        let ran = Ran {
            command: task.command.clone(),
            exit: Exit::Code(0),
            seconds: 0.0,
            ran_no_tests: false,
            tests: None,
        };
        Execution { task, ran, output: String::new(), peak_bytes: 0, blocked: Vec::new() }.into()
    }

    /// The same run, for another task that has the same command.
    pub fn for_task(mut self, task: &Task) -> Self {
        self.task = task.clone();
        self
    }

    pub fn passed(&self) -> bool {
        self.ran.passed()
    }

    /// Such as "the recipe failed with exit code 1".
    pub fn summary(&self) -> String {
        format!("{} {}", self.task.label, self.ran)
    }

    /// Why it shows nothing good, as the end of a sentence about the command.
    pub fn problem(&self) -> Option<String> {
        if self.ran.ran_no_tests {
            Some("ran no tests".into())
        } else if !self.passed() {
            Some(self.ran.to_string())
        } else if self.task.role == Role::Check
            && let Some(counts) = self.ran.tests.filter(TestCounts::is_mostly_skipped)
        {
            // The recipe proves no criterion, so it may skip what this machine cannot run.
            Some(format!("skipped most of its tests ({counts})"))
        } else {
            None
        }
    }

    /// Whether running it once more is worth the wait.
    pub fn is_quick(&self) -> bool {
        self.ran.seconds < 60.0
    }

    /// The command, then the end of its output.
    pub fn evidence(&self) -> Vec<String> {
        let mut lines = vec![format!("$ {}", self.task.command)];
        lines.extend(self.output.iter().cloned());
        lines.extend(self.blocked.iter().map(Blocked::line));
        lines
    }
}

/// Limits for code that is known to be broken, and may hang: several times what the `sound` runs used.
pub fn limits_for_broken_code(sound: &[CommandResult], settings: &Settings) -> ResourceLimits {
    const LEAST_TIME: Duration = Duration::from_secs(30);
    const LEAST_BYTES: u64 = 2 << 30;
    let seconds: f64 = sound.iter().map(|result| result.ran.seconds).sum();
    let bytes = sound.iter().map(|result| result.peak_bytes).max().unwrap_or(0);
    ResourceLimits {
        time: Duration::from_secs_f64(seconds * 5.0).max(LEAST_TIME).min(settings.timeout),
        bytes: (bytes * 2).max(LEAST_BYTES),
    }
}
