//! Reporting one secret once, when several matches cover it.

use std::cmp::Reverse;

use super::hit::Hit;
use crate::publish::rules::{Origin, Rule, Rules};

/// Leaves the hits in the order of the text.
pub fn drop_repeats(rules: &Rules, hits: &mut Vec<Hit>) {
    if hits.len() < 2 {
        return;
    }
    // One rule can reach a secret from two keywords, or with and without escapes. The longest match stays.
    hits.sort_by_key(|hit| (hit.secret.rule, hit.span.start, Reverse(hit.span.end)));
    hits.dedup_by(|later, kept| later.secret.rule == kept.secret.rule && later.span.end <= kept.span.end);
    hits.sort_by_key(|hit| (hit.span.start, Reverse(hit.span.end)));
    drop_generic_beside_specific(rules, hits);
    drop_parts(rules, hits);
}

/// A rule for any secret gives way to one that names the kind, as in gitleaks.
fn drop_generic_beside_specific(rules: &Rules, hits: &mut Vec<Hit>) {
    // For each specific hit: its start, and the furthest end of it and all before it.
    let mut specific = Vec::new();
    let mut furthest = 0;
    for hit in hits.iter().filter(|hit| is_specific(&rules.all[hit.secret.rule])) {
        furthest = furthest.max(hit.span.end);
        specific.push((hit.span.start, furthest));
    }
    hits.retain(|hit| {
        let earlier = &specific[..specific.partition_point(|(start, _)| *start < hit.span.end)];
        let overlaps = earlier.last().is_some_and(|(_, end)| *end > hit.span.start);
        !overlaps || !rules.all[hit.secret.rule].is_generic()
    });
}

/// A rule that holds only in some paths may turn out not to apply, and a private pattern finds no secret.
fn is_specific(rule: &Rule) -> bool {
    !rule.is_generic() && rule.path.is_none() && rule.origin != Origin::Private && !rule.is_personal
}

/// Two built-in rules can disagree on where a secret starts or ends, and the wider match stays. Hits with the same
/// span both stay: they become one finding, and either may be excused by its place.
fn drop_parts(rules: &Rules, hits: &mut Vec<Hit>) {
    let mut widest = 0..0;
    hits.retain(|hit| {
        let rule = &rules.all[hit.secret.rule];
        if rule.origin != Origin::BuiltIn || rule.path.is_some() || rule.is_personal {
            return true;
        }
        if hit.span.end > widest.end {
            widest = hit.span.clone();
        }
        hit.span == widest
    });
}
