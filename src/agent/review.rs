//! A reviewer's answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answer::{Answer, or_empty};
use crate::ticket::Criterion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub approve: bool,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default)]
    pub findings: Vec<Remark>,
    /// Criteria whose check does not show what their text asks: an id, perhaps followed by why.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default)]
    pub unshown: Vec<String>,
    /// The ids of the criteria that ask for docs or tests, and that the change meets.
    #[serde(default, deserialize_with = "or_empty")]
    pub confirmed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default)]
    pub blocking: bool,
    pub text: String,
}

impl Review {
    /// What the implementer must put right. None if the work may land.
    pub fn objections(&self) -> Option<Vec<String>> {
        let has_blocking = self.findings.iter().any(|finding| finding.blocking);
        let findings = self.findings.iter().filter(|finding| finding.blocking || !has_blocking);
        let unshown = self.unshown.iter().map(|entry| format!("Not shown by its check: {entry}"));
        (has_blocking || !self.approve)
            .then(|| findings.map(|finding| finding.text.clone()).chain(unshown).collect())
    }

    /// The entry of `unshown` for `criterion`. One that names none of `all` may mean any of them.
    pub fn doubt_about<'c>(
        &self,
        criterion: &Criterion,
        all: impl Iterator<Item = &'c Criterion> + Clone,
    ) -> Option<&str> {
        let names = |entry: &str, criterion: &Criterion| {
            entry.split(|c: char| !c.is_alphanumeric()).any(|word| criterion.is_called(word))
        };
        let mut entries = self.unshown.iter().map(String::as_str).filter(|entry| !entry.trim().is_empty());
        entries.find(|entry| names(entry, criterion) || !all.clone().any(|other| names(entry, other)))
    }
}

impl Answer for Review {
    const KEY: &str = "approve";
    const NOUN: &str = "a review";
}
