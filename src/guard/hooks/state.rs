//! The file of shell variables that tells the scripts what they need without starting a program.
//!
//! It is only a cache: a script that finds it missing, damaged or older than the hooks has it written again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::{self, PLAIN};
use crate::repo::branch_ref;
use crate::store::Store;

/// The last variable, so it also shows that the file is whole. `hooks-dist/common` has the same number.
const FORMAT: &str = "2";

#[derive(Default)]
pub struct State {
    pub trunk: Option<String>,
    /// The full names of tickets' branches that lie outside `tf/`.
    pub adopted: Vec<String>,
    /// The full names of the branches that tickets in progress land on.
    pub bases: Vec<String>,
    /// The file system takes `Main` and `main` for one ref.
    pub ignores_case: bool,
    /// The user's `core.hooksPath`.
    pub outer: Option<PathBuf>,
    /// Whether the file was whole, and went with the present scripts.
    pub is_current: bool,
}

impl State {
    pub fn file(common_dir: &Path) -> PathBuf {
        Store::dir_in(common_dir).join("hooks.state")
    }

    /// Whatever can be read of it.
    pub fn read(common_dir: &Path) -> Self {
        let text = std::fs::read_to_string(Self::file(common_dir)).unwrap_or_default();
        let words = shell_words::split(&text).unwrap_or_default();
        let variables: HashMap<_, _> = words.iter().filter_map(|word| word.split_once('=')).collect();
        let value = |name: &str| variables.get(name).copied().filter(|value| !value.is_empty());
        Self {
            trunk: value("trunk").and_then(|name| name.strip_prefix("refs/heads/")).map(str::to_owned),
            adopted: value("adopted").unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
            bases: value("bases").unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
            ignores_case: value("spellings").is_some(),
            outer: value("outer").map(PathBuf::from),
            is_current: value("format") == Some(FORMAT),
        }
    }

    pub fn write(&self, common_dir: &Path) -> Result<()> {
        let guarded = self.trunk.iter().map(|trunk| branch_ref(trunk)).chain(self.bases.clone());
        let spellings: Vec<_> =
            guarded.filter(|_| self.ignores_case).map(|name| in_any_case(&name)).collect();
        let variables = [
            ("program", std::env::current_exe()?.display().to_string()),
            ("trunk", self.trunk.as_deref().map(branch_ref).unwrap_or_default()),
            ("adopted", self.adopted.join(" ")),
            ("bases", self.bases.join(" ")),
            ("spellings", spellings.join(" ")),
            ("outer", self.outer.clone().unwrap_or_default().display().to_string()),
            ("home", common_dir.display().to_string()),
            ("format", FORMAT.to_owned()),
        ];
        let lines = variables.map(|(name, value)| format!("{name}={}\n", shell_words::quote(&value)));
        files::write(&Self::file(common_dir), lines.concat(), PLAIN)
    }
}

/// A shell pattern such as `[mM][aA]`. A ref's name has no character that is special in one.
fn in_any_case(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        if character.is_ascii_alphabetic() {
            pattern.extend(['[', character.to_ascii_lowercase(), character.to_ascii_uppercase(), ']']);
        } else {
            pattern.push(character);
        }
    }
    pattern
}
