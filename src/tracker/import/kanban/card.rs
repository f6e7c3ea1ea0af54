//! One ticket on a board, whether it was a row or a bullet.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use serde_json::json;

use super::words;
use crate::repo::digest;
use crate::text;
use crate::ticket::{ALIAS_PREFIX, State, TicketId};
use crate::tracker::record::{Fields, Record, column_label};

const LONGEST_SLUG: usize = 30;

static BULLET: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^\s*(?:[-*+•]|[0-9]+[.)])(?:\s*\[(?<box>[ xX/-]?)\](?:\s+|$)|\s+)(?<words>.*)")
});

/// `FEAT-22: Skip rain`.
static KEYED: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^(?<key>[A-Z]+-[0-9]+):\s+(?<title>.+)"));

pub struct Card {
    pub state: State,
    pub number: String,
    pub tag: String,
    pub title: String,
    pub priority: String,
    pub description: String,
    pub notes: Vec<String>,
}

/// A line that starts an item of a list.
pub struct Bullet<'a> {
    /// None if it has no check box.
    pub is_checked: Option<bool>,
    pub words: &'a str,
}

impl<'a> Bullet<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let parts = BULLET.captures(line)?;
        let is_checked = parts.name("box").map(|mark| mark.as_str().eq_ignore_ascii_case("x"));
        Some(Self { is_checked, words: parts.name("words")?.as_str() })
    }

    /// None for one that stands in an empty list.
    pub fn card(&self, column: State) -> Option<Card> {
        let is_done = self.is_checked == Some(true) && column != State::Dropped;
        let mut card = Card::new(if is_done { State::Done } else { column });
        card.title = self.words.replace("**", "").replace("~~", "").trim().to_owned();
        if let Some((number, rest)) = card.title.strip_prefix('#').and_then(|rest| rest.split_once(' '))
            && let Ok(number) = number.trim_end_matches([':', '.']).parse::<u32>()
        {
            (card.number, card.title) = (number.to_string(), rest.trim().into());
        } else if let Some(parts) = KEYED.captures(&card.title) {
            (card.number, card.title) = (parts["key"].to_lowercase(), parts["title"].into());
        }
        let is_filler =
            ["empty", "none", "nothing", "none-yet", "n-a"].contains(&words(&card.title).as_str());
        (card.title.contains(char::is_alphanumeric) && !is_filler).then_some(card)
    }
}

impl Card {
    pub fn new(state: State) -> Self {
        let (number, tag, title, priority, description, notes) = Default::default();
        Self { state, number, tag, title, priority, description, notes }
    }

    pub fn into_record(mut self) -> Result<Record> {
        let is_priority = |note: &mut String| matches!(note.as_bytes(), [b'P' | b'p', b'0'..=b'4']);
        let marked = self.notes.extract_if(.., is_priority).last();
        let mut labels: Vec<_> = column_label(self.state).map(String::from).into_iter().collect();
        if let Some((cluster, rest)) = self.title.strip_prefix("`[").and_then(|rest| rest.split_once("]`")) {
            labels.push(format!("cluster-{}", words(cluster)));
            self.title = rest.trim().into();
        }
        if self.title.is_empty() {
            bail!("the row has no title");
        } else if self.number.is_empty() {
            self.number = id_from(&self.title)?;
        } else {
            labels.push(format!("{ALIAS_PREFIX}{}", TicketId::checked(&self.number)?));
        }
        Record::read(Fields::of(json!({
            "id": self.number,
            "title": self.title,
            "description": textwrap::dedent(&self.description).trim(),
            "status": self.state,
            "issue_type": self.tag,
            "priority": Some(self.priority).filter(|cell| !cell.is_empty()).or(marked).unwrap_or("2".into()),
            "labels": labels,
            "notes": self.notes.join("\n"),
        }))?)
    }
}

/// The same at every import. Titles that start alike, or have no letters, get different ones.
pub fn id_from(title: &str) -> Result<String> {
    let slug = text::slug(title, LONGEST_SLUG);
    if slug == title.to_lowercase().replace(' ', "-") {
        return Ok(slug);
    }
    Ok(format!("{slug}-{}", &digest(title.as_bytes())?[..4]).trim_start_matches('-').into())
}
