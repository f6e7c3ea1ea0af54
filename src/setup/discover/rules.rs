//! What the project's documents forbid, in their own words.

use std::collections::HashSet;

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::Files;

const DOCUMENTS: [&str; 5] = ["CLAUDE.md", "AGENTS.md", "CONTRIBUTING.md", "README.md", "README"];

pub fn prohibitions(files: &Files) -> Result<Vec<String>> {
    // An order, and not a description such as "it never pushes".
    let forbids = Regex::new(
        r"(?i)(^|[:;,—–] *|\b(please|and|but|so) )(do not|don['’]t|never|avoid)\b|\bmust (not|never)\b",
    )?;
    let contrasts = Regex::new(r"(?i), never (the|an?) ")?;
    let sentence = Regex::new(r".+?([.!]\s|$)")?;
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    for name in DOCUMENTS {
        // bd's rules are not the project's, and `bd-detox` is there to undo them.
        let own = crate::setup::detox::without_bds(files.text(name).as_bytes())?;
        for line in passages(&crate::text::from_file(&own)) {
            for rule in sentence.find_iter(&line).map(|sentence| sentence.as_str().trim()) {
                if forbids.is_match(&contrasts.replace_all(rule, " "))
                    && !rule.contains("MEMORY.md")
                    && seen.insert(rule.to_lowercase())
                {
                    found.push(format!("{rule} ({name})"));
                }
            }
        }
    }
    Ok(found)
}

/// Each paragraph and list item as one line, leaving out headings and code blocks.
fn passages(markdown: &str) -> Vec<String> {
    let (mut passages, mut current) = (Vec::new(), String::new());
    for event in Parser::new(markdown) {
        match event {
            Event::Text(text) => current += &text,
            Event::Code(code) => current += &format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak => current.push(' '),
            Event::End(TagEnd::CodeBlock | TagEnd::Heading(_)) => current.clear(),
            Event::Start(Tag::List(_) | Tag::CodeBlock(_)) | Event::End(TagEnd::Paragraph | TagEnd::Item) => {
                passages.push(std::mem::take(&mut current))
            }
            _ => {}
        }
    }
    passages
}
