//! One of the project's shell commands, run under the time limit.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::runners::{self, Signs};
use crate::error::Failure;
use crate::ledger::{Exit, Ran};
use crate::process::{self, Ending, Gauge, Limits, Site, Tail};
use crate::repo::Settings;
use crate::report::Reporter;
use crate::text;
use crate::ticket::{Criterion, TicketId};

const OUTPUT_READ: usize = 256 << 10;
const LINES_KEPT: usize = 120;
const LINES_KEPT_OF_A_PASS: usize = 25;

/// What one command may use.
#[derive(Clone, Copy)]
pub struct Bounds {
    time: Duration,
    bytes: u64,
}

impl Bounds {
    const LEAST: Self = Self { time: Duration::from_secs(30), bytes: 2 << 30 };

    pub fn of(settings: &Settings) -> Self {
        Self { time: settings.timeout, bytes: u64::MAX }
    }

    /// For code that is known to be broken: several times what the `sound` runs took.
    pub fn for_broken_code<'f>(sound: impl Iterator<Item = &'f Finished>, settings: &Settings) -> Self {
        let (seconds, bytes) = sound
            .fold((0.0, 0), |(seconds, bytes), run| (seconds + run.ran.seconds, run.peak_bytes.max(bytes)));
        Self {
            time: Duration::from_secs_f64(seconds * 5.0).max(Self::LEAST.time).min(settings.timeout),
            bytes: (bytes * 2).max(Self::LEAST.bytes),
        }
    }
}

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
    /// Its last lines.
    pub output: Vec<String>,
    pub signs: Signs,
    peak_bytes: u64,
}

impl Finished {
    /// Such as "the recipe failed with exit code 1".
    pub fn summary(&self) -> String {
        format!("{} {}", self.task.label, self.ran)
    }

    /// Whether running it once more is worth the wait.
    pub fn is_quick(&self) -> bool {
        self.ran.seconds < 60.0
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

    /// The same command, with `words` after its label.
    pub fn called(&self, words: &str) -> Self {
        Self { label: format!("{} {words}", self.label), ..self.clone() }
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
        bounds: Bounds,
        reporter: &dyn Reporter,
    ) -> Result<Finished> {
        let mut command = process::shell(&self.command);
        site.enter_as_agent(&mut command, ticket, self.role.into());
        self.run(command, site.dir, bounds, reporter)
    }

    pub fn run_as_user(&self, site: &Site, settings: &Settings, reporter: &dyn Reporter) -> Result<Finished> {
        let mut command = process::shell(&self.command);
        site.enter(&mut command);
        self.run(command, site.dir, Bounds::of(settings), reporter)
    }

    fn run(&self, command: Command, dir: &Path, bounds: Bounds, reporter: &dyn Reporter) -> Result<Finished> {
        let mut gauge = Gauge::new(Tail::keeping(OUTPUT_READ), bounds.bytes);
        let start = Instant::now();
        let limits = Limits::Task { time: bounds.time };
        let busy = format!("Running {}: {}", self.label, text::one_line(&self.command));
        let exit = match reporter.while_busy(&busy, || process::supervise(command, limits, &mut gauge))? {
            Ending::Interrupted => bail!(Failure::interrupted()),
            Ending::Exited(code) => Exit::Code(code),
            Ending::CalledOff => Exit::OutOfMemory,
            Ending::OutOfTime(_) | Ending::Silent(_) | Ending::Lingered => Exit::TimedOut,
        };
        let output = gauge.tail.text();
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        let signs = Signs::read(&self.command, &output);
        let ran = Ran { command: self.command.clone(), exit, seconds, ran_no_tests: signs.ran_no_tests };
        // That says nothing about the code, so it must not be remembered against it.
        if !ran.passed()
            && output.contains("No space left on device")
            && is_disk_full(&[&std::env::temp_dir(), dir])
        {
            bail!(Failure::error(format!("the disk is full, so {} could not run", self.label)));
        }
        let output = match ran.passed() {
            true => text::last_lines(&output, LINES_KEPT_OF_A_PASS),
            false => text::last_lines(&runners::without_passes(&output), LINES_KEPT),
        };
        Ok(Finished { task: self.clone(), ran, output, signs, peak_bytes: gauge.peak })
    }
}

/// A failed build may have given back what it wrote, so nearly full counts.
fn is_disk_full(dirs: &[&Path]) -> bool {
    const NEARLY_NOTHING: u64 = 256 << 20;
    dirs.iter()
        .filter_map(|dir| rustix::fs::statvfs(*dir).ok())
        .any(|disk| disk.f_bavail * disk.f_frsize < NEARLY_NOTHING)
}
