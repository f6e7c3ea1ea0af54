//! One thread's search of texts.

use std::ops::Range;

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::engine::Engine;
use super::escapes::Notation;
use super::hit::Hit;
use super::judge::{Judge, Layout, Match};
use super::keywords::{AHEAD, Candidate};
use super::probe::ProbeState;
use super::{escapes, overlaps, wide};
use crate::publish::rules::{Matcher, NamedValue, Pattern};

/// How far a candidate's probe is followed before the whole expression is left to decide.
const FURTHEST_PROBE: usize = 4096;
/// No provider's token is shorter.
const SHORTEST_TOKEN: usize = 16;
/// A notebook whose code has a string of JSON has three levels of escapes.
const MOST_ESCAPE_LEVELS: usize = 3;
const MOST_BYTES_OF_CLEAN_LINES: usize = 8 << 20;

/// One thread's working memory.
pub struct Searcher<'a> {
    engine: &'a Engine,
    probe_states: Vec<Option<Box<ProbeState<'a>>>>,
    judge: Judge<'a>,
    bytes_searched: usize,
    /// Lines with escapes that hold no secret. One line recurs in many versions of a file.
    clean_lines: HashSet<Vec<u8>>,
    bytes_of_clean_lines: usize,
}

impl Engine {
    pub fn searcher(&self) -> Searcher<'_> {
        Searcher {
            engine: self,
            probe_states: self.rules.all.iter().map(|_| None).collect(),
            judge: Judge::new(&self.rules),
            bytes_searched: 0,
            clean_lines: HashSet::default(),
            bytes_of_clean_lines: 0,
        }
    }
}

impl Searcher<'_> {
    pub fn search(&mut self, text: &[u8]) -> Result<Vec<Hit>> {
        let candidates = self.candidates(text)?;
        self.hits(text, &candidates)
    }

    /// Appends, in order, the candidates that start within `range`.
    pub fn add_candidates(
        &mut self,
        text: &[u8],
        range: Range<usize>,
        found: &mut Vec<Candidate>,
    ) -> Result<()> {
        let engine = self.engine;
        let known = found.len();
        self.bytes_searched += range.len();
        engine.keywords.each(text, range, self.bytes_searched, |candidate| {
            if self.is_candidate(text, candidate) {
                found.push(candidate);
            }
        })?;
        found[known..].sort_unstable();
        Ok(())
    }

    /// The hits at all of a text's `candidates`, those behind escapes, and those in any UTF-16 that it holds.
    pub fn hits(&mut self, text: &[u8], candidates: &[Candidate]) -> Result<Vec<Hit>> {
        let mut hits = self.numbered_hits(text, candidates)?;
        if let Some(narrowed) = wide::narrowed(text) {
            let candidates = self.candidates(&narrowed)?;
            for hit in self.numbered_hits(&narrowed, &candidates)? {
                hits.push(Hit { is_wide: true, ..hit });
            }
        }
        Ok(hits)
    }

    fn candidates(&mut self, text: &[u8]) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        self.add_candidates(text, 0..text.len(), &mut candidates)?;
        Ok(candidates)
    }

    /// The quick test of a keyword. It reads only from `BEHIND` to `AHEAD`.
    fn is_candidate(&mut self, text: &[u8], candidate: Candidate) -> bool {
        let rule = &self.engine.rules.all[candidate.rule];
        match rule.pattern {
            Some(Matcher::NamedValue(kind)) => {
                kind.may_start(&text[candidate.at..text.len().min(candidate.at + AHEAD)])
            }
            _ if rule.is_prefixed_token && !starts_long_word(text, candidate.at) => false,
            _ => self.passes_probe(text, candidate, AHEAD),
        }
    }

    fn passes_probe(&mut self, text: &[u8], Candidate { at, rule }: Candidate, reach: usize) -> bool {
        let Some(probe) = self.engine.probe(rule) else { return true };
        self.probe_states[rule].get_or_insert_with(|| Box::new(probe.start())).may_match(text, at, reach)
    }

    /// Each secret once, in order, with its line.
    fn numbered_hits(&mut self, text: &[u8], candidates: &[Candidate]) -> Result<Vec<Hit>> {
        let mut hits = self.confirm(text, candidates, Layout::Lines)?;
        for line in escapes::lines_with_escapes(text) {
            for hit in self.hits_in_escaped_line(&text[line.clone()])? {
                hits.push(Hit { span: line.start + hit.span.start..line.start + hit.span.end, ..hit });
            }
        }
        overlaps::drop_repeats(&self.engine.rules, &mut hits);
        let mut counted = 0;
        let mut line = 1;
        for hit in &mut hits {
            line += memchr::memchr_iter(b'\n', &text[counted..hit.span.start]).count();
            counted = hit.span.start;
            hit.line = line;
        }
        Ok(hits)
    }

    fn hits_in_escaped_line(&mut self, line: &[u8]) -> Result<Vec<Hit>> {
        if self.clean_lines.contains(line) {
            return Ok(Vec::new());
        }
        let hits = self.hits_when_unescaped(line, MOST_ESCAPE_LEVELS)?;
        if hits.is_empty() {
            self.bytes_of_clean_lines += line.len() + size_of::<Vec<u8>>();
            if self.bytes_of_clean_lines > MOST_BYTES_OF_CLEAN_LINES {
                self.clean_lines.clear();
                self.bytes_of_clean_lines = 0;
            } else {
                self.clean_lines.insert(line.to_vec());
            }
        }
        Ok(hits)
    }

    /// Undoes up to `levels` of escapes, and searches after each. The spans are within `line`.
    fn hits_when_unescaped(&mut self, line: &[u8], levels: usize) -> Result<Vec<Hit>> {
        let Some(notation) = Notation::outermost(line) else { return Ok(Vec::new()) };
        let plain = notation.unescaped(line);
        let candidates = self.candidates(&plain)?;
        let mut hits = self.confirm(&plain, &candidates, Layout::OneLine)?;
        if levels > 1 {
            hits.extend(self.hits_when_unescaped(&plain, levels - 1)?);
        }
        let original =
            notation.original_offsets(line, hits.iter().flat_map(|hit| [hit.span.start, hit.span.end]));
        for hit in &mut hits {
            hit.span = original[&hit.span.start]..original[&hit.span.end];
        }
        Ok(hits)
    }

    /// Tries each rule in full at its candidates.
    fn confirm(&mut self, text: &[u8], candidates: &[Candidate], layout: Layout) -> Result<Vec<Hit>> {
        let engine = self.engine;
        let mut candidates = candidates.to_vec();
        candidates.extend(engine.without_keywords.iter().map(|&rule| Candidate { at: 0, rule }));
        candidates.sort_by_key(|candidate| candidate.rule);
        let mut hits = Vec::new();
        for of_rule in candidates.chunk_by(|a, b| a.rule == b.rule) {
            let rule = &engine.rules.all[of_rule[0].rule];
            let which_rule = || format!("the rule '{}'", rule.id);
            let matches = match &rule.pattern {
                Some(Matcher::Regex(pattern)) => {
                    self.regex_matches(pattern, text, of_rule).with_context(which_rule)?
                }
                Some(Matcher::NamedValue(kind)) => named_matches(*kind, text, of_rule),
                None => Vec::new(),
            };
            for found in matches {
                hits.extend(self.judge.hit(found, text, layout).with_context(which_rule)?);
            }
        }
        Ok(hits)
    }

    /// Gives what a search of the whole text would, skipping the stretches where no match can start.
    fn regex_matches(
        &mut self,
        pattern: &Pattern,
        text: &[u8],
        candidates: &[Candidate],
    ) -> Result<Vec<Match>> {
        let rule = candidates[0].rule;
        let probe = self.engine.probe(rule);
        let mut remaining = candidates;
        let mut matches = Vec::new();
        let mut done = 0;
        while done < text.len() {
            let mut from = done;
            if let Some(probe) = probe {
                let is_open =
                    |&next: &Candidate| next.at >= done && self.passes_probe(text, next, FURTHEST_PROBE);
                let Some(position) = remaining.iter().position(is_open) else { break };
                remaining = &remaining[position..];
                if let Some(before) = probe.before {
                    from = from.max(remaining[0].at.saturating_sub(before));
                }
            }
            let Some(whole) = pattern.find(text, from)? else { break };
            done = whole.end.max(whole.start + 1);
            matches.push(Match { rule, whole, secret: None });
        }
        Ok(matches)
    }
}

fn named_matches(kind: NamedValue, text: &[u8], candidates: &[Candidate]) -> Vec<Match> {
    let mut matches = Vec::new();
    for &Candidate { at, rule } in candidates {
        if let Some(pair) = kind.read(text, at) {
            matches.push(Match { rule, whole: pair.whole, secret: Some(pair.value) });
        }
    }
    matches
}

/// Whether something that could be a token starts at `at`. Ordinary words fail this, so a small push compiles the
/// pattern of hardly any provider.
fn starts_long_word(text: &[u8], at: usize) -> bool {
    let is_inside_word = at > 0 && (text[at - 1].is_ascii_alphanumeric() || text[at - 1] == b'_');
    let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.:+/=!$%|~".contains(byte);
    !is_inside_word && text.get(at..at + SHORTEST_TOKEN).is_some_and(|start| start.iter().all(is_token_byte))
}
