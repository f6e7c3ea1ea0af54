//! Every rule's keywords, found in one pass.

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::automaton::OverlappingState;
use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError, Input};
use anyhow::Result;

/// Whether a place is a candidate depends on no byte further ahead than this.
pub const AHEAD: usize = 48;
/// Whether a place is a candidate depends on no byte further back than this.
pub const BEHIND: usize = 1;
/// Building an automaton of all keywords takes about as long as a plain search of this many bytes. Most pushes have
/// far fewer.
const WORTH_AN_AUTOMATON: usize = 128 << 10;

/// A place where a rule may match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub at: usize,
    pub rule: usize,
}

pub struct Keywords {
    /// Each keyword in lower case, with the rule that has it. Sorted.
    entries: Vec<(Vec<u8>, usize)>,
    /// For each byte, the entries that start with it.
    by_first_byte: Vec<Range<usize>>,
    automaton: OnceLock<Result<AhoCorasick, BuildError>>,
}

impl Keywords {
    /// Takes each keyword with the rule that has it.
    pub fn new(keywords: Vec<(&[u8], usize)>) -> Self {
        let mut entries: Vec<_> =
            keywords.into_iter().map(|(word, rule)| (word[..word.len().min(AHEAD)].to_vec(), rule)).collect();
        entries.sort_unstable();
        let mut by_first_byte = vec![0..0; 256];
        let mut start = 0;
        for group in entries.chunk_by(|(a, _), (b, _)| a[0] == b[0]) {
            by_first_byte[usize::from(group[0].0[0])] = start..start + group.len();
            start += group.len();
        }
        Self { entries, by_first_byte, automaton: OnceLock::new() }
    }

    /// Visits the keywords that start within `range`. `bytes_searched` is the caller's total so far.
    pub fn each(
        &self,
        text: &[u8],
        range: Range<usize>,
        bytes_searched: usize,
        visit: impl FnMut(Candidate),
    ) -> Result<()> {
        if bytes_searched < WORTH_AN_AUTOMATON {
            self.each_by_comparing(text, range, visit);
            Ok(())
        } else {
            self.each_by_automaton(text, range, visit)
        }
    }

    fn each_by_comparing(&self, text: &[u8], range: Range<usize>, mut visit: impl FnMut(Candidate)) {
        let lower = text[range.start..text.len().min(range.end + AHEAD)].to_ascii_lowercase();
        for offset in 0..range.len() {
            let rest = &lower[offset..];
            let second = rest.get(1);
            for (word, rule) in &self.entries[self.by_first_byte[usize::from(rest[0])].clone()] {
                // The second byte rules out nearly all, and is much cheaper to compare.
                if (word.len() == 1 || word.get(1) == second) && rest.starts_with(word) {
                    visit(Candidate { at: range.start + offset, rule: *rule });
                }
            }
        }
    }

    fn each_by_automaton(
        &self,
        text: &[u8],
        range: Range<usize>,
        mut visit: impl FnMut(Candidate),
    ) -> Result<()> {
        let build = || {
            let mut builder = AhoCorasick::builder();
            builder.ascii_case_insensitive(true).prefilter(false).kind(Some(AhoCorasickKind::DFA));
            builder.build(self.entries.iter().map(|(word, _)| word))
        };
        let automaton = self.automaton.get_or_init(build).as_ref().map_err(BuildError::clone)?;
        let input =
            Input::new(text).range(range.start..text.len().min(range.end + automaton.max_pattern_len()));
        let mut state = OverlappingState::start();
        loop {
            automaton.try_find_overlapping(input.clone(), &mut state)?;
            let Some(found) = state.get_match() else { return Ok(()) };
            if found.start() < range.end {
                visit(Candidate { at: found.start(), rule: self.entries[found.pattern().as_usize()].1 });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_search_and_a_large_one_find_the_same() {
        let keywords = Keywords::new(vec![(b"a", 0), (b"ab", 1), (b"ab", 2), (b"bab-", 3), (b"-", 4)]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let text: Vec<_> = (0..40).map(|_| *random.choice(b"aAbB-").unwrap()).collect();
            let range = random.usize(..10)..random.usize(30..=40);
            let [small, large] = [0, WORTH_AN_AUTOMATON].map(|bytes_searched| {
                let mut found = Vec::new();
                keywords
                    .each(&text, range.clone(), bytes_searched, |candidate| found.push(candidate))
                    .unwrap();
                found.sort();
                found.dedup();
                found
            });
            assert!(!small.is_empty());
            assert_eq!(small, large);
        }
    }
}
