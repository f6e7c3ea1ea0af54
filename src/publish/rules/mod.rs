//! What counts as a secret: the built-in rules, a project's `.gitleaks.toml`, and its private patterns.

mod allowlist;
pub mod anchor;
mod dialect;
mod gitleaks;
mod pattern;
pub mod private;
#[cfg(test)]
pub mod tests;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

pub use allowlist::{Allowlist, Excuse, Matched};
pub use pattern::Pattern;

use crate::repo::Repo;
use crate::text;

const BUILT_IN: &str = include_str!("builtin.toml");
const PROJECT_FILE: &str = ".gitleaks.toml";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    BuiltIn,
    Project,
    Private,
}

#[derive(Default)]
pub struct Rule {
    pub id: String,
    pub description: String,
    pub origin: Origin,
    /// With no pattern, the path alone makes the finding.
    pub pattern: Option<Pattern>,
    pub path: Option<Pattern>,
    /// In lower case. A text with none of them is not searched.
    pub keywords: Vec<Vec<u8>>,
    /// It finds no credential, so there is nothing to revoke.
    pub is_personal: bool,
    pub secret_group: Option<usize>,
    /// A secret must have more bits of entropy a byte than this.
    pub entropy: f64,
    /// Positions in `Rules::allowlists`.
    pub allowlists: Vec<usize>,
}

#[derive(Default)]
pub struct Rules {
    pub all: Vec<Rule>,
    pub allowlists: Vec<Allowlist>,
    /// `gitleaks:allow` on a line counts only where the project has chosen gitleaks' ways.
    pub honours_comments: bool,
    project_allowlists: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct RuleCount {
    pub built_in: usize,
    pub project: usize,
    pub project_allowlists: usize,
    pub private: usize,
}

impl Rules {
    fn built_in() -> Result<Self> {
        let mut rules = Self::default();
        rules.extend(&toml::from_str(BUILT_IN)?, Origin::BuiltIn)?;
        Ok(rules)
    }

    /// `patterns` stands in for the repository's own file of private patterns.
    pub fn load(repo: &Repo, patterns: Option<&Path>) -> Result<Self> {
        let mut rules = Self::built_in()?;
        if let Some(file) = copies_of(repo, PROJECT_FILE).first() {
            rules.add_project_file(file)?;
        }
        for file in patterns.map_or_else(|| copies_of(repo, private::FILE), |file| vec![file.into()]) {
            rules.all.extend(private::read(&file)?);
        }
        Ok(rules)
    }

    pub fn count(&self) -> RuleCount {
        let from = |origin| self.all.iter().filter(|rule| rule.origin == origin).count();
        RuleCount {
            built_in: from(Origin::BuiltIn),
            project: from(Origin::Project),
            project_allowlists: self.project_allowlists,
            private: from(Origin::Private),
        }
    }
}

impl std::fmt::Display for RuleCount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} built in", self.built_in)?;
        if self.project + self.project_allowlists > 0 {
            let allowlists = text::count(self.project_allowlists, "allowlist");
            write!(f, "; {} and {allowlists} from {PROJECT_FILE}", text::count(self.project, "rule"))?;
        }
        if self.private > 0 {
            write!(f, "; {}", text::count(self.private, "private pattern"))?;
        }
        Ok(())
    }
}

/// This worktree's copy first. An untracked file is often only in the main checkout.
fn copies_of(repo: &Repo, name: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        repo.here.as_deref().into_iter().chain([repo.home()]).map(|dir| dir.join(name)).collect();
    files.dedup();
    // A broken link stays, so that it fails when read rather than pass for no rules.
    files.retain(|file| file.symlink_metadata().is_ok());
    files
}

fn read_text(file: &Path) -> Result<String> {
    const LARGEST: u64 = 1 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", file.display()))?;
    anyhow::ensure!(
        bytes.len() as u64 <= LARGEST,
        "{} is larger than 1 MiB, the limit for a file of rules",
        file.display()
    );
    Ok(text::from_file(&bytes).into_owned())
}

fn edit_hint(file: &Path) -> crate::error::Hint {
    let command = format!("${{EDITOR:-vi}} {}", shell_words::quote(&file.to_string_lossy()));
    crate::error::Hint::shell("to correct it", command)
}
