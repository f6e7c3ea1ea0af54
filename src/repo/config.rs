//! Git's whole configuration at one moment, as git itself reads it.

use anyhow::Result;

use super::git::fields;
use super::{Checkout, Git, Oid, Repo};

/// The scope of `git -c` and of the environment.
const COMMAND: &str = "command";

struct Entry {
    scope: String,
    key: String,
    value: String,
}

pub struct Config(Vec<Entry>);

impl Config {
    pub fn read(repo: &Repo) -> Result<Self> {
        Self::listed_by(repo.git(["config"]))
    }

    /// As it is for one worktree, which may have settings of its own.
    pub fn of_checkout(checkout: Checkout) -> Result<Self> {
        Self::listed_by(checkout.git(["config"]))
    }

    /// What one file of a commit says. It includes no other.
    pub fn of_file(repo: &Repo, commit: &Oid, path: &str) -> Result<Self> {
        let text = repo.read_text(commit, path)?;
        Self::listed_by(repo.git(["config", "--no-includes", "--file", "-"]).input(text))
    }

    fn listed_by(config: Git) -> Result<Self> {
        let listing = config.args(["--list", "-z", "--show-scope"]).bytes()?;
        let fields: Vec<_> = fields(&listing).map(String::from_utf8_lossy).collect();
        let entries = fields.chunks_exact(2).map(|pair| {
            let (key, value) = pair[1].split_once('\n').unwrap_or((&pair[1], "true"));
            Entry { scope: pair[0].to_string(), key: key.into(), value: value.into() }
        });
        Ok(Self(entries.collect()))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |entry| entry.key.eq_ignore_ascii_case(name))
            .map(|entry| entry.value.as_str())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| entry.key.as_str())
    }

    /// The last value; a blank one unsets it.
    pub fn get(&self, name: impl ToString) -> Option<String> {
        self.all(&name.to_string()).last().filter(|value| !value.trim().is_empty()).map(str::to_owned)
    }

    /// The scope, key and value of each entry that lies in a file, and so outlasts this command.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &str, &str)> {
        let stored = self.0.iter().filter(|entry| entry.scope != COMMAND);
        stored.map(|Entry { scope, key, value }| (scope.as_str(), key.as_str(), value.as_str()))
    }

    /// The values of `name` among [`Self::entries`].
    pub fn stored(&self, name: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.entries().filter(move |(_, key, _)| key.eq_ignore_ascii_case(name)).map(|(_, _, value)| value)
    }

    pub fn push_urls(&self) -> impl Iterator<Item = &str> {
        let is_push_url = |key: &str| key.starts_with("remote.") && key.ends_with(".pushurl");
        self.entries().filter(move |(_, key, _)| is_push_url(key)).map(|(_, _, value)| value)
    }
}
