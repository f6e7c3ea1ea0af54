//! A ticket's spec: Markdown as ticket-flow writes it, and as people save it.

mod decisions;
mod document;
#[cfg(test)]
mod tests;
mod tier;
pub mod writing;

use std::sync::LazyLock;

use regex::Regex;

pub use decisions::Decision;
pub use tier::Tier;

use super::acceptance;
use crate::text::pattern;
use document::{Block, Document, Kind, Section};

pub const FOLDER: &str = "docs/specs";
pub const TEMPLATE_NAME: &str = "SPEC-TEMPLATE.md";
pub const TEMPLATE: &str = include_str!("template.md");
/// In bytes.
pub const LARGEST: usize = 256 << 10;
/// Headings that may stand under that of the criteria, and hold none.
const ASIDES: [&str; 6] = ["out of scope", "non goals", "notes", "note", "references", "context"];
const CRITERIA: &str = "Acceptance Criteria";
/// What a heading for criteria starts with.
const CRITERIA_HEADINGS: [&str; 3] = ["acceptance criteria", "acceptance scenario", "akzeptanzkriterien"];

/// The path of the template among the specs in `folder`.
pub fn template_in(folder: &str) -> String {
    format!("{folder}/{TEMPLATE_NAME}")
}

static SUB_ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*[|*-]\s*[`*]*[\w-]*\.([0-9]{1,3})[`*]*\s*[|:—–-]?\s*([^|\r\n]*)"));

/// Why a spec cannot be read in only one way.
#[derive(Debug, PartialEq)]
pub struct Flaw {
    pub line: usize,
    pub why: String,
}

impl Flaw {
    fn at(text: &str, offset: usize, why: impl Into<String>) -> Self {
        Self { line: Self::line_of(text, offset), why: why.into() }
    }

    fn line_of(text: &str, offset: usize) -> usize {
        text[..offset].matches('\n').count() + 1
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Spec {
    pub criteria: Vec<String>,
    pub decisions: Vec<Decision>,
    /// The URL of a project to start from.
    pub reference_fork: Option<String>,
    /// Files or modules that must each have a test.
    pub surfaces: Vec<String>,
    /// Each part's number and title.
    pub sub_items: Vec<(String, String)>,
    pub tier: Option<Tier>,
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self, Flaw> {
        if let Some(at) = text.find(['\u{fffd}', '\0']) {
            return Err(Flaw::at(text, at, "this is not UTF-8 text; save the file as UTF-8"));
        } else if let Some(at) = text.find("\n<<<<<<< ").filter(|_| text.contains("\n>>>>>>> ")) {
            return Err(Flaw::at(text, at + 1, "a merge conflict is unresolved"));
        }
        let document = Document::parse(text)?;
        let surfaces = document.field("testable-surface").unwrap_or_default();
        let surfaces = surfaces.split(',').map(|name| name.trim_matches([' ', '[', ']', '`', '"', '\'']));
        Ok(Self {
            criteria: criteria(&document)?,
            decisions: decisions::read(&document)?,
            reference_fork: document.field("reference-fork"),
            surfaces: surfaces.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            sub_items: sub_items(&document)?,
            tier: document.field("complexity").and_then(|word| word.parse().ok()),
        })
    }

    /// Each with its number.
    pub fn open_decisions(&self) -> Vec<(usize, &Decision)> {
        (1..).zip(&self.decisions).filter(|(_, decision)| decision.logged.is_none()).collect()
    }
}

/// The spec without the lines that are its criteria, for a reader who gets those as a list of their own.
pub fn without_criteria(text: &str) -> String {
    let Ok(criteria) = Spec::parse(text).map(|spec| spec.criteria) else { return text.into() };
    let is_criterion = |line: &str| {
        let line = line.trim_end();
        line.trim_start().starts_with(|c: char| "-*+".contains(c) || c.is_ascii_digit())
            && criteria.iter().any(|criterion| line.ends_with(criterion.as_str()))
    };
    let mut kept = String::new();
    let mut has_pointed = false;
    for line in text.split_inclusive('\n') {
        if !is_criterion(line) {
            kept += line;
        } else if !has_pointed {
            kept += "(The criteria are listed above.)\n";
            has_pointed = true;
        }
    }
    kept
}

fn is_filled_in(item: &str) -> bool {
    item.contains(char::is_alphanumeric) && !(item.starts_with('<') && item.find('>') == Some(item.len() - 1))
}

fn holds_criteria(name: &str) -> bool {
    name == "acceptance" || CRITERIA_HEADINGS.iter().any(|start| name.starts_with(start))
}

/// All that stands under each heading for criteria, as Kiro has many, and under each label, as in spec-kit.
fn criteria(document: &Document) -> Result<Vec<String>, Flaw> {
    let (mut items, mut read_to) = (Vec::new(), 0);
    for section in document.sections(holds_criteria) {
        items.extend(acceptance::in_description(&document.text[read_to..section.heading.range.start]));
        read_to = section.end();
        let asides = Section::all(section.body).filter(|part| ASIDES.contains(&document.name(part).as_str()));
        let asides: Vec<_> = asides.map(|part| part.heading.range.start..part.end()).collect();
        let counts = |block: &&Block| !asides.iter().any(|aside| aside.contains(&block.range.start));
        let mut markdown = String::new();
        for block in section.body.iter().filter(counts) {
            if block.kind == Kind::Table {
                return Err(document
                    .flaw(block, "write the criteria as a list, and put any table in another section"));
            }
            markdown += &format!("{}\n\n", document.lines_of(block));
        }
        items.extend(acceptance::items(&markdown));
    }
    items.extend(acceptance::in_description(&document.text[read_to..]));
    items = items.iter().map(|item| acceptance::without_number(item)).collect();
    items.retain(|item| is_filled_in(item));
    Ok(items)
}

fn sub_items(document: &Document) -> Result<Vec<(String, String)>, Flaw> {
    let is_on =
        document.field("subitems").is_some_and(|value| ["true", "yes"].contains(&&*value.to_lowercase()));
    let Some(section) = document.section(&["sub items", "subitems"])?.filter(|_| is_on) else {
        return Ok(Vec::new());
    };
    let listings = section.body.iter().filter(|block| matches!(block.kind, Kind::Table | Kind::List));
    let rows = listings.flat_map(|block| SUB_ITEM.captures_iter(document.source(block)));
    let mut items: Vec<_> = rows.map(|row| (row[1].to_owned(), row[2].trim().to_owned())).collect();
    if items.is_empty() {
        let plain = (1_u32..).zip(document.items(section.body, &Kind::List));
        items = plain.map(|(number, (_, title))| (number.to_string(), title)).collect();
    }
    items.retain(|(_, title)| is_filled_in(title));
    Ok(items)
}
