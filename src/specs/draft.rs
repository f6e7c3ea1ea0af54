//! The file of a spec that is being written, by a person or from an agent's outline.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::find;
use crate::agent::Outline;
use crate::error::{Failure, Hint};
use crate::project::TicketView;
use crate::text;
use crate::ticket::spec::{self, Flaw, writing};
use crate::ticket::{Author, Ticket};

pub struct SpecFile {
    /// The checkout that holds it, or will.
    pub dir: PathBuf,
    pub path: String,
    pub text: String,
}

impl SpecFile {
    /// The ticket's spec, or else a new one from the template, which is not saved yet.
    pub fn of(view: &TicketView, ticket: &Ticket) -> Result<Self> {
        let found = find::current(view, ticket)?;
        let worktree = view.state.claim.as_ref().map(|claim| claim.workspace.worktree.clone());
        let source = found.as_ref().and_then(|spec| Some(spec.source.clone()?.0));
        let dir = worktree.or(source).or(find::places(view)?.into_iter().next()).context(
            Failure::error("no checkout of trunk could hold the spec")
                .with(Hint::git("to make one", ["worktree", "add", "FOLDER", &view.settings.trunk])),
        )?;
        if let Some(spec) = found {
            return Ok(Self { dir, path: spec.path, text: spec.text });
        }
        let template_file = spec::template_in(&view.settings.spec_dir);
        let template = find::read(view, &template_file)?.map_or(spec::TEMPLATE.into(), |own| own.text);
        let text = writing::begin(&template, ticket, &text::today())
            .map_err(|flaw| find::flawed(view, &template_file, flaw))?;
        Ok(Self { dir, path: find::path_for(view, ticket), text })
    }

    pub fn full_path(&self) -> PathBuf {
        self.dir.join(&self.path)
    }

    /// Writes the file, and links the ticket to it.
    pub fn save(&self, view: &TicketView, ticket: &Ticket) -> Result<()> {
        find::write(view, &self.dir, &self.path, &self.text)?;
        let tracker = &view.project.tracker;
        if tracker.markers(ticket)?.spec.as_ref() != Some(&self.path) {
            tracker.add_note(&view.id, Author::GitTf, &format!("[Spec]({})", self.path))?;
        }
        Ok(())
    }
}

/// Whether the ticket needs a spec to be drafted before it can start.
pub fn is_missing(view: &TicketView, ticket: &Ticket) -> Result<bool> {
    let Some(spec) = find::spec_of(view, ticket)? else {
        return Ok(ticket.criteria.is_empty() || view.project.tracker.markers(ticket)?.awaits_spec);
    };
    let spec = find::parse(view, &spec)?;
    Ok(ticket.criteria.is_empty() && spec.criteria.is_empty() && spec.sub_items.is_empty())
}

/// `text` with the agent's outline filled in. What a person has written in it stays.
pub fn filled(text: &str, outline: &Outline) -> Result<String, Flaw> {
    let mut text = writing::without_hints(text);
    if let Some(tier) = outline.tier() {
        text = writing::with_tier(&text, tier);
    }
    if !outline.summary.trim().is_empty() {
        text = writing::with_context(&text, &outline.summary)?;
    }
    writing::with_decisions(&writing::with_criteria(&text, &outline.criteria)?, &outline.decisions)
}
