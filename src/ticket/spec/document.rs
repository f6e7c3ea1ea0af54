//! A spec's Markdown, cut into front matter and sections.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};

use super::Flaw;
use crate::ticket::acceptance;

/// One block at the top level.
pub struct Block {
    pub kind: Kind,
    pub range: Range<usize>,
}

#[derive(PartialEq)]
pub enum Kind {
    Heading(HeadingLevel),
    List,
    Paragraph,
    Table,
    Other,
}

pub struct Document<'a> {
    pub text: &'a str,
    front_matter: Range<usize>,
    blocks: Vec<Block>,
}

/// A heading and all below it, up to the next that is as high.
pub struct Section<'d> {
    pub heading: &'d Block,
    pub body: &'d [Block],
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Flaw> {
        let front_matter = front_matter(text)?;
        let start = front_matter.end;
        let (mut blocks, mut depth) = (Vec::new(), 0);
        for (event, range) in Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter() {
            let range = start + range.start..start + range.end;
            if let (Event::Start(tag), 0) = (&event, depth) {
                let kind = match tag {
                    Tag::Heading { level, .. } => Kind::Heading(*level),
                    Tag::List(_) => Kind::List,
                    Tag::Paragraph => Kind::Paragraph,
                    Tag::Table(_) => Kind::Table,
                    Tag::CodeBlock(CodeBlockKind::Fenced(_)) if hides_headings(&text[range.clone()]) => {
                        return Err(Flaw::at(text, range.start, "this code fence is never closed"));
                    }
                    _ => Kind::Other,
                };
                blocks.push(Block { kind, range });
            }
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        }
        Ok(Self { text, front_matter, blocks })
    }

    /// The value of a key in the front matter, unless it is the template's own text.
    pub fn field(&self, wanted: &str) -> Option<String> {
        let mut lines = self.text[self.front_matter.clone()].lines();
        let is_wanted = |key: &str| key.trim().replace('_', "-").eq_ignore_ascii_case(wanted);
        let (_, first) =
            lines.by_ref().filter_map(|line| line.split_once(':')).find(|(key, _)| is_wanted(key))?;
        let listed = lines.map_while(|line| line.trim_start().strip_prefix("- "));
        let parts = [first].into_iter().chain(listed).filter_map(|part| part.split(" #").next());
        let value = parts.map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
        let value = value.trim_matches(['"', '\'']);
        let is_unfilled = value.contains(" | ") || value.starts_with('<');
        let is_none = ["", "-", "none", "[]"].contains(&value.to_lowercase().as_str());
        (!is_unfilled && !is_none).then(|| value.to_owned())
    }

    /// The sections with a wanted name, but none that lies inside another.
    pub fn sections(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Section<'_>> {
        let mut found: Vec<Section> = Vec::new();
        for section in Section::all(&self.blocks).filter(|section| is_wanted(&self.name(section))) {
            if found.last().is_none_or(|last| section.heading.range.start >= last.end()) {
                found.push(section);
            }
        }
        found
    }

    /// The one section with one of these names.
    pub fn section(&self, names: &[&str]) -> Result<Option<Section<'_>>, Flaw> {
        let mut found = self.sections(|name| names.contains(&name));
        if let [first, second, ..] = &found[..] {
            let first = Flaw::line_of(self.text, first.heading.range.start);
            return Err(self
                .flaw(second.heading, format!("this heading is also on line {first}; keep one of the two")));
        }
        Ok(found.pop())
    }

    /// A heading's words in lower case, without numbering, emoji or a suffix such as `(draft)`.
    pub fn name(&self, section: &Section) -> String {
        let title = self.title(section).to_lowercase();
        let title = title.split(['(', '—', '–', ':']).next().unwrap_or_default();
        title
            .split(|c: char| !c.is_alphabetic())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn title(&self, section: &Section) -> &'a str {
        self.source(section.heading).lines().next().unwrap_or_default().trim_matches(['#', '*', ' ', '\t'])
    }

    pub fn source(&self, block: &Block) -> &'a str {
        &self.text[block.range.clone()]
    }

    /// Its source, with the indentation of its first line.
    pub fn lines_of(&self, block: &Block) -> &'a str {
        let start = self.text[..block.range.start].rfind('\n').map_or(0, |newline| newline + 1);
        &self.text[start..block.range.end]
    }

    /// The items of the blocks of that kind, each as one line.
    pub fn items<'b>(&self, blocks: &'b [Block], kind: &Kind) -> Vec<(&'b Block, String)> {
        let items = |block: &'b Block| {
            acceptance::items(self.source(block)).into_iter().map(move |item| (block, item))
        };
        blocks.iter().filter(|block| block.kind == *kind).flat_map(items).collect()
    }

    pub fn flaw(&self, block: &Block, why: impl Into<String>) -> Flaw {
        Flaw::at(self.text, block.range.start, why)
    }
}

impl<'d> Section<'d> {
    pub fn all(blocks: &'d [Block]) -> impl Iterator<Item = Self> {
        blocks.iter().enumerate().filter_map(|(index, heading)| {
            let Kind::Heading(level) = heading.kind else { return None };
            let rest = &blocks[index + 1..];
            let end =
                rest.iter().position(|block| matches!(block.kind, Kind::Heading(next) if next <= level));
            Some(Self { heading, body: &rest[..end.unwrap_or(rest.len())] })
        })
    }

    pub fn end(&self) -> usize {
        self.body.last().unwrap_or(self.heading).range.end
    }
}

/// It only looks like YAML: titles are unquoted and may hold `: `. A title or blank lines may come first.
fn front_matter(text: &str) -> Result<Range<usize>, Flaw> {
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut lines = starts.zip(text.lines().map(str::trim_end)).filter(|(_, line)| !line.is_empty());
    let Some((start, "---")) = lines.find(|(_, line)| !line.starts_with("# ")) else { return Ok(0..0) };
    let is_field = |line: &str| line.split_once(':').is_some_and(|(key, _)| !key.contains(' '));
    if !lines.clone().find(|(_, line)| !line.starts_with("# ")).is_some_and(|(_, line)| is_field(line)) {
        return Ok(0..0);
    }
    match lines.find(|(_, line)| *line == "---" || line.starts_with("## ")) {
        Some((end, "---")) => Ok(start..end + "---".len()),
        _ => Err(Flaw::at(text, start, "the front matter that starts here has no closing ---")),
    }
}

fn hides_headings(fenced: &str) -> bool {
    let mut lines = fenced.trim_end().lines().skip(1).map(str::trim);
    let is_closed =
        lines.clone().last().is_some_and(|last| last.starts_with("```") || last.starts_with("~~~"));
    !is_closed && lines.any(|line| line.starts_with("## "))
}
