//! Criteria as other trackers hold them: free Markdown, in a field or under a heading.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::text;

/// `## Acceptance Criteria`, `**Acceptance:**`, or `AC: the valve is silent`.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(#+ +)?[*_]*(acceptance criteria|acceptance|ac)[*_]*( \(.*\))?(:[*_]*|[ \t]*$)")
        .expect("the pattern is a constant that parses")
});

/// One criterion for each item of a list and for each line outside one. What is nested stays with its item.
pub fn items(markdown: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut depth = 0;
    for (event, range) in Parser::new_ext(markdown, Options::empty()).into_offset_iter() {
        let source = &markdown[range];
        match event {
            Event::Start(Tag::List(_)) if depth == 0 => {
                // A line that only introduces the list asks for nothing.
                items.pop_if(|last| last.ends_with(':'));
                continue;
            }
            Event::End(TagEnd::List(_)) if depth == 0 => continue,
            Event::Start(Tag::Item) if depth == 0 => items.push(text::one_line(without_bullet(source))),
            Event::Start(Tag::Paragraph) if depth == 0 => items.extend(sentences(source)),
            Event::Start(Tag::Heading { .. }) => {}
            Event::Start(_) if depth == 0 => match items.last_mut() {
                Some(last) => *last = format!("{last} {}", text::one_line(source)),
                None => items.push(text::one_line(source)),
            },
            _ => {}
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    items.retain(|item| !item.is_empty());
    items
}

fn without_bullet(item: &str) -> &str {
    let rest = item.trim_start().split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
    ["[ ]", "[x]", "[X]"].iter().find_map(|checkbox| rest.strip_prefix(checkbox)).unwrap_or(rest)
}

/// A line that starts in lower case goes on from the one before.
fn sentences(paragraph: &str) -> Vec<String> {
    let mut sentences: Vec<String> = Vec::new();
    for line in paragraph.lines().map(str::trim) {
        match sentences.last_mut() {
            Some(last) if line.starts_with(char::is_lowercase) => *last = format!("{last} {line}"),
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
    let blocks = || Parser::new(description).into_offset_iter();
    let code: Vec<_> = blocks()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect();
    let line_starts = std::iter::once(0).chain(description.match_indices('\n').map(|(at, _)| at + 1));
    let found = line_starts.filter(|at| !code.iter().any(|range| range.contains(at))).find_map(|at| {
        let label = LABEL.captures(description[at..].lines().next()?)?;
        Some((at + label.get(0)?.end(), label.get(1).is_some()))
    });
    let Some((start, is_heading)) = found else { return Vec::new() };
    let section = &description[start..];
    if let Some(inline) = section.lines().next().map(str::trim).filter(|rest| !rest.is_empty()) {
        return vec![inline.to_owned()];
    }
    // A heading reaches to the next heading; a mere label covers one block.
    let mut events = Parser::new(section).into_offset_iter();
    let end = match is_heading {
        true => events
            .find(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })))
            .map(|(_, at)| at.start),
        false => events.next().map(|(_, range)| range.end),
    };
    items(&section[..end.unwrap_or(section.len())])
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
}
