//! Finding the rules' matches in a text.
//!
//! Keywords give the places to look at, a probe drops nearly all of them within a few bytes, and only
//! what is left meets a whole regular expression.

mod judge;
mod keywords;
mod probe;
mod wide;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

pub use judge::Secret;

use super::rules::Rules;
use judge::Judge;
use keywords::Keywords;
use probe::{Probe, ProbeState};

/// Whether a place is a candidate depends on no byte further ahead than this,
pub const AHEAD: usize = 48;
/// and on none further back than this.
pub const BEHIND: usize = 1;
/// How far a candidate's probe is followed before the whole expression is left to decide.
const FURTHEST: usize = 4096;

/// The rules, ready to search with. Threads share one.
pub struct Engine {
    pub rules: Rules,
    keywords: Keywords,
    /// The rules that have a pattern and no keyword.
    unconditional: Vec<usize>,
    probes: Vec<OnceLock<Option<Probe>>>,
}

/// A place where a rule may match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub at: usize,
    pub rule: usize,
}

#[derive(Clone)]
pub struct Hit {
    pub secret: Arc<Secret>,
    pub span: Range<usize>,
    pub line: usize,
    /// It is in UTF-16, and its span is within a narrowed copy of the text.
    pub is_wide: bool,
}

/// One thread's working memory.
pub struct Searcher<'a> {
    engine: &'a Engine,
    states: Vec<Option<ProbeState<'a>>>,
    judge: Judge<'a>,
    bytes_searched: usize,
}

impl Engine {
    pub fn new(rules: Rules) -> Self {
        let searching = || rules.all.iter().enumerate().filter(|(_, rule)| rule.pattern.is_some());
        Self {
            keywords: Keywords::of(searching().map(|(index, rule)| (index, rule.keywords.as_slice()))),
            unconditional: searching()
                .filter(|(_, rule)| rule.keywords.is_empty())
                .map(|(index, _)| index)
                .collect(),
            probes: rules.all.iter().map(|_| OnceLock::new()).collect(),
            rules,
        }
    }

    pub fn searcher(&self) -> Searcher<'_> {
        let states = self.probes.iter().map(|_| None).collect();
        Searcher { engine: self, states, judge: Judge::new(&self.rules), bytes_searched: 0 }
    }

    fn probe(&self, rule: usize) -> Option<&Probe> {
        self.probes[rule].get_or_init(|| Probe::of(&self.rules.all[rule])).as_ref()
    }
}

impl Searcher<'_> {
    pub fn search(&mut self, text: &[u8]) -> Result<Vec<Hit>> {
        let mut candidates = Vec::new();
        self.add_candidates(text, 0..text.len(), &mut candidates)?;
        self.hits(text, &candidates)
    }

    /// Appends, in order, the candidates that start within `range`.
    pub fn add_candidates(
        &mut self,
        text: &[u8],
        range: Range<usize>,
        found: &mut Vec<Candidate>,
    ) -> Result<()> {
        let (engine, known) = (self.engine, found.len());
        self.bytes_searched += range.len();
        engine.keywords.each(text, range, self.bytes_searched, |candidate| {
            if self.may_match(text, candidate, AHEAD) {
                found.push(candidate);
            }
        })?;
        found[known..].sort_unstable();
        Ok(())
    }

    /// The matches at all of a text's `candidates`, and those in any UTF-16 that it holds.
    pub fn hits(&mut self, text: &[u8], candidates: &[Candidate]) -> Result<Vec<Hit>> {
        let mut hits = self.confirm(text, candidates)?;
        if let Some(narrowed) = wide::narrowed(text) {
            let mut candidates = Vec::new();
            self.add_candidates(&narrowed, 0..narrowed.len(), &mut candidates)?;
            hits.extend(
                self.confirm(&narrowed, &candidates)?.into_iter().map(|hit| Hit { is_wide: true, ..hit }),
            );
        }
        Ok(hits)
    }

    fn may_match(&mut self, text: &[u8], Candidate { at, rule }: Candidate, reach: usize) -> bool {
        let Some(probe) = self.engine.probe(rule) else { return true };
        self.states[rule].get_or_insert_with(|| probe.start()).may_match(text, at, reach)
    }

    fn confirm(&mut self, text: &[u8], candidates: &[Candidate]) -> Result<Vec<Hit>> {
        let unconditional = self.engine.unconditional.iter().map(|&rule| Candidate { at: 0, rule });
        let mut candidates: Vec<_> = candidates.iter().copied().chain(unconditional).collect();
        candidates.sort_by_key(|candidate| candidate.rule);
        let mut hits = Vec::new();
        for of_rule in candidates.chunk_by(|a, b| a.rule == b.rule) {
            let rule = &self.engine.rules.all[of_rule[0].rule];
            self.confirm_rule(text, of_rule, &mut hits).with_context(|| format!("the rule '{}'", rule.id))?;
        }
        self.drop_vague(&mut hits);
        hits.sort_by_key(|hit| hit.span.start);
        let (mut counted, mut line) = (0, 1);
        for hit in &mut hits {
            line += memchr::memchr_iter(b'\n', &text[counted..hit.span.start]).count();
            (hit.line, counted) = (line, hit.span.start);
        }
        Ok(hits)
    }

    /// Gives what a search of the whole text would, skipping the stretches where no match can start.
    fn confirm_rule(&mut self, text: &[u8], candidates: &[Candidate], hits: &mut Vec<Hit>) -> Result<()> {
        let (engine, rule) = (self.engine, candidates[0].rule);
        let Some(pattern) = &engine.rules.all[rule].pattern else { return Ok(()) };
        let probe = engine.probe(rule);
        let mut candidates = candidates.iter().copied().peekable();
        let mut done = 0;
        while done < text.len() {
            let mut from = done;
            if let Some(probe) = probe {
                while candidates
                    .next_if(|&next| next.at < done || !self.may_match(text, next, FURTHEST))
                    .is_some()
                {}
                let Some(next) = candidates.peek() else { break };
                from = from.max(probe.before.map_or(0, |before| next.at.saturating_sub(before)));
            }
            let Some(found) = pattern.find(text, from)? else { break };
            done = found.end.max(found.start + 1);
            hits.extend(self.judge.hit(rule, text, found)?);
        }
        Ok(())
    }

    /// A rule for any secret gives way to one that names the kind, as in gitleaks.
    fn drop_vague(&self, hits: &mut Vec<Hit>) {
        let is_vague = |hit: &Hit| self.engine.rules.all[hit.secret.rule].id.contains("generic");
        if !hits.iter().any(is_vague) {
            return;
        }
        let is_certain = |hit: &&Hit| {
            let rule = &self.engine.rules.all[hit.secret.rule];
            !is_vague(hit) && rule.path.is_none() && rule.origin != super::rules::Origin::Private
        };
        let precise: Vec<_> = hits.iter().filter(is_certain).map(|hit| hit.span.clone()).collect();
        let overlaps =
            |hit: &Hit| precise.iter().any(|span| span.start < hit.span.end && hit.span.start < span.end);
        hits.retain(|hit| !is_vague(hit) || !overlaps(hit));
    }
}
