//! Tickets as the rows of a table.

use anyhow::{Result, bail};
use pulldown_cmark::{Event, Parser};

use super::card::Card;
use super::words;
use crate::ticket::State;

pub fn cells(row: &str) -> Vec<String> {
    let mut cells = vec![String::new()];
    for (at, c) in row.char_indices() {
        let last = cells.len() - 1;
        match c {
            '|' if row[..at].ends_with('\\') => {
                cells[last].pop();
                cells[last].push(c);
            }
            '|' if at == 0 || at + 1 == row.len() => {}
            '|' => cells.push(String::new()),
            _ => cells[last].push(c),
        }
    }
    cells.iter().map(|cell| unescaped(cell.trim())).collect()
}

/// Resolves escapes and entities, and keeps all other Markdown as it was typed.
fn unescaped(cell: &str) -> String {
    if !cell.contains(['\\', '&']) {
        return cell.into();
    }
    let (mut out, mut copied) = (String::new(), 0);
    for (event, range) in Parser::new(cell).into_offset_iter() {
        if let Event::Text(text) = event
            && range.start >= copied
        {
            // The parser leaves the backslash of an escape out of every range.
            let gap = &cell[copied..range.start];
            out.extend([gap.strip_suffix('\\').unwrap_or(gap), &text]);
            copied = range.end;
        }
    }
    (out + &cell[copied..]).replace("&#124;", "|")
}

#[derive(Clone, PartialEq)]
pub enum Heading {
    Number,
    Tag,
    Title,
    Note,
    Priority,
    Other(String),
}

impl Heading {
    pub fn of(cell: &str) -> Self {
        match words(cell).as_str() {
            "" if cell.contains('#') => Self::Number,
            "id" | "no" | "nr" | "number" => Self::Number,
            "tag" | "type" => Self::Tag,
            "title" | "titel" | "task" | "ticket" | "item" => Self::Title,
            "note" | "notes" | "notiz" => Self::Note,
            "priority" | "prio" => Self::Priority,
            _ => Self::Other(cell.into()),
        }
    }

    /// Takes a heading such as `Feature` or `Task name` for that of the titles, if no other is.
    pub fn settle_title(headings: &mut [Self]) {
        for likely in
            "title task ticket feature story card item issue bug name summary description what".split(' ')
        {
            let is_it = |heading: &Self| matches!(heading, Self::Other(cell) if words(cell).split('-').any(|word| word.trim_end_matches('s') == likely));
            if let Some(at) = headings.iter().position(is_it).filter(|_| !headings.contains(&Self::Title)) {
                headings[at] = Self::Title;
            }
        }
    }
}

pub const USUAL_HEADINGS: [Heading; 4] = [Heading::Number, Heading::Tag, Heading::Title, Heading::Note];

pub fn is_rule(line: &str) -> bool {
    line.chars().all(|c| "|-:=*_ \t".contains(c))
}

/// None for the row that stands in an empty table.
pub fn card(row: Vec<String>, headings: &[Heading], state: State) -> Result<Option<Card>> {
    let is_blank = |cell: &String| matches!(cell.as_str(), "" | "—" | "–" | "-");
    if row.iter().all(|cell| is_blank(cell) || cell.contains('(') && words(cell) == "empty") {
        return Ok(None);
    } else if row.iter().skip(headings.len()).any(|cell| !cell.is_empty()) {
        bail!("the row has {} cells and its table {}; write a | in a cell as \\|", row.len(), headings.len());
    }
    let mut card = Card::new(state);
    for (heading, cell) in headings.iter().zip(row).filter(|(_, cell)| !is_blank(cell)) {
        let bare = cell.trim_matches(['`', '*', '#', ' ']).to_lowercase();
        match heading {
            Heading::Number => card.number = bare.trim_end_matches('.').into(),
            Heading::Tag => card.tag = bare,
            // Such as `🔴 High`.
            Heading::Priority => card.priority = bare.trim_matches(|c: char| !c.is_alphanumeric()).into(),
            Heading::Title => card.title = cell,
            Heading::Note => card.notes.extend(cell.split('·').map(|marker| marker.trim().to_owned())),
            Heading::Other(name) => card.notes.push(format!("{name}: {cell}")),
        }
    }
    Ok(Some(card))
}
