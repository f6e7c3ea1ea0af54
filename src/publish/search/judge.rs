//! Whether a match is a secret, or a placeholder. One line recurs in many versions of a file, so answers are kept.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use gix::bstr::ByteSlice;
use regex_automata::{Anchored, Input};

use super::Hit;
use crate::publish::finding::{self, FindingId};
use crate::publish::rules::{Excuse, Matched, Origin, Rules};

/// How far from a match its line is read. A minified file is one line.
const LINE_REACH: usize = 1024;
const MOST_BYTES_KEPT: usize = 8 << 20;

/// All that is kept of a secret.
pub struct Secret {
    pub rule: usize,
    pub id: FindingId,
    pub redacted: String,
    /// The allowlists that excuse it in certain paths or commits.
    pub excused_by: Vec<usize>,
}

/// A rule, its match within a line, and that line.
type Case = (usize, Range<usize>, Vec<u8>);

pub struct Judge<'a> {
    rules: &'a Rules,
    /// The hits' spans are within the line.
    answers: HashMap<Case, Option<Hit>>,
    bytes_kept: usize,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, answers: HashMap::new(), bytes_kept: 0 }
    }

    pub fn hit(&mut self, rule: usize, text: &[u8], matched: Range<usize>) -> Result<Option<Hit>> {
        let line = line_around(text, &matched);
        let case = (rule, matched.start - line.start..matched.end - line.start, text[line.clone()].to_vec());
        let answer = match self.answers.get(&case) {
            Some(answer) => answer.clone(),
            None => {
                let answer = self.decide(&case)?;
                self.bytes_kept += line.len() + size_of::<(Case, Hit)>();
                if self.bytes_kept > MOST_BYTES_KEPT {
                    *self = Self::new(self.rules);
                }
                self.answers.insert(case, answer.clone());
                answer
            }
        };
        Ok(answer.map(|hit| Hit { span: hit.span.start + line.start..hit.span.end + line.start, ..hit }))
    }

    fn decide(&self, (index, matched, line): &Case) -> Result<Option<Hit>> {
        let rule = &self.rules.all[*index];
        let Some(pattern) = &rule.pattern else { return Ok(None) };
        let mut groups = pattern.regex()?.create_captures();
        if groups.group_info().group_len(regex_automata::PatternID::ZERO) > 1 {
            let input = Input::new(line).range(matched.clone()).anchored(Anchored::Yes);
            pattern.regex()?.search_captures(&input, &mut groups);
        }
        let group = match rule.secret_group {
            Some(group) => groups.get_group(group),
            None => groups.iter().skip(1).flatten().find(|group| !group.is_empty()),
        };
        let span = group.map_or(matched.clone(), |group| group.range());
        let secret = line[span.clone()].trim_ascii();
        let is_private = rule.origin == Origin::Private;
        let is_waived = self.rules.honours_comments && !is_private && line.contains_str("gitleaks:allow");
        if span.is_empty() || is_waived || (rule.entropy > 0.0 && entropy(secret) <= rule.entropy) {
            return Ok(None);
        }
        let mut excused_by = Vec::new();
        for &list in &rule.allowlists {
            match self.rules.allowlists[list].excuses(&Matched {
                secret,
                whole: &line[matched.clone()],
                line,
            })? {
                Excuse::Everywhere => return Ok(None),
                Excuse::InPlaces => excused_by.push(list),
                Excuse::Nowhere => {}
            }
        }
        // Line endings and indentation do not make a key another one, nor does case a name.
        let mut essence: Vec<_> = secret.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        if is_private {
            essence = essence.to_lowercase();
        }
        let id = FindingId::of("secret", &essence);
        let secret =
            Secret { rule: *index, id, redacted: finding::redacted(secret, rule.is_personal), excused_by };
        Ok(Some(Hit { secret: Arc::new(secret), span, line: 0, is_wide: false }))
    }
}

/// The lines that hold `matched`. A match may take in the line break before or after it.
fn line_around(text: &[u8], matched: &Range<usize>) -> Range<usize> {
    let (first, last) = (matched.start.saturating_sub(LINE_REACH), text.len().min(matched.end + LINE_REACH));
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

/// Shannon's, in bits a byte.
fn entropy(text: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares = counts.iter().filter(|count| **count > 0).map(|&count| f64::from(count) / text.len() as f64);
    -shares.map(|share| share * share.log2()).sum::<f64>()
}
