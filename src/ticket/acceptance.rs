//! Criteria as other trackers hold them: free Markdown, in a field or under a heading.

use std::borrow::Cow;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::text;

/// `## Acceptance Criteria`, `**Acceptance Scenarios**:`, or `AC: the valve is silent`.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^(#+ +|[-*+] +)?[*_]*(acceptance criteria|acceptance scenarios|acceptance|ac)[*_]*( \(.*\))?[*_]*(:[*_]*|[ \t]*$)",
    )
});
/// What people and word processors put for a bullet, and Markdown does not take for one.
static ODD_BULLET: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?m)^([ \t]*)(?:[-*+]?(\[[ xX]\]\s)|[-*+]\u{a0}\s*|[•·◦‣▪●☐–—][ \t\u{a0}]*)")
});
/// `AC2:`, or Backlog.md's `#2`.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)^([*_]*AC[ -]?[0-9]+[*_]*\s*[:.)—–-][*_]*\s*|#[0-9]+\s+)"));
/// A line of a scenario after its first.
static LATER_STEP: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)^[*_]*(when|then|and|but)\b"));

/// One criterion for each item of a list and for each line outside one. What is nested stays with its item.
///
/// Only comments, and what merely introduces the lines below it, are left out.
pub fn items(markdown: &str) -> Vec<String> {
    let markdown = with_plain_bullets(markdown);
    let mut items: Vec<String> = Vec::new();
    // The last heading, while nothing has come under it. One that stays so is a criterion itself.
    let mut bare_heading = None;
    let (mut depth, mut follows_prose) = (0, false);
    for (event, range) in Parser::new(&markdown).into_offset_iter() {
        let source = &markdown[range];
        match &event {
            Event::Start(Tag::HtmlBlock) if is_comment(source) => {}
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                let words = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
                let earlier = bare_heading.replace((*level, text::one_line(words)));
                items.extend(earlier.filter(|(above, _)| above >= level).map(|(_, words)| words));
                follows_prose = false;
            }
            Event::Start(tag) if depth == 0 => {
                bare_heading = None;
                match tag {
                    Tag::List(_) => {
                        items.pop_if(|last| follows_prose && only_introduces(last));
                        continue;
                    }
                    Tag::Item => items.push(text::one_line(without_bullet(source))),
                    Tag::Paragraph => items.extend(sentences(source)),
                    _ => match items.last_mut() {
                        Some(last) => *last = format!("{last} {}", text::one_line(source)),
                        None => items.push(text::one_line(source)),
                    },
                }
                follows_prose = *tag == Tag::Paragraph;
            }
            Event::End(TagEnd::List(_)) if depth == 0 => continue,
            _ => {}
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    items.extend(bare_heading.map(|(_, words)| words));
    items.retain(|item| !item.is_empty());
    items
}

fn with_plain_bullets(markdown: &str) -> Cow<'_, str> {
    ODD_BULLET.replace_all(markdown, "$1- $2")
}

fn is_comment(html: &str) -> bool {
    html.trim().starts_with("<!--") && html.trim().ends_with("-->")
}

/// Such as `All of these:`, `What is true afterwards?` or `**The valve**`, above a list.
fn only_introduces(line: &str) -> bool {
    let is_bold = line
        .strip_prefix("**")
        .and_then(|rest| rest.strip_suffix("**"))
        .is_some_and(|words| !words.contains('*'));
    is_bold || line.trim_end_matches(['*', '_']).ends_with([':', '?'])
}

/// Without the number that its author gave it, since a ticket numbers its criteria itself.
pub fn without_number(criterion: &str) -> String {
    NUMBER.replace(criterion, "").trim().to_owned()
}

fn without_bullet(item: &str) -> &str {
    let rest = item.trim_start().split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
    ["[ ]", "[x]", "[X]"].iter().find_map(|checkbox| rest.strip_prefix(checkbox)).unwrap_or(rest)
}

/// A line that starts in lower case goes on from the one before, and so do the steps after a `Given`.
fn sentences(paragraph: &str) -> Vec<String> {
    let mut sentences: Vec<String> = Vec::new();
    for line in paragraph.lines().map(str::trim) {
        let is_next_step = |last: &str| {
            last.trim_start_matches(['*', '_']).to_lowercase().starts_with("given")
                && LATER_STEP.is_match(line)
        };
        match sentences.last_mut() {
            Some(last) if line.starts_with(char::is_lowercase) || is_next_step(last) => {
                *last = format!("{last} {line}")
            }
            _ => sentences.push(line.to_owned()),
        }
    }
    sentences
}

/// The criteria that a description lists under a heading or label of their own.
pub fn in_description(description: &str) -> Vec<String> {
    if !description.lines().any(|line| LABEL.is_match(line)) {
        return Vec::new();
    }
    let description = &*with_plain_bullets(description);
    let (mut code, mut headings) = (Vec::new(), Vec::new());
    for (event, range) in Parser::new(description).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => code.push(range),
            Event::Start(Tag::Heading { level, .. }) => headings.push((level, range)),
            _ => {}
        }
    }
    let (mut criteria, mut read_to) = (Vec::new(), 0);
    for at in std::iter::once(0).chain(description.match_indices('\n').map(|(at, _)| at + 1)) {
        let line = description[at..].lines().next().unwrap_or_default();
        let is_prose = || !code.iter().any(|range| range.contains(&at));
        let Some(label) = LABEL.find(line).filter(|_| at >= read_to && is_prose()) else { continue };
        let inline = line[label.end()..].trim();
        let start = match headings.iter().find(|(_, range)| range.start == at) {
            // A heading reaches to the next that is not below it.
            Some((own, heading)) => {
                let next = headings.iter().find(|(level, range)| range.start > at && level <= own);
                read_to = next.map_or(description.len(), |(_, range)| range.start);
                heading.end
            }
            None => {
                let start = at + line.len();
                read_to = start + labelled_length(&description[start..], inline.is_empty());
                start
            }
        };
        criteria.extend((!inline.is_empty() && !inline.ends_with(':')).then(|| inline.to_owned()));
        criteria.extend(items(&description[start..read_to]));
    }
    criteria
}

/// A mere label covers the lists that follow it, and a first block of another kind if it `stands_alone`.
fn labelled_length(rest: &str, stands_alone: bool) -> usize {
    let mut length = 0;
    for (event, range) in Parser::new(rest).into_offset_iter() {
        match event {
            _ if range.start < length => {}
            Event::Start(Tag::List(_)) => length = range.end,
            Event::Start(Tag::Heading { .. }) => break,
            _ if length == 0 && stands_alone => length = range.end,
            _ => break,
        }
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_list_gives_its_items() {
        let expected = ["Rain cancels `one` watering", "The valve is silent"];
        for typed in [
            "- [ ] Rain cancels `one` watering\n- [x] The valve is silent",
            "All of these:\n\n1. Rain cancels\n   `one` watering\n\n2. The valve is silent\n",
            "Rain cancels `one`\nwatering\r\nThe valve is silent",
            "-[ ] Rain cancels `one` watering\n-\u{a0}[ ] The valve is silent",
            "- Rain cancels `one` watering\n• The valve is silent",
            "[ ] Rain cancels `one` watering\n[x] The valve is silent",
            "Rain cancels `one` watering\n\n**The valve**\n\n- The valve is silent",
            "<!-- begin -->\n- Rain cancels `one` watering\n<!-- end -->\n\nThe valve is silent",
            "### Weather\n#### Rain cancels `one` watering\n### The valve is silent",
        ] {
            assert_eq!(items(typed), expected, "{typed}");
        }
    }

    #[test]
    fn a_description_gives_only_what_is_under_the_label() {
        let fenced = "```\nAC: no\n```\n## ACCEPTANCE CRITERIA\n* a\n* b\n## Notes\n- c";
        assert_eq!(in_description(fenced), ["a", "b"]);
        assert_eq!(in_description("Why.\n\n**Acceptance:**\n- a\n\nMore prose."), ["a"]);
        assert_eq!(in_description("Why.\nAC: it is silent\nMore."), ["it is silent"]);
        assert_eq!(in_description("Acceptance is hard.\n- a"), [""; 0]);
    }

    #[test]
    fn no_criterion_under_the_label_is_left_out() {
        for description in [
            "## Acceptance criteria\n### Valve\n- a\n### Gauge\n- b\n## Notes\n- c",
            "Acceptance criteria\n-----\n- a\n\n* b\n\nNotes\n-----\n- c",
            "**Acceptance:**\n\nAll of these:\n\n- a\n- b\n\nMore prose.\n- c",
            "Acceptance: all of these:\n- a\n- b",
            "AC: a\nbranch: c\nAC: b",
        ] {
            assert_eq!(in_description(description), ["a", "b"], "{description}");
        }
    }
}
