//! Running a forge's command-line client, and trying again when the server is busy.

use std::fmt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::process::{self, Ending, Limits, Stream, Watcher, interrupt};
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// In milliseconds.
const PAUSES_AFTER_SERVER_ERRORS: [u64; 3] = [250, 1_000, 3_000];
const PAUSES_AT_RATE_LIMIT: [u64; 4] = [2_000, 15_000, 60_000, 120_000];

/// What a client printed.
#[derive(Default)]
pub struct Output {
    pub code: i32,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Output {
    pub fn stdout(&self) -> String {
        text::from_output(&self.stdout).trim().to_owned()
    }

    pub fn stderr(&self) -> String {
        text::from_output(&self.stderr)
    }
}

impl Watcher for Output {
    fn output(&mut self, stream: Stream, chunk: &[u8]) -> Result<()> {
        if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }.extend(chunk);
        Ok(())
    }
}

/// `could_not` starts the message of a failure, as in "gh could not read issue 7".
pub fn run(command: Command, could_not: &str) -> Result<Output> {
    let mut output = Output::default();
    match process::supervise(command, Limits::Task { time: TIME_LIMIT }, &mut output)? {
        Ending::Exited(code) => Ok(Output { code, ..output }),
        Ending::Interrupted => bail!(Failure::interrupted()),
        _ => bail!(Failure::error(format!("{could_not} within {}", text::duration(TIME_LIMIT)))),
    }
}

/// Why the server did not do as it was asked. It lies under the failure that a person is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    RateLimit,
    ServerError,
    Forbidden,
    NotFound,
    /// Such as a question about the teams of a repository that no organisation owns.
    NotApplicable,
}

impl Refusal {
    pub fn of_status(status: u16) -> Option<Self> {
        match status {
            403 => Some(Self::Forbidden),
            404 => Some(Self::NotFound),
            405 => Some(Self::NotApplicable),
            429 => Some(Self::RateLimit),
            500.. => Some(Self::ServerError),
            _ => None,
        }
    }

    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref().copied()
    }

    /// `failure`, with the refusal under it if there is one.
    pub fn under(refusal: Option<Self>, failure: Failure) -> anyhow::Error {
        match refusal {
            Some(refusal) => anyhow::Error::new(refusal).context(failure),
            None => failure.into(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RateLimit => "the server's rate limit is reached",
            Self::ServerError => "the server has an error",
            Self::Forbidden => "the server forbids it",
            Self::NotFound => "the server has no such thing",
            Self::NotApplicable => "the server says that it does not apply",
        })
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Always,
    /// After a server error the work may be done all the same, and must not be done twice.
    AtRateLimitOnly,
}

/// Makes `call`, and again after a growing pause for as long as the server is busy.
pub fn patiently<T>(repeat: Repeat, call: impl Fn() -> Result<T>) -> Result<T> {
    let (mut after_errors, mut at_limit) = (PAUSES_AFTER_SERVER_ERRORS.iter(), PAUSES_AT_RATE_LIMIT.iter());
    loop {
        let result = call();
        let pause = match result.as_ref().err().and_then(Refusal::of) {
            Some(Refusal::RateLimit) => at_limit.next(),
            Some(Refusal::ServerError) if repeat == Repeat::Always => after_errors.next(),
            _ => None,
        };
        match pause {
            Some(pause) => interrupt::sleep(Duration::from_millis(*pause))?,
            None => return result,
        }
    }
}

/// What the failure of a question about someone's access says. None if the user may not ask it.
pub fn access_after(error: anyhow::Error) -> Result<Option<bool>> {
    match Refusal::of(&error) {
        Some(Refusal::NotFound) => Ok(Some(false)),
        Some(Refusal::Forbidden) => Ok(None),
        _ => Err(error),
    }
}

/// `name` as one part of a URL's path.
pub fn escaped(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}
