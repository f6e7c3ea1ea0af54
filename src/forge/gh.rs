//! One gh command.

use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

use super::client::{self, Refusal};
use crate::error::{Failure, Hint};
use crate::{process, text};

const NOT_LOGGED_IN: i32 = 4;
/// The first with every flag and field that git tf uses.
const OLDEST: [u32; 2] = [2, 61];

fn command(args: &[&str]) -> Option<Command> {
    let mut command = process::command(which::which("gh").ok()?);
    // These put colours into JSON, or redirect a command to another repository.
    for name in ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_REPO"] {
        command.env_remove(name);
    }
    command.args(args).env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
    Some(command)
}

/// Gives gh's stdout. `purpose` completes "gh could not …".
pub fn run(purpose: &str, args: &[&str]) -> Result<String> {
    let could_not = format!("gh could not {purpose}");
    let failure = |why: &str| Failure::error(format!("{could_not}{why}"));
    let Some(gh) = command(args) else {
        bail!(
            failure(": it is not installed")
                .with(Hint::shell("install it from https://cli.github.com, then run", "gh auth login"))
        );
    };
    let output = client::run(gh, &could_not)?;
    match output.code {
        0 => return Ok(output.stdout()),
        NOT_LOGGED_IN => {
            bail!(failure(": you are not logged in").with(Hint::shell("to log in", "gh auth login")))
        }
        _ => {}
    }
    let said = text::last_lines(&output.stderr(), 10);
    let refusal = refusal_in(&output.stderr());
    if refusal.is_none()
        && let Some([major, minor]) = version().filter(|version| *version < OLDEST)
    {
        let why =
            format!(": it is version {major}.{minor}, and git tf needs {}.{} or later", OLDEST[0], OLDEST[1]);
        bail!(
            failure(&why)
                .details(said)
                .with(Hint::shell("get it from https://cli.github.com, and see", "gh --version"))
        );
    }
    let failure =
        failure("").details(said).with(Hint::shell("to check your login and connection", "gh auth status"));
    Err(Refusal::under(refusal, failure))
}

/// gh exits 1 for them all, and names the status in its message. GitHub answers 403, or even 200, at a rate limit.
fn refusal_in(stderr: &str) -> Option<Refusal> {
    if stderr.to_lowercase().contains("rate limit") {
        return Some(Refusal::RateLimit);
    }
    Refusal::of_status(text::pattern(r"(?:HTTP|status code:) ([0-9]{3})").captures(stderr)?[1].parse().ok()?)
}

fn version() -> Option<[u32; 2]> {
    let said = client::run(command(&["--version"])?, "gh gave no version").ok()?.stdout();
    let mut numbers = said.strip_prefix("gh version ")?.split('.').map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next()?.ok()?])
}

/// Whether `gh auth login` has been run for `host`. A token in a variable does not count: it would go to any host.
pub fn is_logged_in_to(host: &str) -> bool {
    let output =
        command(&["config", "get", "user", "--host", host]).map(|gh| client::run(gh, "gh read no setting"));
    matches!(output, Some(Ok(output)) if output.code == 0 && !output.stdout().is_empty())
}

pub fn json<T: DeserializeOwned>(purpose: &str, args: &[&str]) -> Result<T> {
    serde_json::from_str(&run(purpose, args)?).with_context(|| unreadable(purpose))
}

/// The same for `gh api --paginate`, which prints one page after another.
pub fn pages<T: DeserializeOwned>(purpose: &str, args: &[&str]) -> Result<Vec<T>> {
    let output = run(purpose, args)?;
    serde_json::Deserializer::from_str(&output)
        .into_iter()
        .collect::<Result<_, _>>()
        .with_context(|| unreadable(purpose))
}

fn unreadable(purpose: &str) -> String {
    format!("gh could not {purpose}: its answer is unreadable")
}
