//! Small tools for reading a runner's output.

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

/// A pattern that is compiled at its first use, with `^` and `$` matching at each line.
/// Compiling costs more than most checks do, so look for a literal with `contains` first, and use
/// ASCII classes only.
macro_rules! regex {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::text::pattern(concat!("(?m)", $source)));
        &*PATTERN
    }};
}
pub(super) use regex;

/// The sum of the numbers that stand before one of `labels`: 3 for `passed` in "3 passed, 1 failed".
pub fn number_before(summary: &str, labels: &[&str]) -> u32 {
    let words: Vec<_> =
        summary.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let numbers =
        words.windows(2).filter(|pair| labels.contains(&pair[1])).filter_map(|pair| pair[0].parse().ok());
    numbers.fold(0, u32::saturating_add)
}

/// The sum of the numbers that follow one of `labels`: 3 for `Passed` in "Passed: 3, Failed: 1".
pub fn number_after(summary: &str, labels: &[&str]) -> u32 {
    let words: Vec<_> =
        summary.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let numbers =
        words.windows(2).filter(|pair| labels.contains(&pair[0])).filter_map(|pair| pair[1].parse().ok());
    numbers.fold(0, u32::saturating_add)
}

/// How often `text` holds `literal`.
pub fn occurrences(text: &str, literal: &str) -> u32 {
    text.matches(literal).count() as u32
}

/// Each match of `heading`, with the text from there to the next match.
pub fn sections<'t>(text: &'t str, heading: &Regex) -> Vec<(Captures<'t>, &'t str)> {
    let mut found = Vec::new();
    let mut headings = heading.captures_iter(text).peekable();
    while let Some(current) = headings.next() {
        let end = headings.peek().map_or(text.len(), |next| next.get_match().start());
        let body = &text[current.get_match().end()..end];
        found.push((current, body));
    }
    found
}

/// `text` up to the first `end`, or all of it.
pub fn up_to<'t>(text: &'t str, end: &str) -> &'t str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

/// The JSON objects of type `T` that start a line of `output`.
pub fn json_objects<T: DeserializeOwned>(output: &str) -> Vec<T> {
    let mut found = Vec::new();
    for (start, _) in output.match_indices('{') {
        let before = &output[..start];
        // Some reporters end without a newline, so the next object follows at once.
        if before.is_empty() || before.ends_with(['\n', '}']) {
            let mut stream = serde_json::Deserializer::from_str(&output[start..]).into_iter();
            if let Some(Ok(object)) = stream.next() {
                found.push(object);
            }
        }
    }
    found
}
