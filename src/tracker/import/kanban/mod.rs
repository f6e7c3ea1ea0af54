//! A hand-kept `KANBAN.md`: a heading for each column, and under it a table or a list.

mod card;
mod lines;
mod reader;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub(super) use card::{Bullet, id_from};
pub(super) use lines::{Line, lines};

use super::{Location, Parsed, read_text};
use crate::text;
use crate::ticket::State;

pub const FILE: &str = "KANBAN.md";

/// What a heading calls each column.
const COLUMN_NAMES: [(State, &[&str]); 6] = [
    (State::Inbox, &["inbox"]),
    (State::Backlog, &["backlog", "to-do", "todo"]),
    (State::InProgress, &["in-progress", "inprogress", "doing"]),
    (State::Testing, &["testing"]),
    (State::Done, &["done", "completed", "complete"]),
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

/// The state that a column or a status of this name stands for.
pub(super) fn state_named(name: &str) -> Option<State> {
    column_named(name).filter(|column| column.is_exact).map(|column| column.state)
}

pub fn has_columns(content: &str) -> bool {
    lines(content).any(|(_, line)| matches!(line, Line::Heading(_, text) if column_named(text).is_some()))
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
        reader::read(self, file, content, is_done_file.then_some(State::Done))?;
        if let Some(done) = done_file(file) {
            reader::read(self, &done, &read_text(&done)?, Some(State::Done))?;
        }
        self.rank_in_order();
        Ok(())
    }
}
