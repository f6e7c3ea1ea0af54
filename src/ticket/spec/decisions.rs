//! The choices that a spec leaves to a person, and the log of those made.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Flaw;
use super::document::{Document, Kind, Section};
use crate::text::{one_line, pattern};

pub const LOG: &str = "Decision Log";

static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[Dd]([0-9]{1,4})\b[\s*—–:.)-]*(.*)"));
static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^[ \t*+_|#-]*D([0-9]{1,4})\b(?:[^\w\n]*option *([0-9]{1,4}))?(.*)"));
static UNDECIDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(tbd|todo|open|pending|undecided|not (yet )?decided)\b|\?\W*$|^\W*(option\W*)?$")
});
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[*_]*option\s+\w+\s*(\(recommended\))?[*_]*[\s—–:.)-]*([*_]+\s)?"));
static RECOMMENDED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\s*\(recommended\)"));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Decision {
    pub question: String,
    #[schemars(length(min = 2))]
    pub options: Vec<String>,
    /// An index into `options`.
    #[serde(default)]
    #[schemars(!default)]
    pub recommended: usize,
    /// What the log says of it.
    #[serde(skip)]
    pub logged: Option<String>,
}

impl Decision {
    pub(super) fn to_markdown(&self, number: usize) -> String {
        let option = |(index, option): (usize, &String)| {
            let mark = if index == self.recommended { " (recommended)" } else { "" };
            format!("- Option {}{mark} — {}\n", index + 1, RECOMMENDED.replace_all(&one_line(option), ""))
        };
        let options: String = self.options.iter().enumerate().map(option).collect();
        format!("### D{number} — {}\n\n{options}", one_line(&self.question))
    }
}

pub(super) fn read(document: &Document) -> Result<Vec<Decision>, Flaw> {
    let Some(section) = document.section(&["decisions", "open decisions"])? else { return Ok(Vec::new()) };
    let mut log = read_log(document)?;
    let mut decisions = Vec::new();
    let mut covered = Vec::new();
    for part in Section::all(section.body) {
        let Some(heading) = HEADING.captures(document.title(&part)) else { continue };
        let number = decisions.len() + 1;
        let flaw = |why: String| Err(document.flaw(part.heading, why));
        if heading[1].parse() != Ok(number) {
            return flaw(format!("decisions run from D1 without gaps, so this one should be D{number}"));
        }
        let mut options: Vec<_> =
            document.items(part.body, &Kind::List).into_iter().map(|(_, item)| item).collect();
        if options.iter().any(|item| LABEL.is_match(item)) {
            options.retain(|item| LABEL.is_match(item));
        }
        let recommended: Vec<_> =
            (0..options.len()).filter(|&index| RECOMMENDED.is_match(&options[index])).collect();
        let logged = log.remove(&number);
        match &logged {
            Some(Entry { option: Some(option), at, .. })
                if !options.is_empty() && !(1..=options.len()).contains(option) =>
            {
                return Err(Flaw::at(document.text, *at, format!("D{number} has no option {option}")));
            }
            Some(_) => {}
            None if options.len() < 2 => {
                return flaw(format!("D{number} needs a list of two or more options"));
            }
            None if recommended.len() != 1 => {
                return flaw(format!("exactly one option of D{number} must be marked (recommended)"));
            }
            None => {}
        }
        let plain = |item: &String| RECOMMENDED.replace(&LABEL.replace(item, ""), "").into_owned();
        decisions.push(Decision {
            question: heading[2].to_owned(),
            options: options.iter().map(plain).collect(),
            recommended: recommended.first().copied().unwrap_or(0),
            logged: logged.map(|entry| entry.line),
        });
        covered.push(part.heading.range.start..part.end());
    }
    // A decision written in another way must not slip past the gate.
    let mut strays =
        section.body.iter().filter(|block| !covered.iter().any(|part| part.contains(&block.range.start)));
    match strays.find(|block| block.kind != Kind::Other && RECOMMENDED.is_match(document.source(block))) {
        Some(block) => {
            Err(document.flaw(block, "these options need a heading such as '### D1 — The question'"))
        }
        None => Ok(decisions),
    }
}

struct Entry {
    option: Option<usize>,
    line: String,
    at: usize,
}

/// A later entry overrules an earlier one.
fn read_log(document: &Document) -> Result<HashMap<usize, Entry>, Flaw> {
    let mut log = HashMap::new();
    let section = document.section(&["decision log", "decisions log"])?;
    for block in section.iter().flat_map(|section| section.body).filter(|block| block.kind != Kind::Other) {
        for found in ENTRY.captures_iter(document.source(block)) {
            let option = found.get(2).and_then(|digits| digits.as_str().parse().ok());
            if let (Ok(number), Some(name)) = (found[1].parse(), found.get(1))
                && (option.is_some() || !UNDECIDED.is_match(&found[3]))
            {
                log.insert(
                    number,
                    Entry { option, line: one_line(&found[0]), at: block.range.start + name.start() },
                );
            }
        }
    }
    Ok(log)
}
