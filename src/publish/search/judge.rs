//! Whether a match is a secret or a placeholder. One line recurs in many versions of a file, so answers are cached.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use gix::bstr::ByteSlice;
use regex_automata::{Anchored, Input, PatternID};

use super::hit::{Hit, Secret};
use crate::publish::finding::{self, FindingId};
use crate::publish::rules::{Excuse, Matched, Origin, Rule, Rules, random};

/// How far from a match its line is read. A minified file is one line.
const LINE_REACH: usize = 1024;
const MOST_BYTES_CACHED: usize = 8 << 20;

/// What a rule matched, not yet judged.
#[derive(PartialEq, Eq, Hash)]
pub struct Match {
    pub rule: usize,
    pub whole: Range<usize>,
    /// None if the rule's regular expression has yet to tell.
    pub secret: Option<Range<usize>>,
}

/// What the line breaks in a text are.
#[derive(Clone, Copy)]
pub enum Layout {
    Lines,
    /// They were escapes, all in one line of the file.
    OneLine,
}

pub struct Judge<'a> {
    rules: &'a Rules,
    /// By a match and its line. All spans are within that line.
    answers: HashMap<(Match, Vec<u8>), Option<Hit>>,
    bytes_cached: usize,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, answers: HashMap::default(), bytes_cached: 0 }
    }

    /// None if the match is no secret. The hit's line is left for the caller to count.
    pub fn hit(&mut self, found: Match, text: &[u8], layout: Layout) -> Result<Option<Hit>> {
        let line = line_around(text, &found.whole, layout);
        let in_line = |span: Range<usize>| span.start - line.start..span.end - line.start;
        let found =
            Match { rule: found.rule, whole: in_line(found.whole), secret: found.secret.map(in_line) };
        let key = (found, text[line.clone()].to_vec());
        let answer = match self.answers.get(&key) {
            Some(answer) => answer.clone(),
            None => {
                let answer = self.decide(&key.0, &key.1)?;
                self.bytes_cached += line.len() + size_of::<(Match, Vec<u8>, Hit)>();
                if self.bytes_cached > MOST_BYTES_CACHED {
                    *self = Self::new(self.rules);
                }
                self.answers.insert(key, answer.clone());
                answer
            }
        };
        Ok(answer.map(|hit| Hit { span: hit.span.start + line.start..hit.span.end + line.start, ..hit }))
    }

    fn decide(&self, found: &Match, line: &[u8]) -> Result<Option<Hit>> {
        let rule = &self.rules.all[found.rule];
        let span = match &found.secret {
            Some(span) => span.clone(),
            None => secret_group(rule, line, &found.whole)?,
        };
        let secret = line[span.clone()].trim_ascii();
        let is_private = rule.origin == Origin::Private;
        let is_waived = self.rules.honours_comments && !is_private && line.contains_str("gitleaks:allow");
        let is_too_regular = rule.entropy > 0.0 && entropy(secret) <= rule.entropy;
        if span.is_empty() || is_waived || is_too_regular || (rule.must_be_random && random::is_words(secret))
        {
            return Ok(None);
        }
        let matched = Matched { secret, whole: &line[found.whole.clone()], line };
        let mut excused_by = Vec::new();
        for &list in &rule.allowlists {
            match self.rules.allowlists[list].excuses(&matched)? {
                Excuse::Everywhere => return Ok(None),
                Excuse::InPlaces => excused_by.push(list),
                Excuse::Nowhere => {}
            }
        }
        // Line endings and indentation do not make a key another one, nor does case a name.
        let mut identity: Vec<_> =
            secret.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        if is_private {
            identity = identity.to_lowercase();
        }
        let id = FindingId::of("secret", &identity);
        let redacted = finding::redacted(secret, rule.is_personal);
        let secret = Arc::new(Secret { rule: found.rule, id, redacted, excused_by });
        Ok(Some(Hit { secret, span, line: 0, is_wide: false }))
    }
}

/// The part of a match that is the secret: the rule's `secretGroup`, else the first group that matched, else all.
fn secret_group(rule: &Rule, line: &[u8], whole: &Range<usize>) -> Result<Range<usize>> {
    let Some(pattern) = rule.regex() else { return Ok(whole.clone()) };
    let regex = pattern.regex()?;
    let mut groups = regex.create_captures();
    if groups.group_info().group_len(PatternID::ZERO) > 1 {
        regex.search_captures(&Input::new(line).range(whole.clone()).anchored(Anchored::Yes), &mut groups);
    }
    let group = match rule.secret_group {
        Some(group) => groups.get_group(group),
        None => groups.iter().skip(1).flatten().find(|group| !group.is_empty()),
    };
    Ok(group.map_or(whole.clone(), |group| group.range()))
}

/// The lines that hold `matched`. A match may take in the line break before or after it.
fn line_around(text: &[u8], matched: &Range<usize>, layout: Layout) -> Range<usize> {
    let first = matched.start.saturating_sub(LINE_REACH);
    let last = text.len().min(matched.end + LINE_REACH);
    if let Layout::OneLine = layout {
        return first..last;
    }
    let inside = &text[matched.clone()];
    let start = if inside.starts_with(b"\n") {
        matched.start
    } else {
        text[first..matched.start].rfind_byte(b'\n').map_or(first, |at| first + at + 1)
    };
    let end = if inside.ends_with(b"\n") {
        matched.end
    } else {
        text[matched.end..last].find_byte(b'\n').map_or(last, |at| matched.end + at)
    };
    start..end
}

/// Shannon's entropy, in bits a byte.
fn entropy(text: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    for &byte in text {
        counts[usize::from(byte)] += 1;
    }
    let shares = counts.iter().filter(|count| **count > 0).map(|&count| f64::from(count) / text.len() as f64);
    -shares.map(|share| share * share.log2()).sum::<f64>()
}
