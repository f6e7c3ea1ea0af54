//! The files on trunk. Only they count: nothing else exists in a verification checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::repo::{Oid, Repo};

pub struct Survey<'a> {
    repo: &'a Repo,
    trunk: Oid,
    files: BTreeSet<String>,
    pub(super) user_checkout: Option<&'a Path>,
}

impl<'a> Survey<'a> {
    pub fn of(repo: &'a Repo, trunk: Oid, user_checkout: Option<&'a Path>) -> Result<Self> {
        let files = repo.files(&trunk)?.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        Ok(Self { repo, trunk, files, user_checkout })
    }

    /// In alphabetical order.
    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    pub(super) fn has(&self, file: &str) -> bool {
        self.files.contains(file)
    }

    /// Whether a path starts with `start` and ends with `end`.
    pub(super) fn has_like(&self, start: &str, end: &str) -> bool {
        self.files().any(|file| file.starts_with(start) && file.ends_with(end))
    }

    pub(super) fn first_of<'n>(&self, files: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
        files.into_iter().find(|file| self.has(file))
    }

    /// Empty if there is no such file.
    pub(super) fn text(&self, file: &str) -> Result<String> {
        self.repo.read_text(&self.trunk, file)
    }

    /// Null if the file is missing or malformed. Its own tool will say what is wrong with it.
    pub(super) fn json(&self, file: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.text(file)?).unwrap_or_default())
    }

    /// The same for a TOML file.
    pub(super) fn toml(&self, file: &str) -> Result<serde_json::Value> {
        Ok(toml::from_str(&self.text(file)?).unwrap_or_default())
    }

    /// The command that runs `script`, whether or not it was committed as executable.
    pub(super) fn command_for(&self, script: &str) -> Result<String> {
        let listing = self.repo.git(["ls-tree", "--full-tree", self.trunk.as_str(), script]).text()?;
        if listing.starts_with("100755") {
            return Ok(format!("./{script}"));
        }
        let source = self.text(script)?;
        let shebang = source.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
        let known =
            ["bash", "zsh", "ruby", "python3", "node"].into_iter().find(|name| shebang.contains(name));
        Ok(format!("{} {script}", known.unwrap_or("sh")))
    }
}
