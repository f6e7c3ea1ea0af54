//! A board's lines. They are read one by one: to a Markdown parser a blank line ends a table and a cell too many
//! does not exist, and either would lose a ticket's text without a word.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};

use crate::tracker::board::{INTAKE_END, INTAKE_START};

pub enum Line<'a> {
    Heading(HeadingLevel, &'a str),
    /// With its indentation.
    Text(&'a str),
}

/// With their numbers, leaving out blank lines, code blocks and comments.
pub fn lines(content: &str) -> impl Iterator<Item = (usize, Line<'_>)> {
    let line_start = |at: usize| content[..at].rfind('\n').map_or(0, |newline| newline + 1);
    // By where they start: how far a block reaches, and a heading's level.
    let mut blocks = BTreeMap::new();
    for (event, range) in Parser::new_ext(content, Options::ENABLE_TABLES).into_offset_iter() {
        let source = content[range.clone()].trim_start();
        match event {
            // A rule right under a row makes it a heading to the parser, but not to its author.
            Event::Start(Tag::Heading { level, .. }) if !source.starts_with('|') => {
                blocks.insert(line_start(range.start), (range.end, Some(level)))
            }
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => {
                blocks.insert(line_start(range.start), (range.end, None))
            }
            Event::Start(Tag::HtmlBlock)
                if source.starts_with("<!--") && ![INTAKE_START, INTAKE_END].contains(&source.trim_end()) =>
            {
                blocks.insert(line_start(range.start), (range.end, None))
            }
            _ => None,
        };
    }
    let (mut next, mut skip_to) = (0, 0);
    (1..).zip(content.split_inclusive('\n')).filter_map(move |(number, line)| {
        let start = next;
        next += line.len();
        if let Some(&(end, level)) = blocks.get(&start) {
            skip_to = end;
            return level.map(|level| (number, Line::Heading(level, line.trim())));
        }
        (start >= skip_to && !line.trim().is_empty()).then(|| (number, Line::Text(line.trim_end())))
    })
}
