//! Keeping `KANBAN.md` in step with the tickets, without losing what a person wrote in it.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::error::{Failure, Hint};
use crate::project::Project;
use crate::repo::Redactor;
use crate::text;
use crate::tracker::board::{self, INTAKE_END};
use crate::tracker::import::{Backlog, kanban, read_text};

pub struct Board {
    pub path: PathBuf,
    /// What the file holds now.
    pub saved: Option<String>,
    pub fresh: String,
}

impl Board {
    pub fn of(project: &Project) -> Result<Self> {
        let path = project.repo.here.as_deref().unwrap_or(project.repo.home()).join(kanban::FILE);
        let saved = path.exists().then(|| read_text(&path)).transpose()?;
        let intake = board::intake(saved.as_deref().unwrap_or_default()).with_context(|| {
            Failure::needs_person(format!("the intake zone of {} has no end", kanban::FILE))
                .with(Hint::tf(format!("add the line {INTAKE_END}, then run"), ["board"]))
        })?;
        let redactor = Redactor::for_repo(&project.repo)?;
        let mut tickets = project.tracker.all()?;
        for ticket in &mut tickets {
            ticket.title = redactor.text(&ticket.title).into_owned();
        }
        Ok(Self { fresh: board::render(&tickets, &intake)?, path, saved })
    }

    pub fn is_current(&self) -> bool {
        self.saved.as_ref() == Some(&self.fresh)
    }

    pub fn write(&self, project: &Project) -> Result<()> {
        match &self.saved {
            // For what someone typed outside the intake zone.
            Some(saved) if board::is_generated(saved) => {
                std::fs::write(project.store.dir().join(kanban::FILE), saved)?
            }
            Some(saved) if !saved.trim().is_empty() => {
                if kanban::has_columns(saved) {
                    self.refuse_to_lose_rows(project)?;
                }
                let archive = kanban::archive(&self.path)?;
                project.reporter.done(format!("The hand-kept {} is now {archive}", kanban::FILE));
            }
            _ => {}
        }
        std::fs::write(&self.path, &self.fresh)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn refuse_to_lose_rows(&self, project: &Project) -> Result<()> {
        let tickets = project.tracker.all()?;
        let titles: HashSet<_> = tickets.iter().map(|ticket| &ticket.title).collect();
        let aliases: HashSet<_> = tickets.iter().filter_map(|ticket| ticket.alias()).collect();
        let rows = Backlog::read(&self.path)?;
        let missing = rows
            .tickets()
            .filter(|row| {
                !titles.contains(&row.title) && row.alias().is_none_or(|alias| !aliases.contains(alias))
            })
            .count();
        if missing > 0 {
            let message = format!(
                "{} is kept by hand, and the tracker lacks {} of it",
                kanban::FILE,
                text::count(missing, "row")
            );
            bail!(
                Failure::needs_person(message)
                    .hint("to import it first", ["import", &self.path.to_string_lossy()])
            );
        }
        Ok(())
    }
}
