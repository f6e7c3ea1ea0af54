//! What an import could not carry over as it was, grouped so that a large one stays readable.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::tracker::record::Record;

/// Fields that `show` has a place for, or that say nothing about the work.
const UNREMARKABLE: [&str; 6] = ["notes", "design", "close_reason", "updated_at", "closed_at", "defer_until"];

#[derive(Default)]
pub struct Remarks {
    subjects: BTreeMap<String, Vec<String>>,
    fields: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Remark {
    pub what: String,
    /// Tickets, pairs of tickets, lines or fields.
    pub subjects: Vec<String>,
}

impl Remarks {
    pub fn add(&mut self, what: impl Into<String>, subject: impl ToString) {
        self.subjects.entry(what.into()).or_default().push(subject.to_string());
    }

    pub fn add_fields(&mut self, record: &Record) {
        self.fields.extend(record.rest.keys().filter(|name| !UNREMARKABLE.contains(&name.as_str())).cloned());
    }

    pub fn into_list(mut self) -> Vec<Remark> {
        for field in std::mem::take(&mut self.fields) {
            self.add("fields that are kept only for export", field);
        }
        self.subjects.into_iter().map(|(what, subjects)| Remark { what, subjects }).collect()
    }
}
