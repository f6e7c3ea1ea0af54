//! One of the project's shell commands, run under the time limit.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::test_count;
use crate::error::Failure;
use crate::ledger::{Exit, Ran};
use crate::process::{self, Ending, Limits, Site, Tail};
use crate::repo::Settings;
use crate::report::Reporter;
use crate::text;
use crate::ticket::{Criterion, TicketId};

const OUTPUT_READ: usize = 256 << 10;
const LINES_KEPT: usize = 120;

/// The value of `GIT_TF_ROLE`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Setup,
    Recipe,
    Check,
    Deploy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub role: Role,
    /// As it reads in a sentence, such as "the check of AC1".
    pub label: String,
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub task: Task,
    pub ran: Ran,
    /// Its last lines, if it failed.
    pub output: Vec<String>,
}

impl Finished {
    /// Such as "the recipe failed with exit code 1".
    pub fn summary(&self) -> String {
        format!("{} {}", self.task.label, self.ran)
    }

    /// The command, then the end of its output.
    pub fn evidence(&self) -> Vec<String> {
        [format!("$ {}", self.task.command)].into_iter().chain(self.output.iter().cloned()).collect()
    }
}

impl Task {
    pub fn recipe(settings: &Settings) -> Result<Self> {
        Ok(Self { role: Role::Recipe, label: "the recipe".into(), command: settings.recipe()?.into() })
    }

    pub fn setup(settings: &Settings) -> Option<Self> {
        Some(Self { role: Role::Setup, label: "the setup command".into(), command: settings.setup.clone()? })
    }

    pub fn deploy(settings: &Settings) -> Option<Self> {
        Some(Self {
            role: Role::Deploy,
            label: "the deploy command".into(),
            command: settings.deploy.clone()?,
        })
    }

    pub fn check(criterion: &Criterion, command: String) -> Self {
        Self { role: Role::Check, label: format!("the check of {}", criterion.id), command }
    }

    pub fn is_setup(&self) -> bool {
        self.role == Role::Setup
    }

    pub fn is_expected_to_pass_on_trunk(&self) -> bool {
        self.role != Role::Check
    }

    /// For a command that runs unverified code, and so gets no more rights than an agent.
    pub fn run_as_agent(
        &self,
        ticket: &TicketId,
        site: &Site,
        settings: &Settings,
        reporter: &dyn Reporter,
    ) -> Result<Finished> {
        let mut command = process::shell(&self.command);
        site.enter_as_agent(&mut command, ticket, self.role.into());
        self.run(command, settings, reporter)
    }

    pub fn run_as_user(&self, site: &Site, settings: &Settings, reporter: &dyn Reporter) -> Result<Finished> {
        let mut command = process::shell(&self.command);
        site.enter(&mut command);
        self.run(command, settings, reporter)
    }

    fn run(&self, command: Command, settings: &Settings, reporter: &dyn Reporter) -> Result<Finished> {
        let mut tail = Tail::keeping(OUTPUT_READ);
        let start = Instant::now();
        let limits = Limits::Task { time: settings.timeout };
        let busy = format!("Running {}: {}", self.label, text::one_line(&self.command));
        let exit = match reporter.while_busy(&busy, || process::supervise(command, limits, &mut tail))? {
            Ending::Interrupted => bail!(Failure::interrupted()),
            Ending::Exited(code) => Exit::Code(code),
            Ending::OutOfTime(_) | Ending::Silent(_) | Ending::Lingered => Exit::TimedOut,
        };
        let output = tail.text();
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        let ran =
            Ran { command: self.command.clone(), exit, seconds, ran_no_tests: test_count::is_zero(&output)? };
        let output = if ran.passed() { Vec::new() } else { text::last_lines(&output, LINES_KEPT) };
        Ok(Finished { task: self.clone(), ran, output })
    }
}
