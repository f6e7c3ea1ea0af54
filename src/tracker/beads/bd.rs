//! One bd command.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::error::{Failure, Hint};
use crate::process::{self, interrupt};
use crate::text;

pub const FOLDER: &str = ".beads";
const PATIENCE: Duration = Duration::from_secs(2 * 60);
/// For commands that go through every ticket.
const BULK_PATIENCE: Duration = Duration::from_secs(30 * 60);

#[must_use]
pub struct Bd {
    command: Command,
    subcommand: &'static str,
    files: Vec<NamedTempFile>,
}

/// What bd said when it failed.
pub struct BdError {
    subcommand: &'static str,
    text: String,
    pub cause: Cause,
}

/// Why bd failed. It exits 1 for everything, so this is the one place that reads its words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    NoSuchTicket,
    /// It takes no `blocks` edge between an epic and a task.
    EdgeKindRefused,
    ServerDown,
    Other,
}

impl Cause {
    fn of(said: &str) -> Self {
        const SIGNS: [(&str, Cause); 5] = [
            ("server unreachable", Cause::ServerDown),
            ("connection refused", Cause::ServerDown),
            ("server appears down", Cause::ServerDown),
            ("found matching", Cause::NoSuchTicket),
            ("can only block", Cause::EdgeKindRefused),
        ];
        SIGNS.iter().find(|(sign, _)| said.contains(sign)).map_or(Self::Other, |(_, cause)| *cause)
    }
}

/// Whether bd, run in `checkout`, uses that project's tickets and not those of a folder above it.
pub fn is_set_up(checkout: &Path) -> bool {
    std::env::var_os("BEADS_DIR").map_or_else(|| checkout.join(FOLDER), PathBuf::from).is_dir()
}

impl Bd {
    pub fn new(checkout: &Path, subcommand: &'static str) -> Self {
        let mut command = process::command("bd");
        command.current_dir(checkout).env("PWD", checkout).args(subcommand.split(' '));
        Self { command, subcommand, files: Vec::new() }
    }

    pub fn switch(mut self, name: &str) -> Self {
        self.command.arg(format!("--{name}"));
        self
    }

    /// Joined by `=`, so that no value can pass for an option.
    pub fn flag(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.command.arg(format!("--{name}={}", value.to_string().replace('\0', "")));
        self
    }

    /// bd reads a list as a line of CSV.
    pub fn list<'a>(self, name: &str, items: impl IntoIterator<Item = &'a String>) -> Self {
        items
            .into_iter()
            .fold(self, |bd, item| bd.flag(name, format_args!("\"{}\"", item.replace('"', "\"\""))))
    }

    /// The path of a file that holds `content` until the command has run: an argument's length is limited.
    pub fn file(&mut self, content: &str) -> Result<String> {
        let file = NamedTempFile::new()?;
        std::fs::write(&file, content)?;
        let path = file.path().display().to_string();
        self.files.push(file);
        Ok(path)
    }

    /// These come after all options.
    pub fn operands<'a>(mut self, operands: impl IntoIterator<Item = &'a str>) -> Self {
        self.command.args(["--json", "--"]).args(operands);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Its stdout; a complaint is the caller's to judge.
    pub fn attempt(mut self) -> Result<Result<String, BdError>> {
        // Files and not pipes, which a server that bd starts would keep open.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let status = self.wait()?;
        let stdout = read_from_start(stdout)?;
        let stderr = read_from_start(stderr)?;
        if status.success() {
            return Ok(Ok(stdout));
        }
        let in_json =
            |said: &String| Some(serde_json::from_str::<Value>(said).ok()?["error"].as_str()?.to_owned());
        let plain = || stderr.split("\nUsage:").next().unwrap_or_default().to_owned() + &stdout;
        let text = in_json(&stdout).or_else(|| in_json(&stderr)).unwrap_or_else(plain);
        Ok(Err(BdError { subcommand: self.subcommand, cause: Cause::of(&text), text }))
    }

    fn wait(&mut self) -> Result<ExitStatus> {
        let patience = if ["export", "import"].contains(&self.subcommand) { BULK_PATIENCE } else { PATIENCE };
        let status = match process::status_within(patience, &mut self.command) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => bail!(not_installed()),
            status => status.context("cannot run bd")?,
        };
        if let Some(status) = status {
            return Ok(status);
        }
        interrupt::check()?;
        let message = format!("bd {} gave no answer in {}", self.subcommand, text::duration(patience));
        bail!(Failure::error(message).with(Hint::shell("to check its server", "bd dolt status")))
    }

    pub fn text(self) -> Result<String> {
        Ok(self.attempt()?.map_err(Failure::from)?)
    }

    pub fn run(self) -> Result<()> {
        self.text().map(drop)
    }

    pub fn json(self) -> Result<Value> {
        parse(&self.text()?)
    }
}

fn read_from_start(mut file: std::fs::File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn parse(answer: &str) -> Result<Value> {
    let mut value: Value = serde_json::from_str(answer).map_err(|error| unreadable(error.into()))?;
    // Later releases of bd can wrap the answer in an envelope.
    let is_wrapped = value.get("schema_version").is_some() && value.get("data").is_some();
    Ok(if is_wrapped { value["data"].take() } else { value })
}

pub fn unreadable(why: anyhow::Error) -> Failure {
    Failure::error(format!("cannot read bd's answer: {why:#}"))
        .with(Hint::shell("to see whether this bd is newer than git tf", "bd version"))
}

fn not_installed() -> Failure {
    Failure::error("this project's tickets are in beads, but bd is not on PATH")
        .hint("to use the built-in tracker instead, without those tickets", ["init", "--tracker", "builtin"])
        .with(Hint::shell("or install bd, and check it with", "bd version"))
}

impl From<BdError> for Failure {
    fn from(BdError { subcommand, text, cause }: BdError) -> Self {
        let said = text::last_lines(&text::from_output(text.as_bytes()), 20);
        if cause == Cause::ServerDown {
            let failure = Self::error("this project's tickets are in beads, but bd cannot reach its server");
            failure.details(said.into_iter().take(1)).with(Hint::shell("to start it", "bd dolt start"))
        } else {
            let failure = Self::error(format!("bd {subcommand} failed")).details(said);
            failure.with(Hint::shell("to have bd look for the cause", "bd doctor"))
        }
    }
}
