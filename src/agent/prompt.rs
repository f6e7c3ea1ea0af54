//! Prompts. None starts with ticket text, which could pass for a slash command.

use std::fmt::Write;

use anyhow::Result;
use regex::{Captures, Regex};

use super::Agent;
use crate::text::quoted;
use crate::ticket::{Criterion, Note, Ticket, checklist};

/// Markdown with `{name}` for each blank.
#[derive(Clone, Copy)]
pub struct Template(pub &'static str);

impl Template {
    pub const IMPLEMENT: Self = Self(include_str!("prompts/implement.md"));
    pub const REVIEW: Self = Self(include_str!("prompts/review.md"));
    pub const SPEC: Self = Self(include_str!("prompts/spec.md"));
    pub const SWEEP: Self = Self(include_str!("prompts/sweep.md"));
}

/// What every role is told.
pub struct Brief<'a> {
    pub ticket: &'a Ticket,
    /// As pinned at pickup.
    pub criteria: &'a [Criterion],
    pub spec: Option<&'a str>,
    pub notes: &'a [Note],
    pub trunk: &'a str,
    pub recipe: &'a str,
}

impl Brief<'_> {
    /// `blanks` are the role's own, as Markdown.
    pub fn prompt(&self, template: Template, agent: &dyn Agent, blanks: &[(&str, &str)]) -> Result<String> {
        let (ticket, recipe) = (self.describe()?, quoted(self.recipe));
        let common = [
            ("id", self.ticket.id.as_str()),
            ("trunk", self.trunk),
            ("recipe", &recipe),
            ("ticket", &ticket),
            ("how_to_answer", agent.how_to_answer()),
        ];
        // One pass, so that a `{name}` in the ticket's own text stays as it is.
        let filled = Regex::new(r"\{([a-z_]+)\}")?.replace_all(template.0, |found: &Captures| {
            let blank = common.iter().chain(blanks).find(|(name, _)| *name == &found[1]);
            blank.map_or(&found[0], |(_, text)| text).to_owned()
        });
        Ok(Regex::new(r"\n{3,}")?.replace_all(&filled, "\n\n").into_owned())
    }

    fn describe(&self) -> Result<String> {
        let description = checklist::without(&self.ticket.description);
        let mut out = format!("{}\n", quoted(&format!("{}\n\n{description}", self.ticket.title)));
        if !self.criteria.is_empty() {
            writeln!(out, "\n## Acceptance criteria\n")?;
        }
        for Criterion { id, text, check, .. } in self.criteria {
            let entry = match check {
                Some(check) if check == text => format!("{id}: this check passes: {check}"),
                Some(check) => format!("{id}: {text}\n     check: {check}"),
                None => format!("{id}: {text}"),
            };
            writeln!(out, "{}", quoted(&entry))?;
        }
        if let Some(spec) = self.spec {
            writeln!(out, "\n## Its spec\n\n{}", quoted(spec))?;
        }
        if !self.notes.is_empty() {
            writeln!(out, "\n## Notes, oldest first")?;
        }
        for note in self.notes {
            writeln!(out, "\n{}", quoted(&format!("({}) {}", note.by, note.text)))?;
        }
        Ok(out)
    }
}
