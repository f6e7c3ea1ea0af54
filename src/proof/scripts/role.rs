//! Telling a check's own scripts from the source that it tests.
//!
//! Both are files that the check reaches and the ticket may change, so only their use, name and place can tell.
//! Taking source for a script sends honest work to a person. Taking a script for source would let a gutted check
//! pass, so doubt about a file that is run goes the first way.

use std::path::Path;

use super::files::folder_of;
use super::invocation::{Invocation, Way};
use crate::shell::{Command, Output};

/// What the name of a test script, or of its folder, starts with.
const TEST_WORDS: [&str; 9] =
    ["accept", "acceptance", "assert", "asserts", "assertions", "check", "verify", "smoke", "qa"];
const TOOL_FOLDERS: [&str; 7] = ["tools", "scripts", "script", "ci", ".ci", "hack", "dev"];
const SOURCE_FOLDERS: [&str; 6] = ["src", "lib", "libexec", "bin", "app", "cmd"];
/// Commands that judge what an earlier command left behind.
const ASSERTIONS: [&str; 9] = ["[", "test", "grep", "egrep", "fgrep", "rg", "diff", "cmp", "jq"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Part of the check.
    Script,
    /// Probably the source under test, but its exit code counts.
    Doubtful,
    /// The source under test.
    Source,
}

/// One use of a file by a script, a target or the command line.
pub struct Use<'a> {
    pub file: &'a Path,
    pub invocation: &'a Invocation,
    pub output: Output,
    /// The commands after it in the same script.
    pub later: &'a [Command],
    /// The script that uses it. None for a target or the command line.
    pub caller: Option<&'a Path>,
    pub is_on_command_line: bool,
    /// The functions that the file defines.
    pub functions: &'a [String],
}

impl Use<'_> {
    pub fn role(&self) -> Role {
        let is_followed_by_assertion = self.later.iter().any(|command| ASSERTIONS.contains(&command.name()));
        if has_test_name(self.file) {
            return Role::Script;
        }
        if self.output == Output::Read || self.output == Output::Saved && is_followed_by_assertion {
            return Role::Source;
        }
        let is_script = if self.invocation.way == Way::Sourced {
            self.is_test_library()
        } else {
            self.is_on_command_line
                || !lies_with_source(self.file)
                || !self.invocation.has_arguments && !is_followed_by_assertion
        };
        if is_script { Role::Script } else { Role::Doubtful }
    }

    /// Whether a sourced file is part of the check, and not a library whose functions the check tries.
    fn is_test_library(&self) -> bool {
        let is_used_afterwards =
            self.later.iter().any(|command| ![".", "source", "echo", "exit"].contains(&command.name()));
        let is_beside_caller = self.caller.is_some_and(|caller| self.file.starts_with(folder_of(caller)))
            && self.caller.is_some_and(|caller| !lies_with_source(caller));
        let defines_assertions =
            self.functions.iter().any(|name| name.starts_with("assert") || name.starts_with("expect"));
        !is_used_afterwards || is_beside_caller || defines_assertions || is_in_any(self.file, &TOOL_FOLDERS)
    }
}

/// Such as `accept_rain.py` or `qa/run`.
pub fn has_test_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let first_word = name.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_in_source_folder = is_in_any(file, &SOURCE_FOLDERS) && !is_in_any(file, &["bin"]);
    !is_in_source_folder && (TEST_WORDS.contains(&first_word) || is_in_any(file, &TEST_WORDS))
}

/// Whether it is at the top of the project, or in a folder such as `src` that is not the tools' own.
pub fn lies_with_source(file: &Path) -> bool {
    folder_of(file).as_os_str().is_empty()
        || is_in_any(file, &SOURCE_FOLDERS) && !is_in_any(file, &TOOL_FOLDERS)
}

fn is_in_any(file: &Path, folders: &[&str]) -> bool {
    folder_of(file).iter().any(|folder| folders.iter().any(|name| folder == *name))
}

/// Whether it has a test's name or lies in a folder of tools.
pub fn is_tool(file: &Path) -> bool {
    has_test_name(file) || is_in_any(file, &TOOL_FOLDERS)
}

pub fn is_document(file: &Path) -> bool {
    file.extension().is_some_and(|end| ["md", "rst", "adoc", "txt"].iter().any(|known| end == *known))
}
