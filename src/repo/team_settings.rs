//! `.ticket-flow`: the settings that a team keeps on trunk. No run reads it, so a branch cannot change its own rules.

use anyhow::{Context, Result};

use super::{Config, Key, Oid, Repo, Settings};
use crate::error::{Failure, Hint};

pub struct TeamSettings {
    /// Each setting that the file has, with its values.
    pub values: Vec<(Key, Vec<String>)>,
    /// The keys in it that are no team's to set.
    pub ignored: Vec<String>,
}

impl TeamSettings {
    pub const FILE: &str = ".ticket-flow";
    pub const KEYS: [Key; 7] =
        [Key::Verify, Key::Setup, Key::Teardown, Key::TestPath, Key::Land, Key::Message, Key::SpecDir];

    /// None if `commit` has no such file.
    pub fn read(repo: &Repo, commit: &Oid) -> Result<Option<Self>> {
        if !repo.has_file(commit, Self::FILE.as_ref())? {
            return Ok(None);
        }
        let unusable = || {
            Failure::error(format!("cannot use {} of {}", Self::FILE, commit.short()))
                .with(Hint::git("to see it", ["show", &format!("{}:{}", commit.short(), Self::FILE)]))
        };
        let config = Config::of_file(repo, commit, Self::FILE).with_context(unusable)?;
        Settings::check_shared(&config).with_context(unusable)?;
        let is_known = |name: &&str| Self::KEYS.iter().any(|key| key.to_string().eq_ignore_ascii_case(name));
        let ignored = config.keys().filter(|name| !is_known(name)).map(str::to_owned).collect();
        Ok(Some(Self { values: Self::values_in(&config), ignored }))
    }

    /// The values that `config` has for a team's keys.
    pub fn values_in(config: &Config) -> Vec<(Key, Vec<String>)> {
        let values = |key: Key| match key {
            Key::TestPath => config.all(&key.to_string()).map(str::to_owned).collect(),
            _ => Vec::from_iter(config.get(key)),
        };
        Self::KEYS
            .into_iter()
            .map(|key| (key, values(key)))
            .filter(|(_, values)| !values.is_empty())
            .collect()
    }

    pub fn get(&self, key: Key) -> &[String] {
        self.values.iter().find(|(own, _)| *own == key).map_or(&[], |(_, values)| values)
    }
}
