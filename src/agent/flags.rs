//! Asking an installed CLI whether it has the flags that its adapter passes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Agent;
use crate::error::{Failure, Hint};
use crate::process::{self, Ending, Limits, Tail};
use crate::store::Store;
use crate::text;

const HELP_TIMEOUT: Duration = Duration::from_secs(30);
/// Gemini takes seconds to print its help. One that is this slow is asked once a day, and when it changes.
const SLOW: Duration = Duration::from_secs(1);

pub struct Usage<'a> {
    pub program: &'a Path,
    /// The arguments that make it list its flags.
    pub help: &'static str,
    pub flags: &'static str,
    /// The command that installs the newest release.
    pub update: &'static str,
}

/// Fails if the agent's help lacks a flag that we depend on.
pub fn check_flags(agent: &dyn Agent, store: &Store) -> Result<()> {
    let Some(Usage { program, help, flags, update }) = agent.usage() else { return Ok(()) };
    let (name, file) = (agent.name(), program.metadata()?);
    let key = format!("has_flags {}", program.display());
    let stamp = format!("{} {} {} {flags}", text::today(), file.ino(), file.ctime());
    if store.meta(&key)?.as_ref() == Some(&stamp) {
        return Ok(());
    }

    // Run in an empty folder, because a wrapper script may ignore its arguments and start working.
    let elsewhere = tempfile::tempdir()?;
    let mut command = process::command(program);
    command.args(help.split(' ')).current_dir(&elsewhere).env("NO_COLOR", "1");
    let (start, mut output) = (Instant::now(), Tail::keeping(1 << 20));
    let ending = process::supervise(
        command,
        Limits::Agent { time: HELP_TIMEOUT, silence: HELP_TIMEOUT },
        &mut output,
    )?;
    if ending != Ending::Exited(0) {
        bail!(Failure::error(format!("{name} failed to list its flags")).with(Hint::shell(
            "to see why",
            format!("{} {help}", shell_words::quote(&program.to_string_lossy()))
        )));
    }
    let output = output.text();
    let words: Vec<_> = output.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
    let missing: Vec<_> = flags.split_whitespace().filter(|flag| !words.contains(flag)).collect();
    if !missing.is_empty() {
        bail!(
            Failure::error(format!(
                "the installed {name} lacks {}, which git tf passes to it",
                missing.join(", ")
            ))
            .with(Hint::shell("if it is old", update))
        );
    }
    if start.elapsed() > SLOW {
        store.set_meta(&key, &stamp)?;
    }
    Ok(())
}
