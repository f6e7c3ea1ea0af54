//! A ticket's acceptance criteria, and the checks that decide them.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::error::Failure;
use crate::text;

pub const MOST_CRITERIA: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    Open,
    Proven,
    /// It landed, and only a person can tell whether it holds.
    #[strum(to_string = "unproven")]
    Residual,
    /// The change is to prose or tests alone, and a reviewer has confirmed that it meets this.
    Reviewed,
}

impl Standing {
    /// Whether it needs no person.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Proven | Self::Reviewed)
    }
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
    /// Words that are a criterion's id or text mean that one.
    pub fn extend(criteria: &mut Vec<Self>, drafts: &[CriterionDraft]) -> Result<()> {
        let mut named: Option<usize> = None;
        for draft in drafts {
            let (CriterionDraft::Words(typed) | CriterionDraft::Check(typed)) = draft;
            if typed.trim().is_empty() {
                bail!(Failure::usage("--ac and --check need some text; an empty check would always pass"));
            }
            let text = text::one_line(typed);
            let check = matches!(draft, CriterionDraft::Check(_)).then(|| typed.clone());
            let is_same =
                |criterion: &Self| criterion.is_called(&text) || criterion.text.eq_ignore_ascii_case(&text);
            match (named.take(), check) {
                (Some(index), check @ Some(_)) => criteria[index].decide_by(check),
                (_, None) if criteria.iter().any(is_same) => named = criteria.iter().position(is_same),
                _ if criteria.len() >= MOST_CRITERIA => {
                    bail!(
                        Failure::usage(format!("a ticket has at most {MOST_CRITERIA} criteria"))
                            .hint("to split it", ["new", "TITLE", "-t", "epic"])
                    )
                }
                (_, check) => {
                    named = check.is_none().then_some(criteria.len());
                    let number = criteria.iter().filter_map(Self::number).max().unwrap_or(0) + 1;
                    criteria.push(Self { id: format!("AC{number}"), text, check, status: Standing::Open });
                }
            }
        }
        Ok(())
    }

    /// A proof by another check no longer counts.
    pub fn decide_by(&mut self, check: Option<String>) {
        if self.status.is_settled() && self.check != check {
            self.status = Standing::Residual;
        }
        self.check = check;
    }

    /// Appends those of `texts` that `criteria` lack.
    pub fn merge(criteria: &mut Vec<Self>, texts: &[String]) -> Result<()> {
        Self::extend(criteria, &texts.iter().cloned().map(CriterionDraft::Words).collect::<Vec<_>>())
    }

    /// Whether it asks that something stay true, as in a refactoring.
    pub fn is_about_no_change(&self) -> bool {
        let label = self.text.split_once(':').map(|(label, _)| label.trim_matches(['*', '_', ' ']));
        label.is_some_and(|label| label.eq_ignore_ascii_case("unchanged"))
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
