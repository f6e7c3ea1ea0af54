use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::error::Failure;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    Open,
    Proven,
    /// It landed, and only a person can tell whether it holds.
    Residual,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    /// `AC1`, `AC2`, …
    pub id: String,
    pub text: String,
    /// A command that a person wrote to decide it.
    pub check: Option<String>,
    pub status: Standing,
}

/// An `--ac` or a `--check`, in the order in which they were typed.
#[derive(PartialEq)]
pub enum CriterionDraft {
    Words(String),
    Check(String),
}

impl Criterion {
    /// Appends `drafts` to `criteria`. A check decides the words just before it, or stands alone.
    pub fn extend(criteria: &mut Vec<Self>, drafts: &[CriterionDraft]) -> Result<()> {
        let mut follows_words = false;
        for draft in drafts {
            let (CriterionDraft::Words(typed) | CriterionDraft::Check(typed)) = draft;
            if typed.trim().is_empty() {
                bail!(Failure::usage("--ac and --check need some text; an empty check would always pass"));
            }
            let check = matches!(draft, CriterionDraft::Check(_)).then(|| typed.clone());
            let is_words = check.is_none();
            match criteria.last_mut() {
                Some(words) if follows_words && !is_words => words.check = check,
                _ => {
                    let number = criteria.iter().filter_map(Self::number).max().unwrap_or(0) + 1;
                    let text = text::one_line(typed);
                    criteria.push(Self { id: format!("AC{number}"), text, check, status: Standing::Open });
                }
            }
            follows_words = is_words;
        }
        Ok(())
    }

    fn number(&self) -> Option<u32> {
        self.id.strip_prefix("AC")?.parse().ok()
    }

    pub fn is_called(&self, typed: &str) -> bool {
        self.id.eq_ignore_ascii_case(typed.trim())
    }
}

#[cfg(test)]
mod tests {
    use super::CriterionDraft::{Check, Words};
    use super::*;

    #[test]
    fn a_check_decides_only_the_words_just_before_it() {
        let mut criteria = Vec::new();
        let drafts =
            [Check("a".into()), Words("b".into()), Check("c".into()), Check("d".into()), Words("e".into())];
        Criterion::extend(&mut criteria, &drafts).unwrap();
        let seen: Vec<_> =
            criteria.iter().map(|c| (c.id.as_str(), c.text.as_str(), c.check.as_deref())).collect();
        assert_eq!(
            seen,
            [("AC1", "a", Some("a")), ("AC2", "b", Some("c")), ("AC3", "d", Some("d")), ("AC4", "e", None)]
        );
    }
}
