//! Where in a regular expression a fixed word must stand, so that a search can start from that word.

use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition,
};

/// Shorter words are everywhere, and longer ones no rarer.
const KEYWORD_LENGTHS: std::ops::RangeInclusive<usize> = 3..=12;

/// A pattern, split where each of its matches has a keyword.
pub struct Anchor {
    /// The most bytes that a match has before the keyword, if there is a most.
    pub before: Option<usize>,
    /// The pattern from the keyword on.
    pub tail: Hir,
    /// In lower case; each match of `tail` starts with one.
    starts: Vec<Vec<u8>>,
}

impl Anchor {
    /// None where a match need not contain any of `keywords`, or that cannot be shown.
    pub fn at(pattern: &Hir, keywords: &[Vec<u8>]) -> Option<Self> {
        splits(pattern).find(|anchor| {
            anchor.starts.iter().all(|start| keywords.iter().any(|keyword| start.starts_with(keyword)))
        })
    }
}

/// Words of which each match contains one, for a rule that names none. Empty if there are no such words.
pub fn keywords(pattern: &Hir) -> Vec<Vec<u8>> {
    let shortest =
        |anchor: &Anchor| anchor.starts.iter().map(Vec::len).min().unwrap_or(0).min(*KEYWORD_LENGTHS.end());
    let best = splits(pattern).filter(|anchor| KEYWORD_LENGTHS.contains(&shortest(anchor)));
    let Some(anchor) = best.min_by_key(|anchor| std::cmp::Reverse(shortest(anchor))) else {
        return Vec::new();
    };
    let length = shortest(&anchor);
    let mut words: Vec<_> = anchor.starts.iter().map(|start| start[..length].to_vec()).collect();
    words.sort();
    words.dedup();
    words
}

fn splits(pattern: &Hir) -> impl Iterator<Item = Anchor> {
    let parts = match rewritten(pattern, &Hir::clone).into_kind() {
        HirKind::Concat(parts) => parts,
        _ => vec![rewritten(pattern, &Hir::clone)],
    };
    (0..parts.len()).filter_map(move |split| {
        let tail = Hir::concat(parts[split..].to_vec());
        let starts = Extractor::new().limit_class(4).extract(&rewritten(&tail, &in_lower_case));
        let starts = starts.literals()?.iter().map(|start| start.as_bytes().to_vec()).collect();
        let before = parts[..split].iter().map(|part| part.properties().maximum_len()).sum();
        Some(Anchor { before, tail, starts })
    })
}

/// Without its groups, and with `leaf` applied to each literal, class and assertion.
pub(super) fn rewritten(hir: &Hir, leaf: &dyn Fn(&Hir) -> Hir) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(|part| rewritten(part, leaf)).collect();
    match hir.kind() {
        HirKind::Capture(group) => rewritten(&group.sub, leaf),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        HirKind::Repetition(repeated) => {
            Hir::repetition(Repetition { sub: Box::new(rewritten(&repeated.sub, leaf)), ..*repeated })
        }
        _ => leaf(hir),
    }
}

/// What matches a text once its ASCII letters are in lower case.
fn in_lower_case(leaf: &Hir) -> Hir {
    match leaf.kind() {
        HirKind::Literal(literal) => Hir::literal(literal.0.to_ascii_lowercase()),
        HirKind::Class(Class::Bytes(class)) => {
            let mut class = class.clone();
            class.case_fold_simple();
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'A', b'Z')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Class(Class::Unicode(class)) => {
            let upper = ClassUnicode::new([ClassUnicodeRange::new('A', 'Z')]);
            let (mut class, mut letters) = (class.clone(), class.clone());
            letters.intersect(&upper);
            let lower = |range: &ClassUnicodeRange| {
                ClassUnicodeRange::new(range.start().to_ascii_lowercase(), range.end().to_ascii_lowercase())
            };
            class.difference(&upper);
            class.union(&ClassUnicode::new(letters.iter().map(lower)));
            Hir::class(Class::Unicode(class))
        }
        _ => leaf.clone(),
    }
}
