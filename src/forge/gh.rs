//! One gh command.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

use crate::error::{Failure, Hint};
use crate::process::{self, Ending, Limits, Stream, Watcher};
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const NOT_LOGGED_IN: i32 = 4;

#[derive(Default)]
struct Output {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Watcher for Output {
    fn output(&mut self, stream: Stream, chunk: &[u8]) -> Result<()> {
        if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }.extend(chunk);
        Ok(())
    }
}

/// Gives gh's stdout. `purpose` completes "gh could not …".
pub fn run(purpose: &str, args: &[&str]) -> Result<String> {
    let failure = |why: &str| Failure::error(format!("gh could not {purpose}{why}"));
    let Ok(program) = which::which("gh") else {
        bail!(
            failure(": it is not installed")
                .with(Hint::shell("install it from https://cli.github.com, then run", "gh auth login"))
        );
    };
    let mut command = process::command(program);
    // These put colours into JSON, or redirect a command to another repository.
    for name in ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_REPO"] {
        command.env_remove(name);
    }
    command.args(args).env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
    let mut output = Output::default();
    let failure = match process::supervise(command, Limits::Task { time: TIME_LIMIT }, &mut output)? {
        Ending::Exited(0) => return Ok(text::from_output(&output.stdout).trim().to_owned()),
        Ending::Exited(NOT_LOGGED_IN) => {
            bail!(failure(": you are not logged in").with(Hint::shell("to log in", "gh auth login")))
        }
        Ending::Exited(_) => failure(""),
        Ending::Interrupted => bail!(Failure::interrupted()),
        _ => failure(&format!(" within {}", text::duration(TIME_LIMIT))),
    };
    let said = text::last_lines(&text::from_output(&output.stderr), 10);
    bail!(failure.details(said).with(Hint::shell("to check your login and connection", "gh auth status")))
}

pub fn json<T: DeserializeOwned>(purpose: &str, args: &[&str]) -> Result<T> {
    serde_json::from_str(&run(purpose, args)?)
        .with_context(|| format!("gh could not {purpose}: its answer is unreadable"))
}
