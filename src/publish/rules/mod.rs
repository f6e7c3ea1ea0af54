//! What counts as a secret: the built-in rules, a project's `.gitleaks.toml`, and its private patterns.

mod allowlist;
pub mod anchor;
mod builtin;
mod dialect;
mod file;
mod gitleaks;
mod mistakes;
mod named;
mod pattern;
pub mod private;
mod providers;
pub mod random;
mod rule;
mod set;
#[cfg(test)]
pub mod tests;

use std::path::Path;

use anyhow::Result;

pub use allowlist::{Excuse, Matched};
pub use named::NamedValue;
pub use pattern::Pattern;
pub use rule::{Matcher, Origin, Rule};
pub use set::{RuleCount, Rules};

use crate::repo::Repo;
use file::{PROJECT_FILE, copies_of};
use set::Ignored;

impl Rules {
    /// `patterns` stands in for the repository's own file of private patterns.
    pub fn load(repo: &Repo, patterns: Option<&Path>) -> Result<Self> {
        let mut rules = Self::built_in()?;
        if let Some(file) = copies_of(repo, PROJECT_FILE).first() {
            rules.add_project_file(file)?;
        }
        if !copies_of(repo, ".gitleaksignore").is_empty() {
            rules.ignore(Ignored::IgnoreFile);
        }
        for file in patterns.map_or_else(|| copies_of(repo, private::FILE), |file| vec![file.into()]) {
            rules.all.extend(private::read(&file)?);
        }
        Ok(rules)
    }
}
