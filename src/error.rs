//! Failures that know their exit code and the command to run next.
//!
//! Functions return `anyhow::Result`. A [`Failure`] anywhere in the chain picks the exit code;
//! any other error is a plain [`Kind::Error`].

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A limit was reached, or a report has findings.
    Limit,
    NeedsPerson,
    Refused,
    Error,
    Usage,
    Interrupted,
}

impl Kind {
    pub fn exit_code(self) -> u8 {
        match self {
            Kind::Limit => 1,
            Kind::NeedsPerson => 2,
            Kind::Refused => 3,
            Kind::Error => 4,
            Kind::Usage => 129,
            Kind::Interrupted => 130,
        }
    }
}

/// A command to run, and what running it achieves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    pub purpose: String,
    pub command: String,
    /// It only makes sense after the hint before it has been followed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_follow_up: bool,
}

impl Hint {
    /// `git tf ARGS`, quoted so that it can be pasted into a shell.
    pub fn tf<'a>(purpose: impl Into<String>, args: impl IntoIterator<Item = &'a str>) -> Self {
        Self::git(purpose, ["tf"].into_iter().chain(args))
    }

    /// `git ARGS`, quoted so that it can be pasted into a shell.
    pub fn git<'a>(purpose: impl Into<String>, args: impl IntoIterator<Item = &'a str>) -> Self {
        Self::shell(purpose, shell_words::join(["git"].into_iter().chain(args)))
    }

    pub fn shell(purpose: impl Into<String>, command: impl Into<String>) -> Self {
        Self { purpose: purpose.into(), command: command.into(), is_follow_up: false }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.purpose, self.command)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    /// Evidence shown under the message: file names, or a command's last lines.
    pub details: Vec<String>,
    pub hints: Vec<Hint>,
    /// It would meet every other ticket too, so a queue stops.
    pub is_general: bool,
    /// `restore` is the cure.
    #[serde(skip)]
    pub is_store_lost: bool,
}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            details: Vec::new(),
            hints: Vec::new(),
            is_general: false,
            is_store_lost: false,
        }
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(Kind::Limit, message)
    }

    pub fn needs_person(message: impl Into<String>) -> Self {
        Self::new(Kind::NeedsPerson, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Kind::Refused, message)
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Kind::Error, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn interrupted() -> Self {
        Self::new(Kind::Interrupted, "interrupted; nothing is lost")
    }

    /// The store is missing, damaged or out of date.
    pub fn store_lost(message: impl Into<String>) -> Self {
        let failure = Self { is_store_lost: true, ..Self::error(message).general() };
        failure.hint("to put the tickets back from their backup", ["restore"])
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.details.extend(lines.into_iter().map(Into::into));
        self
    }

    /// Adds a `git tf` command to run.
    pub fn hint<'a>(self, purpose: impl Into<String>, args: impl IntoIterator<Item = &'a str>) -> Self {
        self.with(Hint::tf(purpose, args))
    }

    pub fn general(self) -> Self {
        Self { is_general: true, ..self }
    }

    /// Ctrl-C, or a limit of the whole run: the ticket that met it is not at fault.
    pub fn cuts_run_short(&self) -> bool {
        self.kind == Kind::Interrupted || self.kind == Kind::Limit && self.is_general
    }

    pub fn with(mut self, hint: Hint) -> Self {
        self.hints.push(hint);
        self
    }

    /// Adds the command to run once the hints so far have been followed.
    pub fn then(self, hint: Hint) -> Self {
        self.with(Hint { is_follow_up: true, ..hint })
    }
}

/// Whether SQLite found the store's file damaged. Any statement can be the one that does.
fn is_store_damage(error: &anyhow::Error) -> bool {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(DatabaseCorrupt | NotADatabase))
}

impl From<anyhow::Error> for Failure {
    /// Keeps the kind and hints of a `Failure` in the chain, and the context around it.
    fn from(error: anyhow::Error) -> Self {
        let message = format!("{error:#}");
        let is_disk_full = error.chain().any(is_disk_full);
        let failure = match error.downcast::<Failure>() {
            Ok(failure) => Self { message, ..failure },
            Err(error) if is_store_damage(&error) => Self::store_lost(message),
            Err(_) => Self::error(message),
        };
        if is_disk_full { failure.general() } else { failure }
    }
}

fn is_disk_full(cause: &(dyn std::error::Error + 'static)) -> bool {
    let io = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    let sqlite = cause.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    io == Some(std::io::ErrorKind::StorageFull) || sqlite == Some(rusqlite::ErrorCode::DiskFull)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
