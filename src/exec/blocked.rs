//! Something that the sandbox has refused a command, and the setting that allows it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Hint;
use crate::repo::Key;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    Write(PathBuf),
    /// One that does not exist yet, in a folder that must stay closed.
    NewFile(PathBuf),
    Read(PathBuf),
    Socket(PathBuf),
    Port(u16),
    /// A connection failed, and the output does not say to which port.
    SomePort,
    /// An agent failed over something in the home folder, and the output does not say why.
    SomeFolder,
}

impl Blocked {
    pub fn cure(&self) -> Hint {
        let purpose = "to allow it";
        match self {
            Self::Write(path) | Self::Socket(path) => {
                Key::Writable.hint_to_add(purpose, &path.to_string_lossy())
            }
            Self::NewFile(path) => {
                let (path, add) = (path.to_string_lossy(), Self::Write(path.clone()).cure());
                Hint::shell(purpose, format!("touch {} && {}", shell_words::quote(&path), add.command))
            }
            Self::SomeFolder => Key::Writable.hint_to_add("if it keeps files there", "FOLDER"),
            Self::Read(path) => Key::Readable.hint_to_add(purpose, &path.to_string_lossy()),
            Self::Port(port) => Key::HostPort.hint_to_add(purpose, &port.to_string()),
            Self::SomePort => Key::HostPort.hint_to_add("if it needs one", "PORT"),
        }
    }

    /// For the end of a command's output.
    pub fn line(&self) -> String {
        format!("git tf: {self}; {}", self.cure())
    }
}

/// A clause.
impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(path) => write!(f, "the sandbox does not let it write in {}", path.display()),
            Self::NewFile(path) => write!(f, "the sandbox does not let it write {}", path.display()),
            Self::SomeFolder => f.write_str("the sandbox does not let it write in your home folder"),
            Self::Read(path) => write!(f, "the sandbox hides {} from it", path.display()),
            Self::Socket(path) => write!(f, "the sandbox does not let it use the socket {}", path.display()),
            Self::Port(port) => {
                write!(f, "the sandbox does not let checks reach port {port} of this machine")
            }
            Self::SomePort => {
                f.write_str("the sandbox does not let checks reach the servers of this machine")
            }
        }
    }
}
