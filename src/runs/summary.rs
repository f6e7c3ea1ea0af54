//! What a person is told about a run when it is over.

use anyhow::Result;
use serde::Serialize;

use super::record::{Ending, RunRecord};
use super::tally::{Fate, Tally};
use crate::error::Hint;
use crate::lifecycle::Step;
use crate::project::Project;
use crate::store::Runs;
use crate::ticket::{DoneBy, State};

#[derive(Serialize)]
pub struct Summary {
    pub run: i64,
    pub command: String,
    #[serde(flatten)]
    pub ending: Option<Ending>,
    /// The process that is still running it.
    pub pid: Option<String>,
    /// For a run that was cut short.
    #[serde(skip)]
    pub resume: Hint,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Summary {
    /// Passes over a run that found nothing to do, which would hide the night's report.
    pub fn of_last_queue(project: &Project) -> Result<Option<Self>> {
        for record in RunRecord::read(&project.store, Runs::All)? {
            if record.route.is_queue() {
                let summary = Self::of(project, &record)?;
                let has_news = summary.tally.tickets.iter().any(|line| !matches!(line.fate, Fate::Unchanged));
                if has_news || !matches!(summary.ending, Some(Ending::Finished)) {
                    return Ok(Some(summary));
                }
            }
        }
        Ok(None)
    }

    /// A ticket that a person has dealt with since is shown as it is now.
    pub fn of(project: &Project, record: &RunRecord) -> Result<Self> {
        let mut tally = Tally::of(&project.store, record)?;
        let ids: Vec<_> = tally.tickets.iter().map(|line| line.id.clone()).collect();
        let unreleased = project.store.workspaces()?;
        for ticket in project.tracker.get_many(&ids)? {
            let Some(line) = tally.tickets.iter_mut().find(|line| line.id == ticket.id) else { continue };
            line.title = ticket.title;
            if ticket.state.has_landed() && unreleased.iter().any(|(id, _)| *id == ticket.id) {
                line.left_over = project.parked_for(&ticket.id)?;
            }
            let landed = Fate::Landed { state: ticket.state };
            line.fate = match line.fate {
                Fate::Unchanged if ticket.done_by == Some(DoneBy::Checked) => Fate::Swept,
                Fate::Unchanged => continue,
                Fate::Swept if ticket.state == State::Done => continue,
                Fate::Swept | Fate::Landed { .. } => landed,
                _ if ticket.state.has_landed() => landed,
                // Dropped during the run. If it was dropped before, the run parked it to say so, and that is shown.
                _ if ticket.state == State::Dropped && project.parked_for(&ticket.id)?.is_none() => {
                    Fate::Unchanged
                }
                Fate::Held if ticket.state != State::InProgress => Fate::Unchanged,
                Fate::Held | Fate::Unfinished => {
                    let state = project.state(&ticket.id)?;
                    match state.open_pull().filter(|_| state.next == Step::Land) {
                        Some(pull) => Fate::Proposed { url: pull.url.clone() },
                        None => continue,
                    }
                }
                _ => continue,
            };
        }
        let pid = record.holder(&project.store);
        Ok(Self {
            run: record.number,
            command: record.command(),
            ending: record.ending.clone(),
            pid,
            resume: record.resume_hint(),
            tally,
        })
    }
}
