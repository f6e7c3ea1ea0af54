//! What a prompt carries besides its ticket: the work that it builds on, and what the project has learned.

use anyhow::Result;

use crate::agent::{Outcome, Status, Verdict};
use crate::lifecycle::Event;
use crate::project::Project;
use crate::text;
use crate::ticket::{Knowledge, KnowledgeType, Ticket};
use crate::tracker::Entry;

/// In bytes.
const MOST_SUMMARIES: usize = 4_000;
const MOST_KNOWLEDGE: usize = 6_000;
/// Entries that share no word with the ticket only fill the section up to this.
const MOST_BACKGROUND: usize = 1_500;
/// In characters.
const LONGEST_SUMMARY: usize = 600;
const LONGEST_ENTRY: usize = 1_200;

/// Markdown sections of at most about 11 kB, in which all that others wrote is quoted.
pub fn for_prompt(project: &Project, ticket: &Ticket) -> Result<String> {
    let mut out = String::new();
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

/// What its agent said that it did, else why it was closed, else what it asked for.
fn summary(project: &Project, Entry { ticket, kept, .. }: &Entry) -> Result<String> {
    let mut latest = None;
    let mut landed = None;
    for entry in project.store.journal(&ticket.id)? {
        match entry.event {
            Event::AgentEnded { outcome: Outcome::Answered(verdict), .. }
            | Event::Submitted { verdict: Some(verdict) } => {
                let Verdict { status, summary, .. } = verdict;
                latest = Some(summary).filter(|summary| status == Status::Complete && !summary.is_empty());
            }
            Event::Claimed(_) => latest = None,
            Event::Landed { .. } => landed = latest.take(),
            _ => {}
        }
    }
    let summary = landed.as_deref().or(kept.text("close_reason")).unwrap_or(&ticket.description);
    Ok(format!("{}: {}\n{}", ticket.id, ticket.title, text::shorten(summary.trim(), LONGEST_SUMMARY)))
}
