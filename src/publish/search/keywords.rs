//! Every rule's keywords, found in one pass.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::automaton::OverlappingState;
use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError, Input};
use anyhow::Result;

use super::{AHEAD, Candidate};

/// The fast automaton takes as long to build as the slow one takes to search this much.
const WORTH_A_TABLE: usize = 256 << 10;

pub struct Keywords {
    words: Vec<Vec<u8>>,
    /// For each word, the rules that have it.
    rules: Vec<Vec<usize>>,
    longest: usize,
    quick_to_build: OnceLock<Result<AhoCorasick, BuildError>>,
    quick_to_run: OnceLock<Result<AhoCorasick, BuildError>>,
}

impl Keywords {
    pub fn of<'a>(rules: impl Iterator<Item = (usize, &'a [Vec<u8>])>) -> Self {
        let mut by_word = BTreeMap::<_, Vec<_>>::new();
        for (rule, words) in rules {
            for word in words {
                by_word.entry(word[..word.len().min(AHEAD)].to_vec()).or_default().push(rule);
            }
        }
        let longest = by_word.keys().map(Vec::len).max().unwrap_or(0);
        let (words, rules) = by_word.into_iter().unzip();
        Self { words, rules, longest, quick_to_build: OnceLock::new(), quick_to_run: OnceLock::new() }
    }

    /// Visits those that start within `range`. `workload` is how many bytes the caller has had searched.
    pub fn each(
        &self,
        text: &[u8],
        range: Range<usize>,
        workload: usize,
        mut visit: impl FnMut(Candidate),
    ) -> Result<()> {
        let (cell, kind) = if workload < WORTH_A_TABLE {
            (&self.quick_to_build, AhoCorasickKind::ContiguousNFA)
        } else {
            (&self.quick_to_run, AhoCorasickKind::DFA)
        };
        let build = || {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .prefilter(false)
                .kind(Some(kind))
                .build(&self.words)
        };
        let automaton = cell.get_or_init(build).as_ref().map_err(BuildError::clone)?;
        let input = Input::new(text).range(range.start..text.len().min(range.end + self.longest));
        let mut state = OverlappingState::start();
        loop {
            automaton.try_find_overlapping(input.clone(), &mut state)?;
            let Some(found) = state.get_match() else { return Ok(()) };
            if found.start() < range.end {
                self.rules[found.pattern()]
                    .iter()
                    .for_each(|&rule| visit(Candidate { at: found.start(), rule }));
            }
        }
    }
}
