//! The walk through a board's lines, which finds its cards.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use pulldown_cmark::HeadingLevel;

use super::card::{Bullet, Card};
use super::lines::{Line, lines};
use super::table::{self, Heading, USUAL_HEADINGS, cells, is_rule};
use super::{Column, Location, Parsed, column_named};
use crate::ticket::State;
use crate::tracker::board::{INTAKE_END, INTAKE_START};

const NO_TICKET: &str = "not imported, as it is neither a ticket's row nor its bullet";

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Row,
    CheckBox,
    PlainBullet,
}

struct Found {
    place: Location,
    card: Card,
    form: Form,
    is_in_column: bool,
}

enum Table {
    None,
    OfTickets(Vec<Heading>),
    Foreign,
}

struct Reader<'a> {
    parsed: &'a mut Parsed,
    /// The state of cards under a heading that names no column.
    otherwise: Option<State>,
    /// The level of the headings that are columns beyond doubt.
    column_level: Option<HeadingLevel>,
    /// The columns that the line is in, the innermost last.
    open: Vec<(HeadingLevel, State)>,
    /// The heading above the line, unless it is a column's.
    group: Option<String>,
    table: Table,
    /// The indentation of the last bullet, while the lines below it may be its own.
    bullet_indent: Option<usize>,
    is_in_intake: bool,
    found: Vec<Found>,
}

pub fn read(parsed: &mut Parsed, file: &Path, content: &str, otherwise: Option<State>) -> Result<()> {
    let exact_level = |(_, line)| match line {
        Line::Heading(level, text) => column_named(text)?.is_exact.then_some(level),
        Line::Text(_) => None,
    };
    let mut reader = Reader {
        parsed,
        otherwise,
        column_level: lines(content).filter_map(exact_level).min(),
        open: Vec::new(),
        group: None,
        table: Table::None,
        bullet_indent: None,
        is_in_intake: false,
        found: Vec::new(),
    };
    let (file, mut lines) = (Location::of(file), lines(content).peekable());
    while let Some((number, line)) = lines.next() {
        let is_underlined = matches!(lines.peek(), Some((_, Line::Text(next))) if is_rule(next) && next.contains('|') && next.contains('-'));
        match line {
            Line::Heading(level, text) => reader.heading(level, text),
            Line::Text(line) => reader.text(file.at(number), line, is_underlined)?,
        }
    }
    reader.finish()
}

impl Reader<'_> {
    fn column(&self) -> Option<State> {
        self.open.last().map(|(_, state)| *state).or(self.otherwise)
    }

    fn heading(&mut self, level: HeadingLevel, text: &str) {
        self.open.retain(|(outer, _)| *outer < level);
        // A heading that merely starts like a column is none if it stands above or below the real ones.
        let is_column = |column: &Column| {
            column.is_exact || self.column_level.map_or(self.open.is_empty(), |usual| usual == level)
        };
        self.group = Some(text.trim_matches(['#', ' ']).to_owned());
        if let Some(Column { state, is_exact }) = column_named(text).filter(is_column) {
            if !is_exact {
                self.parsed.remarks.add(format!("taken for the column {state}"), text);
            }
            self.open.push((level, state));
            self.group = None;
        }
        (self.table, self.bullet_indent) = (Table::None, None);
    }

    fn text(&mut self, place: Location, indented: &str, is_underlined: bool) -> Result<()> {
        let line = indented.trim_start();
        if [INTAKE_START, INTAKE_END].contains(&line) {
            self.is_in_intake = line == INTAKE_START;
            return Ok(());
        } else if is_rule(line) {
            return Ok(());
        }
        let indent = indented.len() - line.len();
        if let Some(last) =
            self.found.last_mut().filter(|_| self.bullet_indent.is_some_and(|own| indent > own))
        {
            last.card.description += &format!("{indented}\n");
            return Ok(());
        }
        self.bullet_indent = None;
        if let Some(bullet) = Bullet::of(line).filter(|_| !self.is_in_intake) {
            self.bullet(place, &bullet, indent);
        } else if !self.row(&place, line, is_underlined)?
            && self.column().is_some()
            && !line.contains("-done.md")
        {
            self.parsed.remarks.add(NO_TICKET, place);
        }
        Ok(())
    }

    fn bullet(&mut self, place: Location, bullet: &Bullet, indent: usize) {
        let column = self.column();
        let form = if bullet.is_checked.is_some() { Form::CheckBox } else { Form::PlainBullet };
        if let Some(mut card) = bullet.card(column.unwrap_or(State::Inbox)) {
            card.notes.extend(self.group.iter().map(|group| format!("On the board under: {group}")));
            self.found.push(Found { place, card, form, is_in_column: column.is_some() });
            self.bullet_indent = Some(indent);
        }
    }

    /// Returns whether the line belongs to a table, and has been dealt with.
    fn row(&mut self, place: &Location, line: &str, is_underlined: bool) -> Result<bool> {
        let (row, column) = (cells(line), self.column());
        let known = if let Table::OfTickets(headings) = &self.table { Some(&headings[..]) } else { None };
        let fits = is_underlined || known.is_some_and(|headings| headings.len() == row.len());
        if !(line.starts_with('|') || row.len() > 1 && fits) {
            return Ok(false);
        }
        let mut headings: Vec<_> = row.iter().map(|cell| Heading::of(cell)).collect();
        let has_usual_headings =
            headings.starts_with(&[Heading::Number]) && headings.contains(&Heading::Title);
        if is_underlined && known.is_none() || has_usual_headings {
            if column.is_some() || headings.contains(&Heading::Number) {
                Heading::settle_title(&mut headings);
            }
            self.table =
                if headings.contains(&Heading::Title) { Table::OfTickets(headings) } else { Table::Foreign };
            return Ok(true);
        }
        if matches!(self.table, Table::Foreign) || column.is_none() && known.is_none() {
            return Ok(false);
        }
        let card = table::card(row, known.unwrap_or(&USUAL_HEADINGS), column.unwrap_or(State::Inbox));
        if let Some(card) = card.map_err(|why| place.broken(why))? {
            self.found.push(Found {
                place: place.clone(),
                card,
                form: Form::Row,
                is_in_column: column.is_some(),
            });
        }
        Ok(true)
    }

    fn finish(self) -> Result<()> {
        let parsed = self.parsed;
        // Beside tables, or outside the columns, a bullet with no check box is a remark.
        let has_rows = self.found.iter().any(|found| found.form == Form::Row);
        for Found { place, card, form, is_in_column } in with_details_merged(self.found) {
            if form == Form::PlainBullet && (has_rows || !is_in_column) {
                parsed.remarks.add(NO_TICKET, place);
                continue;
            }
            let is_numbered = !card.number.is_empty();
            let mut record = card.into_record().map_err(|why| place.broken(why))?;
            // A step such as "Write tests" may stand under several headings.
            if form != Form::Row && !is_numbered {
                record.id = parsed.unused_id(record.id, &place);
            }
            if !is_in_column && record.state() == Some(State::Inbox) {
                parsed.remarks.add("put in the inbox, as their heading names no column", &record.id);
            }
            let is_blocked = record.text("notes").to_lowercase().contains("blocked by");
            if is_blocked && record.markers().blocked_by.is_empty() {
                parsed.remarks.add("their 'blocked by' names no ticket as `blocked by: #6` does", &record.id);
            }
            parsed.records.push((place, record));
        }
        Ok(())
    }
}

/// A row outside the columns that has the number of a card in one only says more about that card.
fn with_details_merged(found: Vec<Found>) -> Vec<Found> {
    let mut in_column = HashMap::new();
    for (index, one) in found.iter().enumerate() {
        if one.is_in_column && !one.card.number.is_empty() {
            in_column.insert(one.card.number.clone(), index);
        }
    }
    let mut merged: Vec<_> = found.into_iter().map(Some).collect();
    for index in 0..merged.len() {
        let is_details = |one: &mut Found| !one.is_in_column && in_column.contains_key(&one.card.number);
        if let Some(Found { card: details, .. }) = merged[index].take_if(is_details)
            && let Some(Found { card, .. }) = &mut merged[in_column[&details.number]]
        {
            card.notes.extend(Some(details.title).filter(|title| *title != card.title));
            card.notes.extend(details.notes);
            card.description += &details.description;
        }
    }
    merged.into_iter().flatten().collect()
}
