//! Allowlists, as gitleaks defines them. A match is judged once by its text, and then in each place where it occurs.

use anyhow::Result;
use gix::bstr::ByteSlice;
use serde::Deserialize;

use super::pattern::Pattern;

/// The text that an allowlist's regular expressions are tried on.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    #[default]
    Secret,
    Match,
    Line,
}

pub struct Allowlist {
    /// Every kind of condition that is given must hold, rather than any.
    pub(super) needs_all: bool,
    pub(super) commits: Vec<String>,
    pub(super) paths: Vec<Pattern>,
    pub(super) target: Target,
    pub(super) regexes: Vec<Pattern>,
    /// In lower case.
    pub(super) stopwords: Vec<String>,
}

/// A match, in each of the forms that `Target` can name.
pub struct Matched<'a> {
    pub secret: &'a [u8],
    pub whole: &'a [u8],
    pub line: &'a [u8],
}

/// Where an allowlist excuses a match, judged by its text alone.
pub enum Excuse {
    Everywhere,
    /// Where `covers` says so.
    InPlaces,
    Nowhere,
}

impl Allowlist {
    pub fn excuses(&self, matched: &Matched) -> Result<Excuse> {
        let target = match self.target {
            Target::Secret => matched.secret,
            Target::Match => matched.whole,
            Target::Line => matched.line,
        };
        let secret = matched.secret.to_ascii_lowercase();
        let has_stopword =
            (!self.stopwords.is_empty()).then(|| self.stopwords.iter().any(|word| secret.contains_str(word)));
        let text_fits = self.combine([any_match(&self.regexes, target)?, has_stopword]);
        let has_places = !self.paths.is_empty() || !self.commits.is_empty();
        let place_decides = has_places && if self.needs_all { text_fits } else { !text_fits };
        if place_decides {
            Ok(Excuse::InPlaces)
        } else if text_fits {
            Ok(Excuse::Everywhere)
        } else {
            Ok(Excuse::Nowhere)
        }
    }

    /// Whether `covers` alone can excuse a file.
    pub fn is_about_places(&self) -> bool {
        !self.needs_all || (self.regexes.is_empty() && self.stopwords.is_empty())
    }

    /// Whether its conditions on paths and commits hold.
    pub fn covers(&self, path: &[u8], commit: &str) -> Result<bool> {
        let listed =
            (!self.commits.is_empty()).then(|| self.commits.iter().any(|id| id.eq_ignore_ascii_case(commit)));
        Ok(self.combine([any_match(&self.paths, path)?, listed]))
    }

    /// None stands for a condition that is not given.
    fn combine(&self, conditions: [Option<bool>; 2]) -> bool {
        if self.needs_all { !conditions.contains(&Some(false)) } else { conditions.contains(&Some(true)) }
    }
}

fn any_match(patterns: &[Pattern], text: &[u8]) -> Result<Option<bool>> {
    for pattern in patterns {
        if pattern.is_match(text)? {
            return Ok(Some(true));
        }
    }
    Ok((!patterns.is_empty()).then_some(false))
}
