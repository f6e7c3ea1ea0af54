//! One of the project's shell commands, and how a run of it ended.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::blocked::Blocked;
use crate::ledger::Ran;
use crate::repo::Settings;
use crate::text;
use crate::ticket::Criterion;

/// How much of a failed command's output is shown.
const LINES_SHOWN: usize = 120;

/// The time and memory that one command may use.
#[derive(Clone, Copy)]
pub struct ResourceLimits {
    pub time: Duration,
    pub bytes: u64,
}

impl ResourceLimits {
    pub fn of(settings: &Settings) -> Self {
        Self { time: settings.timeout, bytes: u64::MAX }
    }
}

/// The value of `GIT_TF_ROLE`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Setup,
    Teardown,
    Recipe,
    Check,
    Deploy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub role: Role,
    /// Its name in a sentence, such as "the check of AC1".
    pub label: String,
    pub command: String,
}

impl Task {
    pub fn recipe(settings: &Settings) -> Result<Self> {
        Ok(Self { role: Role::Recipe, label: "the recipe".into(), command: settings.recipe()?.into() })
    }

    pub fn setup(settings: &Settings) -> Option<Self> {
        Some(Self { role: Role::Setup, label: "the setup command".into(), command: settings.setup.clone()? })
    }

    pub fn teardown(settings: &Settings) -> Option<Self> {
        let command = settings.teardown.clone()?;
        Some(Self { role: Role::Teardown, label: "the teardown command".into(), command })
    }

    pub fn deploy(settings: &Settings) -> Option<Self> {
        let command = settings.deploy.clone()?;
        Some(Self { role: Role::Deploy, label: "the deploy command".into(), command })
    }

    pub fn check(criterion: &Criterion, command: String) -> Self {
        Self { role: Role::Check, label: format!("the check of {}", criterion.id), command }
    }

    /// The same command, with `words` added to its label.
    pub fn labelled(&self, words: &str) -> Self {
        Self { label: format!("{} {words}", self.label), ..self.clone() }
    }
}

/// A task that has run, before anyone has read its output.
#[derive(Clone, Debug)]
pub struct Execution {
    pub task: Task,
    pub ran: Ran,
    /// The end of stdout and stderr together.
    pub output: String,
    pub peak_bytes: u64,
    /// What the sandbox seems to have refused it, if it failed.
    pub blocked: Vec<Blocked>,
}

impl Execution {
    /// Such as "the setup command failed with exit code 1".
    pub fn summary(&self) -> String {
        format!("{} {}", self.task.label, self.ran)
    }

    /// The command, then the end of its output.
    pub fn evidence(&self) -> Vec<String> {
        let mut lines = vec![format!("$ {}", self.task.command)];
        lines.extend(text::last_lines(&self.output, LINES_SHOWN));
        lines.extend(self.blocked.iter().map(Blocked::line));
        lines
    }
}
