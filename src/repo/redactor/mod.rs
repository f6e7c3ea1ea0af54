//! Keeping the values in the user's local files, such as `.env`, out of what git tf writes for others to read.
//!
//! Agents and checks get copies of those files, and repeat what they see. No rule of the scan can tell such a
//! value from other text, but the files can.

mod values;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use aho_corasick::AhoCorasick;
use anyhow::{Context, Result};
use serde_json::Value;

use super::{Key, Repo, local_files};
use crate::text;

const REDACTED: &str = "[redacted]";
/// A shorter value is redacted only where it is not part of a longer word.
const SHORTEST_WITHIN_A_WORD: usize = 12;
/// How much of the start of a value is redacted where a text is cut short after it.
const SHORTEST_START: usize = 6;

pub struct Redactor {
    values: Vec<String>,
    finder: AhoCorasick,
}

impl Redactor {
    /// Reads the local files in the user's checkout as they are now.
    pub fn for_repo(repo: &Repo) -> Result<Self> {
        match repo.user_checkout(&repo.setting(Key::Trunk).unwrap_or_default())? {
            Some(checkout) => Self::for_checkout(&checkout),
            None => Self::of(Vec::new()),
        }
    }

    pub fn for_checkout(checkout: &Path) -> Result<Self> {
        let mut values = Vec::new();
        for file in local_files::with_settings(checkout).context("cannot list the local files to redact")? {
            // What the user cannot read, no agent has read either.
            let Ok(bytes) = std::fs::read(file) else { continue };
            values.extend(values::private_values(&text::from_file(&bytes)));
        }
        // The project's name is in every ticket's id, and is a common password for a database on one's own machine.
        let project = checkout.file_name().unwrap_or_default();
        values.retain(|value| !project.eq_ignore_ascii_case(value));
        Self::of(values)
    }

    fn of(mut values: Vec<String>) -> Result<Self> {
        values.sort();
        values.dedup();
        Ok(Self { finder: AhoCorasick::new(&values)?, values })
    }

    /// Borrowed if nothing is redacted.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut spans: Vec<_> = self.finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        spans.retain(|span| span.len() >= SHORTEST_WITHIN_A_WORD || is_whole_word(text, span));
        for (cut, _) in text.match_indices('…') {
            if let Some(length) = self.start_of_value_ending(&text[..cut]) {
                spans.push(cut - length..cut);
            }
        }
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        spans.sort_by_key(|span| span.start);
        let mut kept = String::new();
        let mut done = 0;
        for span in spans {
            if span.start >= done {
                kept += &text[done..span.start];
                kept += REDACTED;
            }
            done = done.max(span.end);
        }
        Cow::Owned(kept + &text[done..])
    }

    /// The length of the longest start of a value that `text` ends with.
    fn start_of_value_ending(&self, text: &str) -> Option<usize> {
        let starts = self.values.iter().flat_map(|value| value.char_indices().map(|(end, _)| &value[..end]));
        starts.filter(|start| start.len() >= SHORTEST_START && text.ends_with(start)).map(str::len).max()
    }

    /// `new`, redacted in those lines that `old` lacks. What a person wrote there before is theirs to keep.
    pub fn new_lines(&self, old: &str, new: &str) -> String {
        let old: HashSet<_> = old.lines().collect();
        let mut kept = String::new();
        for line in new.split_inclusive('\n') {
            if old.contains(line.trim_end_matches(['\r', '\n'])) {
                kept += line;
            } else {
                kept += &self.text(line);
            }
        }
        kept
    }

    /// Redacts each string but the ids, by which records refer to each other. Gives how many it changed.
    pub fn json(&self, value: &mut Value) -> usize {
        match value {
            Value::String(string) => {
                let Cow::Owned(redacted) = self.text(string) else { return 0 };
                *string = redacted;
                1
            }
            Value::Array(items) => items.iter_mut().map(|item| self.json(item)).sum(),
            Value::Object(fields) => {
                let is_id = |key: &str| key == "id" || key.ends_with("_id");
                fields.iter_mut().filter(|(key, _)| !is_id(key)).map(|(_, field)| self.json(field)).sum()
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
    }
}

/// False also for the prefix of a ticket's id, such as `garden` in `garden-7`.
fn is_whole_word(text: &str, span: &Range<usize>) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let after = &text[span.end..];
    !text[..span.start].ends_with(is_word) && !after.strip_prefix('-').unwrap_or(after).starts_with(is_word)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redactor(values: &[&str]) -> Redactor {
        Redactor::of(values.iter().map(|value| value.to_string()).collect()).unwrap()
    }

    #[test]
    fn overlapping_values_leave_nothing_and_short_ones_spare_longer_words() {
        let redactor = redactor(&["north-gate-7-red", "7-red-lantern-x", "tulip7"]);
        assert_eq!(redactor.text("a xnorth-gate-7-red-lantern-x b"), "a x[redacted] b");
        assert_eq!(
            redactor.text("tulip7, tulip77, 鍵はtulip7です"),
            "[redacted], tulip77, 鍵は[redacted]です"
        );
    }

    #[test]
    fn a_value_that_was_cut_short_is_redacted_and_a_tickets_id_is_not() {
        let redactor = redactor(&["north-gate-7-red", "garden"]);
        assert_eq!(redactor.text("used north-gate-… or no…"), "used [redacted]… or no…");
        assert_eq!(redactor.text("Ticket: garden-7"), "Ticket: garden-7");
    }

    #[test]
    fn lines_that_were_there_before_are_kept() {
        let redacted = redactor(&["tulip7"]).new_lines("mine tulip7", "mine tulip7\ntheirs tulip7\n");
        assert_eq!(redacted, "mine tulip7\ntheirs [redacted]\n");
    }

    #[test]
    fn json_is_redacted_whatever_it_escapes_and_keeps_its_ids() {
        let mut record =
            json!({"id": "tulip7-1", "notes": [{"text": "say \"a\\b\" to tulip7"}], "priority": 2});
        assert_eq!(redactor(&["\"a\\b\"", "tulip7"]).json(&mut record), 1);
        assert_eq!(
            record,
            json!({"id": "tulip7-1", "notes": [{"text": "say [redacted] to [redacted]"}], "priority": 2})
        );
    }
}
