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
    Read(PathBuf),
    Socket(PathBuf),
    Port(u16),
    /// A connection failed, and the output does not say to which port.
    SomePort,
}

impl Blocked {
    pub fn cure(&self) -> Hint {
        let purpose = "to allow it";
        match self {
            Self::Write(path) | Self::Socket(path) => {
                Key::Writable.hint_to_add(purpose, &path.to_string_lossy())
            }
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
