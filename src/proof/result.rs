//! A command's result, with what its test runner reported.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::runners::{self, Signs};
use crate::exec::{Execution, ResourceLimits, Runner, Task};
use crate::ledger::{FailedTest, Ran};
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
    pub signs: Signs,
    /// The tests that the runner named as failing.
    #[serde(default)]
    pub failures: Vec<FailedTest>,
    /// Another verification ran a command meanwhile.
    #[serde(default)]
    pub has_overlapped: bool,
    peak_bytes: u64,
}

impl From<Execution> for CommandResult {
    fn from(Execution { task, mut ran, output, peak_bytes }: Execution) -> Self {
        let signs = Signs::read(&task.command, &output);
        ran.ran_no_tests = signs.ran_no_tests;
        let output = if ran.passed() {
            text::last_lines(&output, LINES_KEPT_OF_A_PASS)
        } else {
            text::last_lines(&runners::without_passes(&output), LINES_KEPT_OF_A_FAILURE)
        };
        Self { task, ran, output, signs, failures: Vec::new(), has_overlapped: false, peak_bytes }
    }
}

impl CommandResult {
    /// Runs the recipe or a check in `dir`, and reads what its test runner reports.
    pub fn of_run(runner: &Runner, task: &Task, dir: &Path, limits: ResourceLimits) -> Result<Self> {
        Ok(runner.run(task, dir, limits, &[])?.into())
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
