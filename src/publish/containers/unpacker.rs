//! The search of one file, through all its layers.

use std::collections::HashSet;
use std::io::Read;
use std::ops::Range;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};
use gix::bstr::ByteSlice;

use super::archive;
use super::base64::{self, Run};
use super::format::{Format, HEAD_BYTES};
use super::limits::{Budget, MOST_LAYERS, MOST_UNPACKED_BYTES, Unread};
use crate::publish::finding::FindingId;
use crate::publish::rules::Origin;
use crate::publish::search::{Engine, Hit, Searcher};

/// A stream is searched in pieces of this size.
const PIECE: usize = 4 << 20;
/// What each piece shares with the next: more than any secret is long.
const OVERLAP: usize = 128 << 10;
/// How much of the line on each side of base64 can name or excuse it.
const CONTEXT: usize = 120;
/// A longer decoded text is a file, and not the value of a setting.
const LONGEST_VALUE: usize = 512;
/// A shorter archive in base64 that breaks off is an abridged example, and all there is of it was read.
const LONGEST_EXAMPLE: usize = 1 << 10;

/// A hit, and where in its file it is.
#[derive(Clone)]
pub struct Occurrence {
    /// Within base64, its span and line are those of the base64. Within an archive, they are in the member.
    pub hit: Hit,
    /// The member of an archive. A `!` joins the names in nested archives.
    pub member: Option<String>,
    pub is_base64: bool,
}

impl From<Hit> for Occurrence {
    fn from(hit: Hit) -> Self {
        Self { hit, member: None, is_base64: false }
    }
}

/// What a file was found to hold.
#[derive(Default)]
pub struct Contents {
    pub occurrences: Vec<Occurrence>,
    pub unread: Option<Unread>,
}

/// Of each secret in each member, the first occurrence for each way of being excused.
#[derive(Default)]
struct Distinct {
    seen: HashSet<(FindingId, usize, Vec<usize>, Option<String>)>,
    occurrences: Vec<Occurrence>,
}

impl Distinct {
    fn add(&mut self, occurrence: Occurrence) {
        let secret = &occurrence.hit.secret;
        if self.seen.insert((
            secret.id.clone(),
            secret.rule,
            secret.excused_by.clone(),
            occurrence.member.clone(),
        )) {
            self.occurrences.push(occurrence);
        }
    }
}

/// Where the search is within a file.
#[derive(Clone, Copy)]
struct Layer<'a> {
    budget: &'a Budget,
    /// How many layers are around it.
    depth: usize,
}

impl Layer<'_> {
    /// The next layer inward. None past the limit.
    fn inner(self) -> Option<Self> {
        if self.depth == MOST_LAYERS {
            self.budget.skip(Unread::TooDeep);
            return None;
        }
        Some(Self { depth: self.depth + 1, ..self })
    }
}

/// A searcher that also looks inside containers. Each thread has its own.
pub struct Unpacker<'a> {
    engine: &'a Engine,
    pub searcher: Searcher<'a>,
    pub(super) most_bytes: u64,
}

impl<'a> Unpacker<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine, searcher: engine.searcher(), most_bytes: MOST_UNPACKED_BYTES }
    }

    /// Every hit in a message or other short text, as it stands and in its base64, in the order of the text.
    pub fn search_text(&mut self, text: &[u8]) -> Result<Vec<Occurrence>> {
        let budget = Budget::of(self.most_bytes);
        let hits = self.searcher.search(text)?;
        let mut occurrences =
            self.with_base64(text, hits, 0..text.len(), Layer { budget: &budget, depth: 0 })?;
        occurrences.sort_by_key(|occurrence| occurrence.hit.span.start);
        Ok(occurrences)
    }

    /// A file whose bytes as they stand have been searched already, and gave `hits`.
    pub fn search_file(&mut self, bytes: &[u8], hits: Vec<Hit>, may_hold_base64: bool) -> Result<Contents> {
        let budget = Budget::of(self.most_bytes);
        let layer = Layer { budget: &budget, depth: 0 };
        let occurrences = if Format::of(bytes).is_some() {
            let mut inside = self.search_layer(&mut &*bytes, layer)?;
            // An uncompressed member is seen both ways, and its name is the better place.
            let known: HashSet<_> =
                inside.iter().map(|occurrence| occurrence.hit.secret.id.clone()).collect();
            inside
                .extend(hits.into_iter().filter(|hit| !known.contains(&hit.secret.id)).map(Occurrence::from));
            inside
        } else if may_hold_base64 || is_utf_16(bytes) {
            self.with_base64(bytes, hits, 0..bytes.len(), layer)?
        } else {
            hits.into_iter().map(Occurrence::from).collect()
        };
        let mut distinct = Distinct::default();
        for occurrence in occurrences {
            distinct.add(occurrence);
        }
        Ok(Contents { occurrences: distinct.occurrences, unread: budget.unread.get() })
    }

    /// A file of any size. An archive may not be read to its end.
    pub fn search_stream(&mut self, source: &mut dyn Read) -> Result<Contents> {
        let budget = Budget::of(self.most_bytes);
        let occurrences = self.search_layer(source, Layer { budget: &budget, depth: 0 })?;
        Ok(Contents { occurrences, unread: budget.unread.get() })
    }

    fn search_layer(&mut self, source: &mut dyn Read, layer: Layer) -> Result<Vec<Occurrence>> {
        let mut head = Vec::new();
        source.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let source = &mut head.as_slice().chain(source);
        let read_members = match Format::of(&head) {
            Some(Format::Gzip) => archive::read_gzip,
            Some(Format::Tar) => archive::read_tar,
            Some(Format::Zip) => archive::read_zip,
            Some(Format::Unsupported(format)) => {
                layer.budget.skip(Unread::Unsupported(format));
                return Ok(Vec::new());
            }
            None => return self.search_pieces(source, layer),
        };
        let Some(inner) = layer.inner() else { return Ok(Vec::new()) };
        let mut found = Distinct::default();
        read_members(source, layer.budget, &mut |name, member| {
            let in_name = self.searcher.search(name)?.into_iter().map(Occurrence::from);
            for occurrence in in_name.chain(self.search_layer(member, inner)?) {
                found.add(Occurrence { member: member_path(name, occurrence.member), ..occurrence });
            }
            Ok(())
        })?;
        Ok(found.occurrences)
    }

    fn search_pieces(&mut self, source: &mut dyn Read, layer: Layer) -> Result<Vec<Occurrence>> {
        let mut found = Distinct::default();
        let mut piece = Vec::new();
        let mut lines_before = 0;
        loop {
            let is_first = piece.is_empty();
            let is_last = source.take(PIECE as u64).read_to_end(&mut piece)? < PIECE;
            // A match at the edge may be cut short; the neighbouring piece has it whole.
            let from = if is_first { 0 } else { OVERLAP / 2 };
            let to = if is_last { piece.len() } else { piece.len() - OVERLAP / 2 };
            let mut hits = self.searcher.search(&piece)?;
            hits.retain(|hit| hit.is_wide || (from..to).contains(&hit.span.start));
            for mut occurrence in self.with_base64(&piece, hits, from..to, layer)? {
                occurrence.hit.line += lines_before;
                found.add(occurrence);
            }
            if is_last {
                return Ok(found.occurrences);
            }
            let passed = piece.len() - OVERLAP;
            lines_before += count_lines(&piece[..passed]);
            piece.drain(..passed);
        }
    }

    /// `hits`, and what the base64 holds that reaches into the range `part` of `text`.
    fn with_base64(
        &mut self,
        text: &[u8],
        hits: Vec<Hit>,
        part: Range<usize>,
        layer: Layer,
    ) -> Result<Vec<Occurrence>> {
        let is_wide = is_utf_16(text);
        let narrowed = is_wide.then(|| crate::text::from_file(text));
        let text = narrowed.as_ref().map_or(text, |narrowed| narrowed.as_bytes());
        let mut occurrences = Vec::new();
        let mut line = 1;
        let mut counted = 0;
        for run in base64::runs(text) {
            if run.span.end <= part.start || run.span.start >= part.end {
                continue;
            }
            line += count_lines(&text[counted..run.span.start]);
            counted = run.span.start;
            for hit in self.search_run(text, &run, layer)? {
                let hit = Hit { span: run.span.clone(), line, is_wide, ..hit };
                occurrences.push(Occurrence { hit, member: None, is_base64: true });
            }
        }
        // A rule for any random value matches the base64 too. That is one secret, listed as it stands.
        let as_it_stands: HashSet<_> = hits.iter().map(|hit| (hit.secret.rule, hit.span.start)).collect();
        occurrences
            .retain(|Occurrence { hit, .. }| !as_it_stands.contains(&(hit.secret.rule, hit.span.start)));
        Ok(hits.into_iter().map(Occurrence::from).chain(occurrences).collect())
    }

    fn search_run(&mut self, text: &[u8], run: &Run, layer: Layer) -> Result<Vec<Hit>> {
        let Some(inner) = layer.inner() else { return Ok(Vec::new()) };
        let (before, after) = context(text, &run.span);
        let unread_before = layer.budget.unread.get();
        let mut hits = Vec::new();
        for decoded in run.decodings(text) {
            if !layer.budget.spend(decoded.len()) {
                break;
            }
            let inside = self.search_layer(&mut decoded.as_slice(), inner)?;
            if inside.is_empty() {
                hits.extend(self.search_as_value(before, decoded.trim_ascii_end(), after)?);
            }
            hits.extend(inside.into_iter().map(|occurrence| occurrence.hit));
        }
        if run.span.len() <= LONGEST_EXAMPLE && layer.budget.unread.get() == Some(Unread::Damaged) {
            layer.budget.unread.set(unread_before);
        }
        let rules = &self.engine.rules;
        if rules.honours_comments && after.contains_str("gitleaks:allow") {
            hits.retain(|hit| rules.all[hit.secret.rule].origin == Origin::Private);
        }
        Ok(hits)
    }

    /// Searches a line with its base64 decoded in place, since a password is known only by the name before it.
    fn search_as_value(&mut self, before: &[u8], value: &[u8], after: &[u8]) -> Result<Vec<Hit>> {
        if value.len() > LONGEST_VALUE || !value.iter().all(u8::is_ascii_graphic) {
            return Ok(Vec::new());
        }
        let name = before.to_ascii_lowercase();
        let is_login = name.contains_str("auth") || name.contains_str("basic");
        // Docker's and npm's `auth`, and HTTP's `Basic`, are `USER:PASSWORD`.
        let (before, value, after) = match value.split_once_str(":") {
            Some((_, password)) if is_login => (&b"password = \""[..], password, &b"\""[..]),
            _ => (before, value, after),
        };
        let mut hits = self.searcher.search(&[before, value, after].concat())?;
        hits.retain(|hit| hit.span.start < before.len() + value.len() && hit.span.end > before.len());
        Ok(hits)
    }
}

/// The rest of the line before `span`, and after it.
fn context<'t>(text: &'t [u8], span: &Range<usize>) -> (&'t [u8], &'t [u8]) {
    let before = &text[span.start.saturating_sub(CONTEXT)..span.start];
    let after = &text[span.end..text.len().min(span.end + CONTEXT)];
    (before.rsplit_str("\n").next().unwrap_or_default(), after.split_str("\n").next().unwrap_or_default())
}

fn member_path(name: &[u8], nested: Option<String>) -> Option<String> {
    if name.is_empty() {
        return nested;
    }
    let name = name.to_str_lossy();
    Some(match nested {
        Some(nested) => format!("{name}!{nested}"),
        None => name.into_owned(),
    })
}

fn is_utf_16(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8)
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
