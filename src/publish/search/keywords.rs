//! Every rule's keywords, found in one pass.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::automaton::OverlappingState;
use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError, Input};
use anyhow::Result;

/// Whether a place is a candidate depends on no byte further ahead than this.
pub const AHEAD: usize = 48;
/// Whether a place is a candidate depends on no byte further back than this.
pub const BEHIND: usize = 1;
/// The DFA takes as long to build as the NFA takes to search this many bytes.
const WORTH_A_DFA: usize = 256 << 10;

/// A place where a rule may match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub at: usize,
    pub rule: usize,
}

pub struct Keywords {
    words: Vec<Vec<u8>>,
    /// For each word, the rules that have it.
    rules: Vec<Vec<usize>>,
    longest: usize,
    nfa: OnceLock<Result<AhoCorasick, BuildError>>,
    dfa: OnceLock<Result<AhoCorasick, BuildError>>,
}

impl Keywords {
    /// Takes each keyword with the rule that has it.
    pub fn new(keywords: Vec<(&[u8], usize)>) -> Self {
        let mut by_word = BTreeMap::<_, Vec<_>>::new();
        for (word, rule) in keywords {
            by_word.entry(word[..word.len().min(AHEAD)].to_vec()).or_default().push(rule);
        }
        let longest = by_word.keys().map(Vec::len).max().unwrap_or(0);
        let (words, rules) = by_word.into_iter().unzip();
        Self { words, rules, longest, nfa: OnceLock::new(), dfa: OnceLock::new() }
    }

    /// Visits the keywords that start within `range`. `bytes_searched` is the caller's total so far.
    pub fn each(
        &self,
        text: &[u8],
        range: Range<usize>,
        bytes_searched: usize,
        mut visit: impl FnMut(Candidate),
    ) -> Result<()> {
        let automaton = self.automaton(bytes_searched)?;
        let input = Input::new(text).range(range.start..text.len().min(range.end + self.longest));
        let mut state = OverlappingState::start();
        loop {
            automaton.try_find_overlapping(input.clone(), &mut state)?;
            let Some(found) = state.get_match() else { return Ok(()) };
            if found.start() < range.end {
                for &rule in &self.rules[found.pattern()] {
                    visit(Candidate { at: found.start(), rule });
                }
            }
        }
    }

    fn automaton(&self, bytes_searched: usize) -> Result<&AhoCorasick> {
        let (cell, kind) = if bytes_searched < WORTH_A_DFA {
            (&self.nfa, AhoCorasickKind::NoncontiguousNFA)
        } else {
            (&self.dfa, AhoCorasickKind::DFA)
        };
        let build = || {
            let mut builder = AhoCorasick::builder();
            builder
                .ascii_case_insensitive(true)
                .prefilter(false)
                .dense_depth(1)
                .kind(Some(kind))
                .build(&self.words)
        };
        Ok(cell.get_or_init(build).as_ref().map_err(BuildError::clone)?)
    }
}
