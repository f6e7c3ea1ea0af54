//! The reviews of a ticket, and which of them bear on a piece of work.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::Review;
use crate::ledger::Reviewed;
use crate::proof::verdict::Reviews;
use crate::text;
use crate::ticket::Criterion;

/// What came of asking an agent a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Response<A> {
    #[serde(rename = "Ok")]
    Given(A),
    /// The text completes "the agent …".
    #[serde(rename = "Err")]
    Unusable(String),
}

/// What a review is about. Trunk is left out of both digests, so moving it costs no new review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewKey {
    /// A digest of the branch's tree, the criteria, their checks and the open questions. The same
    /// subject is never reviewed twice.
    pub subject: String,
    /// A digest of the branch's change and what the person asked for. An objection stands for as long as this does.
    #[serde(default)]
    pub work: Option<String>,
    /// The command of each criterion's check, by the criterion's id.
    #[serde(default)]
    pub checks: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRecord {
    #[serde(flatten)]
    pub key: ReviewKey,
    pub by: String,
    pub answer: Response<Review>,
}

impl ReviewRecord {
    pub fn review(&self) -> Option<&Review> {
        match &self.answer {
            Response::Given(review) => Some(review),
            Response::Unusable(_) => None,
        }
    }

    pub fn is_about_same_work(&self, other: &ReviewKey) -> bool {
        self.key.subject == other.subject || (self.key.work.is_some() && self.key.work == other.work)
    }

    /// How it appears in the evidence, if it does not object.
    fn summary(&self) -> Reviewed {
        match &self.answer {
            Response::Given(review) => Reviewed::Approved {
                by: self.by.clone(),
                remarks: review.findings.iter().map(|finding| text::one_line(&finding.text)).collect(),
            },
            Response::Unusable(why) => Reviewed::Skipped { why: format!("the reviewer {why}") },
        }
    }
}

/// Every review in a ticket's life, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reviewing {
    records: Vec<ReviewRecord>,
    /// The index of the first review of the work that last landed.
    first_of_landing: usize,
}

impl Reviewing {
    pub(super) fn add(&mut self, record: ReviewRecord) {
        self.records.push(record);
    }

    /// Notes that the work which was reviewed last has landed, with these checks.
    pub(super) fn note_landing(&mut self, checks: BTreeMap<String, String>) {
        let Some(last) = self.records.last_mut() else { return };
        // A review from version 0.1 does not name its checks.
        if last.key.work.is_none() {
            last.key.checks = checks;
        }
        let key = last.key.clone();
        self.first_of_landing =
            self.records.iter().position(|record| record.is_about_same_work(&key)).unwrap_or(0);
    }

    /// What reviewers have said about work that is yet to land.
    pub fn of_work(&self, key: &ReviewKey, criteria: &[Criterion]) -> Reviews {
        let same_work: Vec<_> = self.records.iter().filter(|record| record.is_about_same_work(key)).collect();
        self.summarize(&same_work, key, criteria)
    }

    /// The same for a sweep. What was said about the landing, or in an earlier sweep, still holds.
    pub fn of_landed_work(&self, key: &ReviewKey, criteria: &[Criterion]) -> Reviews {
        let since_landing: Vec<_> = self.records[self.first_of_landing..].iter().collect();
        let not_shown = self.summarize(&since_landing, key, criteria).not_shown;
        Reviews { not_shown, ..self.of_work(key, criteria) }
    }

    fn summarize(&self, records: &[&ReviewRecord], key: &ReviewKey, criteria: &[Criterion]) -> Reviews {
        let mut reviews =
            Reviews { has_open_objection: !self.open_objections().is_empty(), ..Reviews::none() };
        for record in records {
            let is_current = record.key.subject == key.subject;
            if is_current {
                reviews.current = record.summary();
            }
            let Some(review) = record.review() else { continue };
            if let Some(objections) = review.objections() {
                reviews.objections = Some(objections);
            }
            for criterion in criteria {
                if is_current && review.confirmed.iter().any(|id| criterion.is_called(id.trim())) {
                    reviews.confirmed.insert(criterion.id.clone());
                }
                let is_same_check =
                    is_current || record.key.checks.get(&criterion.id) == key.checks.get(&criterion.id);
                if is_same_check && let Some(said) = review.doubt_about(criterion, criteria.iter()) {
                    reviews.not_shown.insert(criterion.id.clone(), said.into());
                }
            }
        }
        reviews
    }

    /// The objections of each review since the last approval, oldest first.
    pub fn open_objections(&self) -> Vec<Vec<String>> {
        let mut open = Vec::new();
        for review in self.records.iter().filter_map(ReviewRecord::review) {
            match review.objections() {
                Some(objections) => open.push(objections),
                None => open.clear(),
            }
        }
        open
    }
}
