//! All the rules of one scan, and their summary for reports.

use std::fmt;

use serde::Serialize;

use super::allowlist::Allowlist;
use super::file::PROJECT_FILE;
use super::rule::{Origin, Rule};
use crate::text;

#[derive(Default)]
pub struct Rules {
    pub all: Vec<Rule>,
    pub allowlists: Vec<Allowlist>,
    /// Whether `gitleaks:allow` excuses a line. It does only where the project has a `.gitleaks.toml`.
    pub honours_comments: bool,
    pub(super) project_allowlists: usize,
    pub(super) ignored: Vec<Ignored>,
}

/// Something in the project's rule files that has no effect here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ignored {
    /// `[extend] useDefault`, which asks for gitleaks' own rules.
    UseDefault,
    /// A rule's `required` conditions.
    Required,
    /// The file `.gitleaksignore`.
    IgnoreFile,
    /// An id that is adjusted, disabled or targeted, and that no rule has.
    UnknownRule(String),
    UnknownKey {
        file: String,
        key: String,
    },
}

#[derive(Clone, Serialize)]
pub struct RuleCount {
    pub built_in: usize,
    pub project: usize,
    pub project_allowlists: usize,
    pub private: usize,
    /// One sentence for each thing that has no effect.
    pub ignored: Vec<String>,
}

impl Rules {
    pub fn count(&self) -> RuleCount {
        let from = |origin| self.all.iter().filter(|rule| rule.origin == origin).count();
        RuleCount {
            built_in: from(Origin::BuiltIn),
            project: from(Origin::Project),
            project_allowlists: self.project_allowlists,
            private: from(Origin::Private),
            ignored: self.ignored.iter().map(Ignored::to_string).collect(),
        }
    }

    /// What even a clean push must mention: a misspelled key can switch a rule off.
    pub fn warnings(&self) -> impl Iterator<Item = &Ignored> {
        self.ignored.iter().filter(|ignored| matches!(ignored, Ignored::UnknownKey { .. }))
    }

    pub(super) fn ignore(&mut self, ignored: Ignored) {
        if !self.ignored.contains(&ignored) {
            self.ignored.push(ignored);
        }
    }
}

impl fmt::Display for Ignored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UseDefault => write!(f, "useDefault gives the built-in rules, not gitleaks' own"),
            Self::Required => write!(f, "`required` conditions are ignored, so their rules report more"),
            Self::IgnoreFile => write!(f, ".gitleaksignore is not read; use `git tf publish allow`"),
            Self::UnknownRule(id) => write!(f, "no rule has the id {id:?}, so what is set for it is ignored"),
            Self::UnknownKey { file, key } => write!(f, "the key {key:?} in {file} is unknown, and ignored"),
        }
    }
}

impl fmt::Display for RuleCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} built in", self.built_in)?;
        if self.project + self.project_allowlists > 0 {
            let allowlists = text::count(self.project_allowlists, "allowlist");
            write!(f, "; {} and {allowlists} from {PROJECT_FILE}", text::count(self.project, "rule"))?;
        }
        if self.private > 0 {
            write!(f, "; {}", text::count(self.private, "private pattern"))?;
        }
        for ignored in &self.ignored {
            write!(f, "\n  Note: {ignored}")?;
        }
        Ok(())
    }
}
