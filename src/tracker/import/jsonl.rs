//! beads' JSONL, and the same records as a JSON array or spread over several lines.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use serde_json::{Deserializer, Value};

use super::{Location, Parsed};
use crate::ticket::Knowledge;
use crate::tracker::record::{Fields, Record};

const CONFLICT_MARKS: [&str; 3] = ["<<<<<<<", "=======", ">>>>>>>"];

pub fn is_json(content: &str) -> bool {
    content.lines().any(|line| line.trim_start().trim_start_matches('[').starts_with('{'))
}

/// Why `error` came about, without the position that serde counts from the start of the value.
fn invalid(error: &serde_json::Error) -> anyhow::Error {
    let why = error.to_string();
    anyhow!("it is not valid JSON ({})", why.rsplit_once(" at line ").map_or(why.as_str(), |(why, _)| why))
}

impl Parsed {
    pub(super) fn jsonl(&mut self, file: &Path, content: &str) -> Result<()> {
        let place = Location::of(file);
        if !is_json(content) && !matches!(content.trim(), "" | "[]") {
            bail!("{}: it is neither beads JSONL nor a board with columns", place.at(1));
        }
        let (mut rest, mut line, mut has_begun) = (content, 1, false);
        loop {
            let start = rest.trim_start_matches(|c: char| c.is_whitespace() || ",\u{feff}".contains(c));
            line += rest[..rest.len() - start.len()].matches('\n').count();
            let Some(first_line) = start.lines().next() else { return Ok(()) };
            let place = place.at(line);
            let is_bracket = start.starts_with(['[', ']'])
                && start[1..].trim_start().chars().next().is_none_or(|next| "{]".contains(next));
            let length = if is_bracket {
                1
            } else if start.starts_with('{') {
                has_begun = true;
                let mut values = Deserializer::from_str(start).into_iter();
                let value = values.next().unwrap_or(Ok(Value::Null)).map_err(|error| invalid(&error));
                value.and_then(|value| self.json_value(value, &place)).map_err(|why| place.broken(why))?;
                values.byte_offset()
            } else if CONFLICT_MARKS.iter().any(|mark| start.starts_with(mark))
                && (has_begun || start.starts_with('<'))
            {
                bail!("{place}: git left a merge conflict here");
            } else if ["#", "//", "```"].iter().any(|mark| start.starts_with(mark))
                || !has_begun && !first_line.contains("\":")
            {
                self.remarks.add("skipped as a title or a comment", format!("line {line}"));
                first_line.len()
            } else {
                bail!("{place}: it is no JSON object");
            };
            line += start[..length].matches('\n').count();
            rest = &start[length..];
        }
    }

    fn json_value(&mut self, value: Value, place: &Location) -> Result<()> {
        let mut fields = Fields::of(value)?;
        match fields.word("_type")?.as_str() {
            "" | "issue" => {
                super::ticker::translate(&mut fields)?;
                self.records.push((place.clone(), Record::read(fields)?));
            }
            "memory" => {
                let (key, value) = (fields.text("key")?, fields.text("value")?);
                anyhow::ensure!(!key.is_empty() && !value.is_empty(), "a memory needs a 'key' and a 'value'");
                self.knowledge.push(Knowledge::parse(key, &value));
            }
            other => {
                self.remarks.add(format!("skipped, as a record of the type '{other}' is no ticket"), place)
            }
        }
        Ok(())
    }

    /// Every ticket in a file that holds one, or a list of them.
    pub(super) fn json_file(&mut self, file: &Path) -> Result<()> {
        let content = super::read_text(file)?;
        if content.trim().is_empty() {
            bail!("{}: the file is empty", Location::of(file).at(1));
        }
        // A task that is spread over many lines is broken at one of them, not at its first.
        if content.trim_start().starts_with('{')
            && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&content)
        {
            bail!(Location::of(file).at(error.line()).broken(invalid(&error)));
        }
        self.jsonl(file, &content)
    }
}
