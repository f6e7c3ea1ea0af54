//! The rules, ready to search with.

use std::sync::OnceLock;

use super::keywords::Keywords;
use super::probe::Probe;
use crate::publish::rules::Rules;

/// Threads share one. It compiles nothing for a rule until a text has that rule's keyword.
pub struct Engine {
    pub rules: Rules,
    pub(super) keywords: Keywords,
    /// The rules that have a pattern and no keyword, and so are tried on every text.
    pub(super) without_keywords: Vec<usize>,
    probes: Vec<OnceLock<Option<Box<Probe>>>>,
}

impl Engine {
    pub fn new(rules: Rules) -> Self {
        let mut keywords = Vec::new();
        let mut without_keywords = Vec::new();
        for (index, rule) in rules.all.iter().enumerate().filter(|(_, rule)| rule.pattern.is_some()) {
            if rule.keywords.is_empty() {
                without_keywords.push(index);
            }
            keywords.extend(rule.keywords.iter().map(|word| (word.as_slice(), index)));
        }
        Self {
            keywords: Keywords::new(keywords),
            without_keywords,
            probes: rules.all.iter().map(|_| OnceLock::new()).collect(),
            rules,
        }
    }

    pub(super) fn probe(&self, rule: usize) -> Option<&Probe> {
        self.probes[rule].get_or_init(|| Probe::of(&self.rules.all[rule]).map(Box::new)).as_deref()
    }
}
