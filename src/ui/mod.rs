//! All that reaches the terminal. stdout is the answer and stderr the narration, and every
//! character on either passes through `text::printable`.

mod dashboard;
pub mod editor;
pub mod evidence;
pub mod import;
pub mod journal;
pub mod lines;
pub mod log;
mod meter;
mod narrator;
pub mod publish;
pub mod report;
pub mod run_report;
pub mod status;
pub mod sweep;
pub mod tickets;
mod title;
pub mod tree;
pub mod trust;

use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use console::style;
use serde::Serialize;

pub use dashboard::Dashboard;
pub use narrator::Narrator;
pub use title::Title;

use crate::error::{Failure, Hint};
use crate::process::Stream;
use crate::text::printable;

/// How many lines of evidence an error shows; the journal has more.
const MOST_DETAILS: usize = 30;

/// Whether escape codes written to `stream` have their effect.
pub fn is_capable_terminal(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn to_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.write_all(b"\n")).and_then(|()| stdout.flush()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

fn to_stderr(line: impl std::fmt::Display) {
    // With the terminal gone, the work must still reach a safe stop.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints what another `git tf` has printed, and so has already made printable.
pub fn pass_on(stream: Stream, bytes: &[u8]) {
    // The reader may have gone, as with any output.
    let _ = match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    };
}

pub fn answer(text: impl AsRef<str>) -> Result<()> {
    to_stdout(printable(text.as_ref().trim_end()).as_bytes())
}

/// Exactly as it is, so that `cd "$(…)"` works.
pub fn answer_path(path: &Path) -> Result<()> {
    to_stdout(path.as_os_str().as_bytes())
}

pub fn answer_json(value: &impl Serialize) -> Result<()> {
    to_stdout(&serde_json::to_vec(value)?)
}

pub fn say(text: impl AsRef<str>) {
    to_stderr(printable(text.as_ref()));
}

pub fn warn(text: &str) {
    to_stderr(format_args!("{} {}", style("warning:").for_stderr().yellow().bold(), printable(text)));
}

pub fn hint(hint: &Hint) {
    to_stderr(format_args!("{} {}", style("hint:").for_stderr().yellow(), printable(&hint.to_string())));
}

pub fn fail(failure: &Failure) {
    to_stderr(format_args!("{} {}", style("error:").for_stderr().red().bold(), printable(&failure.message)));
    details(&failure.details);
    failure.hints.iter().for_each(hint);
}

pub fn details(details: &[String]) {
    let lines: Vec<_> =
        details.iter().flat_map(|detail| detail.lines().chain(detail.is_empty().then_some(""))).collect();
    for line in crate::text::excerpt(&lines, MOST_DETAILS) {
        say(format!("    {line}").trim_end());
    }
}
