//! A cheap first test of a keyword: can the rest of the rule match from here?

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::{Hir, HirKind, Repetition};

use crate::publish::rules::Rule;
use crate::publish::rules::anchor::Anchor;

const LARGEST_BYTES: usize = 10 << 20;
/// Each counted repeat is a copy in the automaton, and building those was much of a small push's time.
const MOST_COUNTED: u32 = 24;

pub struct Probe {
    /// The most bytes that a match has before its keyword, if there is a most.
    pub before: Option<usize>,
    tail: DFA,
}

pub struct ProbeState<'a> {
    tail: &'a DFA,
    cache: Cache,
}

impl Probe {
    /// A rule without one is searched for in the whole of each text that has its keyword.
    pub fn of(rule: &Rule) -> Option<Self> {
        if rule.keywords.is_empty() {
            return None;
        }
        let anchor = Anchor::at(&rule.regex()?.parse().ok()?, &rule.keywords)?;
        let config = thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
        let config = config.nfa_size_limit(Some(LARGEST_BYTES));
        let states =
            thompson::Compiler::new().configure(config).build_from_hir(&loosened(&anchor.tail)).ok()?;
        let tail = DFA::builder().configure(DFA::config().unicode_word_boundary(true)).build_from_nfa(states);
        Some(Self { before: anchor.before, tail: tail.ok()? })
    }

    pub fn start(&self) -> ProbeState<'_> {
        ProbeState { tail: &self.tail, cache: self.tail.create_cache() }
    }
}

impl ProbeState<'_> {
    /// False only where the `reach` bytes from `at`, and the one before, rule a match out.
    pub fn may_match(&mut self, text: &[u8], at: usize, reach: usize) -> bool {
        let input = Input::new(text).range(at..).anchored(Anchored::Yes);
        let Ok(mut state) = self.tail.start_state_forward(&mut self.cache, &input) else { return true };
        for &byte in text[at..].iter().take(reach) {
            let Ok(next) = self.tail.next_state(&mut self.cache, state, byte) else { return true };
            if next.is_dead() || next.is_match() || next.is_quit() {
                return !next.is_dead();
            }
            state = next;
        }
        at + reach <= text.len()
            || self.tail.next_eoi_state(&mut self.cache, state).map_or(true, |end| end.is_match())
    }
}

/// Matches all that `tail` does, and more.
fn loosened(tail: &Hir) -> Hir {
    match tail.kind() {
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(loosened).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(loosened).collect()),
        HirKind::Repetition(repeated) => Hir::repetition(Repetition {
            min: repeated.min.min(MOST_COUNTED),
            max: repeated.max.filter(|max| *max <= MOST_COUNTED),
            greedy: repeated.greedy,
            sub: Box::new(loosened(&repeated.sub)),
        }),
        _ => tail.clone(),
    }
}
