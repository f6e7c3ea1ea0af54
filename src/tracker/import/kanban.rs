//! A hand-kept `KANBAN.md`: a heading for each column, and under it a table.
//!
//! Rows are read line by line. To a Markdown parser a blank line ends the table and a cell too many
//! does not exist, and either would lose a ticket's text without a word.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde_json::json;

use super::{Location, Parsed, read_text};
use crate::repo::digest;
use crate::text;
use crate::ticket::{ALIAS_PREFIX, State, TicketId};
use crate::tracker::board::{INTAKE_END, INTAKE_START};
use crate::tracker::record::{Fields, Record, column_label};

pub const FILE: &str = "KANBAN.md";
const LONGEST_SLUG: usize = 30;

/// What a heading calls each column.
const COLUMN_NAMES: [(State, &[&str]); 6] = [
    (State::Inbox, &["inbox"]),
    (State::Backlog, &["backlog", "to-do", "todo"]),
    (State::InProgress, &["in-progress", "inprogress", "doing"]),
    (State::Testing, &["testing"]),
    (State::Done, &["done", "completed"]),
    (State::Dropped, &["dropped", "cancelled", "canceled"]),
];

/// The file beside `board` to which its finished rows were moved.
pub fn done_file(board: &Path) -> Option<PathBuf> {
    let name = board.file_name()?.to_str()?;
    let (stem, endings) = name.split_once('.')?;
    Some(board.with_file_name(format!("{stem}-done.{endings}"))).filter(|file| file.is_file())
}

/// Renames `KANBAN.md` to `KANBAN.archived.md`, or to the next name that is free, which it returns.
pub fn archive(file: &Path) -> Result<String> {
    let stem = file.file_stem().unwrap_or_default().display();
    let mut name = format!("{stem}.archived.md");
    for number in 2.. {
        if file.with_file_name(&name).symlink_metadata().is_err() {
            break;
        }
        name = format!("{stem}.archived-{number}.md");
    }
    std::fs::rename(file, file.with_file_name(&name))
        .with_context(|| format!("cannot archive {}", file.display()))?;
    Ok(name)
}

fn words(text: &str) -> String {
    // The emoji before a heading would be spelled out as words.
    text::slug(&text.replace(|c: char| !c.is_alphanumeric(), " "), 200)
}

#[derive(Clone, Copy)]
struct Column {
    state: State,
    /// As in `Done (12)`, and not as in `Done this week` or `Completed orders page`.
    is_exact: bool,
}

fn column_named(heading: &str) -> Option<Column> {
    let heading = heading.trim_start_matches(|c: char| !c.is_alphabetic());
    let mut phrases = heading.split(|c: char| !c.is_alphabetic() && !" -_".contains(c));
    let phrase = words(phrases.next()?.split(" - ").next()?);
    let start = format!("{phrase}-");
    let is_named = |names: &[&str]| names.iter().any(|name| start.starts_with(&format!("{name}-")));
    let (state, names) = COLUMN_NAMES.iter().find(|(_, names)| is_named(names))?;
    Some(Column { state: *state, is_exact: names.contains(&phrase.as_str()) })
}

pub fn has_columns(content: &str) -> bool {
    lines(content).any(|(_, line)| matches!(line, Line::Heading(_, text) if column_named(text).is_some()))
}

enum Line<'a> {
    Heading(HeadingLevel, &'a str),
    Text(&'a str),
}

/// With their numbers, leaving out blank lines, code blocks and comments.
fn lines(content: &str) -> impl Iterator<Item = (usize, Line<'_>)> {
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
        (start >= skip_to && !line.trim().is_empty()).then(|| (number, Line::Text(line.trim())))
    })
}

fn cells(row: &str) -> Vec<String> {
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
enum Heading {
    Number,
    Tag,
    Title,
    Note,
    Priority,
    Other(String),
}

impl Heading {
    fn of(cell: &str) -> Self {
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
}

const USUAL_HEADINGS: [Heading; 4] = [Heading::Number, Heading::Tag, Heading::Title, Heading::Note];

fn is_rule(line: &str) -> bool {
    line.chars().all(|c| "|-:=*_ \t".contains(c))
}

impl Parsed {
    pub(super) fn board(&mut self, file: &Path, content: &str) -> Result<()> {
        let is_done_file =
            file.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("-done."));
        if !is_done_file && !has_columns(content) {
            bail!(
                "{} has no column: no heading says Inbox, Backlog, In Progress, Testing or Done",
                file.display()
            );
        }
        self.columns(file, content, is_done_file.then_some(State::Done))?;
        if let Some(done) = done_file(file) {
            self.columns(&done, &read_text(&done)?, Some(State::Done))?;
        }
        // Rows have no dates, and tickets are listed by age.
        let (now, count) = (Timestamp::now(), self.records.len());
        for (rank, (_, record)) in (0..).zip(&mut self.records) {
            record.ours.rank = Some(rank);
            record.created_at = Some(now - SignedDuration::from_micros(count as i64 - i64::from(rank)));
        }
        Ok(())
    }

    /// `otherwise` is the state of rows under a heading that names no column.
    fn columns(&mut self, file: &Path, content: &str, otherwise: Option<State>) -> Result<()> {
        let exact_level = |(_, line)| match line {
            Line::Heading(level, text) => column_named(text)?.is_exact.then_some(level),
            Line::Text(_) => None,
        };
        // A heading that merely starts like a column is none if it stands above or below the real ones.
        let column_level = lines(content).filter_map(exact_level).min();
        // The columns that the line is in, the innermost last.
        let mut open: Vec<(HeadingLevel, State)> = Vec::new();
        let mut headings: Option<Vec<Heading>> = None;
        let (mut is_in_foreign_table, file) = (false, Location::of(file));
        let mut lines = lines(content).peekable();
        while let Some((number, line)) = lines.next() {
            let (place, state) = (file.at(number), open.last().map(|(_, state)| *state).or(otherwise));
            let line = match line {
                Line::Heading(level, text) => {
                    open.retain(|(outer, _)| *outer < level);
                    let is_column = |column: &Column| {
                        column.is_exact || column_level.map_or(open.is_empty(), |usual| usual == level)
                    };
                    if let Some(Column { state, is_exact }) = column_named(text).filter(is_column) {
                        if !is_exact {
                            self.remarks.add(format!("taken for the column {state}"), text);
                        }
                        open.push((level, state));
                    }
                    (headings, is_in_foreign_table) = (None, false);
                    continue;
                }
                Line::Text(line) if is_rule(line) || [INTAKE_START, INTAKE_END].contains(&line) => continue,
                Line::Text(line) => line,
            };
            let row = cells(line);
            let as_headings: Vec<_> = row.iter().map(|cell| Heading::of(cell)).collect();
            let is_underlined = matches!(lines.peek(), Some((_, Line::Text(next))) if is_rule(next) && next.contains('|') && next.contains('-'));
            let is_row = line.starts_with('|')
                || row.len() > 1
                    && (is_underlined || headings.as_ref().is_some_and(|all| all.len() == row.len()));
            if is_row
                && (is_underlined && headings.is_none()
                    || as_headings.starts_with(&[Heading::Number]) && as_headings.contains(&Heading::Title))
            {
                is_in_foreign_table = !as_headings.contains(&Heading::Title);
                headings = Some(as_headings).filter(|_| !is_in_foreign_table);
            } else if is_row && !is_in_foreign_table && (state.is_some() || headings.is_some()) {
                let record = record(
                    row,
                    headings.as_deref().unwrap_or(&USUAL_HEADINGS),
                    state.unwrap_or(State::Inbox),
                );
                if let Some(record) = record.map_err(|why| place.broken(why))? {
                    if state.is_none() {
                        self.remarks.add("put in the inbox, as their heading names no column", &record.id);
                    }
                    let markers = record.markers();
                    if markers.blocked_by.is_empty()
                        && record.text("notes").to_lowercase().contains("blocked by")
                    {
                        self.remarks
                            .add("their 'blocked by' names no ticket as `blocked by: #6` does", &record.id);
                    }
                    self.records.push((place, record));
                }
            } else if state.is_some() && !line.contains("-done.md") {
                self.remarks.add("not imported, as it is no row of a table of tickets", place);
            }
        }
        Ok(())
    }
}

/// The same at every import. Titles that start alike, or have no letters, get different ones.
fn id_from(title: &str) -> Result<String> {
    let slug = text::slug(title, LONGEST_SLUG);
    if slug == title.to_lowercase().replace(' ', "-") {
        return Ok(slug);
    }
    Ok(format!("{slug}-{}", &digest(title.as_bytes())?[..4]).trim_start_matches('-').into())
}

/// None for the row that stands in an empty table.
fn record(row: Vec<String>, headings: &[Heading], state: State) -> Result<Option<Record>> {
    let is_blank = |cell: &String| matches!(cell.as_str(), "" | "—" | "–" | "-");
    if row.iter().all(|cell| is_blank(cell) || cell.contains('(') && words(cell) == "empty") {
        return Ok(None);
    } else if row.iter().skip(headings.len()).any(|cell| !cell.is_empty()) {
        bail!("the row has {} cells and its table {}; write a | in a cell as \\|", row.len(), headings.len());
    }
    let (mut number, mut tag, mut title, mut priority) = <(String, String, String, String)>::default();
    let mut notes = Vec::new();
    for (heading, cell) in headings.iter().zip(row).filter(|(_, cell)| !is_blank(cell)) {
        let bare = cell.trim_matches(['`', '*', '#', ' ']).to_lowercase();
        match heading {
            Heading::Number => number = bare.trim_end_matches('.').into(),
            Heading::Tag => tag = bare,
            Heading::Priority => priority = bare,
            Heading::Title => title = cell,
            Heading::Note => notes.extend(cell.split('·').map(|marker| marker.trim().to_owned())),
            Heading::Other(name) => notes.push(format!("{name}: {cell}")),
        }
    }
    let is_priority = |note: &mut String| matches!(note.as_bytes(), [b'P' | b'p', b'0'..=b'4']);
    let marked = notes.extract_if(.., is_priority).last();
    let mut labels: Vec<_> = column_label(state).map(String::from).into_iter().collect();
    if let Some((cluster, rest)) = title.strip_prefix("`[").and_then(|rest| rest.split_once("]`")) {
        labels.push(format!("cluster-{}", words(cluster)));
        title = rest.trim().into();
    }
    if title.is_empty() {
        bail!("the row has no title");
    } else if number.is_empty() {
        number = id_from(&title)?;
    } else {
        labels.push(format!("{ALIAS_PREFIX}{}", TicketId::checked(&number)?));
    }
    Record::read(Fields::of(json!({
        "id": number,
        "title": title,
        "status": state,
        "issue_type": tag,
        "priority": Some(priority).filter(|cell| !cell.is_empty()).or(marked).unwrap_or("2".into()),
        "labels": labels,
        "notes": notes.join("\n"),
    }))?)
    .map(Some)
}
