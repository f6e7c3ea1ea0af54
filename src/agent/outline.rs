//! The answer of an agent that drafts a spec.

use schemars::JsonSchema;
use serde::Deserialize;

use super::answer::{Answer, or_empty};
use crate::ticket::spec::{Decision, Tier};

const MOST_ENTRIES: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct Outline {
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(!default)]
    pub summary: String,
    #[schemars(length(min = 1))]
    pub criteria: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub decisions: Vec<Decision>,
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(with = "Tier")]
    complexity: String,
}

impl Outline {
    pub fn tier(&self) -> Option<Tier> {
        self.complexity.parse().ok()
    }
}

impl Answer for Outline {
    const KEY: &str = "criteria";
    const NOUN: &str = "a spec";

    fn defect(&self) -> Option<String> {
        let is_no_choice = |decision: &Decision| decision.options.len() <= decision.recommended.max(1);
        if !self.criteria.iter().any(|text| text.contains(char::is_alphanumeric)) {
            Some("it has no criterion".into())
        } else if self.criteria.len().max(self.decisions.len()) > MOST_ENTRIES {
            Some(format!("it has more than {MOST_ENTRIES} criteria or decisions"))
        } else if self.decisions.iter().any(is_no_choice) {
            Some("a decision needs two or more options, and `recommended` counts them from 0".into())
        } else {
            None
        }
    }
}
