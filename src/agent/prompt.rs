//! The implementer's prompt. It never starts with ticket text, which could pass for a slash command.

use std::fmt::Write;

use anyhow::Result;
use regex::{Captures, Regex};

use crate::text::quoted;
use crate::ticket::{Criterion, Note, Ticket};

const TEMPLATE: &str = include_str!("prompts/implement.md");

pub struct Brief<'a> {
    pub ticket: &'a Ticket,
    /// As pinned at pickup.
    pub criteria: &'a [Criterion],
    pub notes: &'a [Note],
    /// What it builds on and what the project has learned, as Markdown.
    pub context: &'a str,
    pub branch: &'a str,
    pub trunk: &'a str,
    pub recipe: &'a str,
    /// Uncommitted files that were in the worktree before pickup.
    pub users_files: &'a [String],
    /// Why the work came back, as Markdown.
    pub hand_back: Option<String>,
    pub follows_earlier_work: bool,
}

impl Brief<'_> {
    pub fn prompt(&self, agent: &dyn super::Agent) -> Result<String> {
        let ticket = self.describe()?;
        // One pass, so that a `{name}` in the ticket's own text stays as it is.
        let filled = Regex::new(r"\{(\w+)\}")?.replace_all(TEMPLATE, |found: &Captures| match &found[1] {
            "id" => self.ticket.id.to_string(),
            "branch" => self.branch.into(),
            "trunk" => self.trunk.into(),
            "recipe" => quoted(self.recipe),
            "ticket" => ticket.clone(),
            "how_to_answer" => agent.how_to_answer().into(),
            _ => found[0].into(),
        });
        Ok(filled.into_owned())
    }

    fn describe(&self) -> Result<String> {
        let mut out = String::new();
        writeln!(out, "{}\n", quoted(&format!("{}\n\n{}", self.ticket.title, self.ticket.description)))?;
        writeln!(out, "## Acceptance criteria\n")?;
        for Criterion { id, text, check, .. } in self.criteria {
            let entry = match check {
                Some(check) if check == text => format!("{id}: this check passes: {check}"),
                Some(check) => format!("{id}: {text}\n     check: {check}"),
                None => format!("{id}: {text}"),
            };
            writeln!(out, "{}", quoted(&entry))?;
        }
        if !self.notes.is_empty() {
            writeln!(out, "\n## Notes, oldest first")?;
        }
        for note in self.notes {
            writeln!(out, "\n{}", quoted(&format!("({}) {}", note.by, note.text)))?;
        }
        out.push_str(self.context);
        if !self.users_files.is_empty() {
            let files = quoted(&self.users_files.join("\n"));
            writeln!(
                out,
                "\n## Not yours\n\nThese files hold someone else's uncommitted edits. Do not change or commit them.\n\n{files}"
            )?;
        }
        if self.follows_earlier_work {
            writeln!(
                out,
                "\n## Earlier work\n\nWork on this ticket has begun. Read `git log {}..` and `git status`, and carry on from there.",
                self.trunk
            )?;
        }
        if let Some(hand_back) = &self.hand_back {
            writeln!(out, "\n# Why it came back\n\n{hand_back}")?;
        }
        Ok(out)
    }
}
