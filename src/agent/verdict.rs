//! An implementer's answer.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::answer::{Answer, or_empty};
use crate::ticket::Criterion;

const LONGEST_CHECK: usize = 16 << 10;

/// `Blocked` means that it cannot be done as asked, and `Eject` that a person must step in.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Complete,
    Blocked,
    Eject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    #[serde(deserialize_with = "in_any_case")]
    pub status: Status,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default)]
    pub summary: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub criteria: Vec<Claim>,
    #[serde(default, deserialize_with = "or_empty")]
    pub changed_tests: Vec<ChangedTest>,
    #[serde(default, deserialize_with = "or_empty")]
    pub blockers: Vec<String>,
}

/// How the agent says that a criterion can be shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub id: String,
    pub check: Option<String>,
    pub manual: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedTest {
    pub path: String,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default)]
    pub why: String,
}

fn in_any_case<'de, D: Deserializer<'de>>(input: D) -> Result<Status, D::Error> {
    let word = String::deserialize(input)?;
    word.parse().map_err(|_| serde::de::Error::unknown_variant(&word, &["complete", "blocked", "eject"]))
}

impl Verdict {
    /// A claim of success that names no check.
    pub fn bare() -> Self {
        Self {
            status: Status::Complete,
            summary: String::new(),
            criteria: Vec::new(),
            changed_tests: Vec::new(),
            blockers: Vec::new(),
        }
    }

    /// With what an `earlier` verdict said of the criteria and tests that this one leaves out.
    pub fn following(mut self, earlier: Option<&Self>) -> Self {
        if let Some(Self { criteria, changed_tests, .. }) = earlier {
            let left_out =
                |claim: &&Claim| !self.criteria.iter().any(|new| new.id.eq_ignore_ascii_case(&claim.id));
            self.criteria.extend(criteria.iter().filter(left_out).cloned().collect::<Vec<_>>());
            self.changed_tests.extend(changed_tests.iter().cloned());
        }
        self
    }

    pub fn claim_about(&self, criterion: &Criterion) -> Option<&Claim> {
        self.criteria.iter().find(|claim| criterion.is_called(&claim.id))
    }
}

impl Answer for Verdict {
    const KEY: &str = "status";
    const NOUN: &str = "a verdict";

    fn defect(&self) -> Option<String> {
        let cannot_run = |check: &String| check.len() > LONGEST_CHECK || check.contains('\0');
        let claim = self.criteria.iter().find(|claim| claim.check.as_ref().is_some_and(cannot_run))?;
        Some(format!("the check of {} has a NUL, or is longer than {} KiB", claim.id, LONGEST_CHECK >> 10))
    }
}
