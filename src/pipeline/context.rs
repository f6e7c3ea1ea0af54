//! What a prompt carries besides its ticket: the work that it builds on, and what the project has learned.

use std::slice::from_ref;

use anyhow::Result;

use crate::ledger::Candidate;
use crate::lifecycle::TicketState;
use crate::project::Project;
use crate::text;
use crate::ticket::{Knowledge, KnowledgeType, State, Ticket, checklist};
use crate::tracker::Entry;

/// In bytes.
const MOST_SUMMARIES: usize = 4_000;
const MOST_KNOWLEDGE: usize = 6_000;
/// Entries that share no word with the ticket only fill the section up to this.
const MOST_BACKGROUND: usize = 1_500;
/// In characters.
const LONGEST_SUMMARY: usize = 600;
const LONGEST_ENTRY: usize = 1_200;
const LONGEST_EPIC: usize = 2_000;
/// Of an epic's other tickets, and of the files that a landing changed.
const MOST_NAMES: usize = 20;

/// Markdown sections of at most about 15 kB, in which all that others wrote is quoted.
pub fn for_prompt(project: &Project, ticket: &Ticket) -> Result<String> {
    let mut out = epic_of(project, ticket)?;
    let needs = project.tracker.entries(&ticket.needs)?;
    let landed = needs.iter().filter(|need| need.ticket.state.has_landed() && !need.ticket.is_escalation());
    let summaries = landed.map(|need| summary(project, need)).collect::<Result<Vec<_>>>()?;
    if !summaries.is_empty() {
        let mut section = Section::default();
        section.fill(summaries.iter().cloned(), MOST_SUMMARIES);
        out += &format!("\n## Tickets that this one builds on\n{}", section.close(summaries.len(), "show"));
    }

    let knowledge = project.tracker.knowledge()?;
    let criteria = ticket.criteria.iter().map(|criterion| &criterion.text);
    let subject: Vec<_> = [&ticket.title, &ticket.description]
        .into_iter()
        .chain(criteria)
        .chain(&ticket.labels)
        .cloned()
        .collect();
    let related: Vec<_> = ticket.needs.iter().chain([&ticket.id]).cloned().collect();
    let (relevant, mut others) = Knowledge::by_relevance(&knowledge, &subject.join("\n"), &related);
    // These tend to hold for the whole project.
    others.sort_by_key(|entry| !matches!(entry.kind, Some(KnowledgeType::Decision | KnowledgeType::Pattern)));
    let shown = |entry: &Knowledge| {
        Knowledge { text: text::shorten(&entry.text, LONGEST_ENTRY).into(), ..entry.clone() }.to_string()
    };
    let mut section = Section::default();
    section.fill(relevant.into_iter().map(shown), MOST_KNOWLEDGE);
    section.fill(others.into_iter().map(shown), MOST_BACKGROUND);
    if !knowledge.is_empty() {
        out += &format!("\n## Project knowledge\n{}", section.close(knowledge.len(), "remember"));
    }
    Ok(out)
}

/// What the ticket's parent is for, and which of that is other tickets' work.
fn epic_of(project: &Project, ticket: &Ticket) -> Result<String> {
    let Some(epic) = project.tracker.get_many(ticket.parent.as_slice())?.pop() else {
        return Ok(String::new());
    };
    let mut about =
        format!("{}: {}\n\n{}", epic.id, epic.title, checklist::without(&epic.description).trim());
    about.extend(epic.criteria.iter().map(|criterion| format!("\n- {}", criterion.text)));
    let mut out = format!(
        "\n## The epic that this ticket is part of\n\nThis is background. Do only what your own ticket asks.\n\n{}\n",
        text::quoted(&text::shorten(&about, LONGEST_EPIC))
    );
    let mut others = project.tracker.all()?;
    others.retain(|other| {
        other.parent == ticket.parent && other.id != ticket.id && other.state != State::Dropped
    });
    let line =
        |other: &Ticket| format!("{} ({}): {}\n", other.id, other.state, text::shorten(&other.title, 100));
    if !others.is_empty() {
        let lines: String = others.iter().take(MOST_NAMES).map(line).collect();
        out += &format!("\nIts other tickets:\n\n{}\n", text::quoted(&lines));
    }
    Ok(out)
}

#[derive(Default)]
struct Section {
    markdown: String,
    items: usize,
}

impl Section {
    fn fill(&mut self, items: impl Iterator<Item = String>, most_bytes: usize) {
        for item in items.map(|item| format!("\n{}\n", text::quoted(&item))) {
            if self.markdown.len() + item.len() <= most_bytes {
                self.markdown += &item;
                self.items += 1;
            }
        }
    }

    fn close(self, total: usize, command: &str) -> String {
        match total - self.items {
            0 => self.markdown,
            more => format!("{}\n{more} more did not fit; `git tf {command}` has them.\n", self.markdown),
        }
    }
}

/// What landed, else why it was closed, else what it asked for.
fn summary(project: &Project, Entry { ticket, kept, .. }: &Entry) -> Result<String> {
    let state = project.state(&ticket.id)?;
    let landed = state.landed.as_ref().map(|landed| &landed.candidate);
    let (words, files) = match landed.filter(|landed| project.repo.has(&landed.merge).unwrap_or(false)) {
        Some(landed) => (words_on(project, &state, landed)?, files_of(project, landed)?),
        None => (kept.text("close_reason").unwrap_or(&ticket.description).to_owned(), String::new()),
    };
    Ok(format!("{}: {}\n{}\n{files}", ticket.id, ticket.title, text::shorten(words.trim(), LONGEST_SUMMARY)))
}

/// The agent's summary holds only if nobody changed the work after it. Otherwise the commits speak.
fn words_on(project: &Project, state: &TicketState, landed: &Candidate) -> Result<String> {
    let is_agents = state.agents_tip.as_ref().is_some_and(|tip| *tip == landed.tip || *tip == landed.merge);
    if let Some(claims) = state.claims.as_ref().filter(|claims| is_agents && !claims.summary.is_empty()) {
        return Ok(claims.summary.clone());
    }
    let commits = project.repo.headlines(&landed.tip, from_ref(&landed.trunk), MOST_NAMES)?;
    let subjects: Vec<_> = commits.iter().map(|commit| commit.subject.as_str()).collect();
    Ok(format!("Its commits, the newest first: {}", subjects.join("; ")))
}

fn files_of(project: &Project, landed: &Candidate) -> Result<String> {
    let changes = project.repo.changes(&landed.trunk, &landed.merge)?;
    let names: Vec<_> =
        changes.iter().take(MOST_NAMES).map(|change| change.path.display().to_string()).collect();
    Ok(format!("It changed: {}", text::shorten(&names.join(", "), LONGEST_SUMMARY)))
}
