//! What a run has done and spent, added up from its journal.

use anyhow::Result;
use serde::Serialize;

use super::Project;
use super::budget::Spend;
use super::event::Event;
use super::queue::parked_for;
use super::shift::{Ending, Record, Route};
use crate::agent::Outcome;
use crate::error::{Failure, Hint};
use crate::store::Store;
use crate::ticket::{DoneBy, State, TicketId};

#[derive(Clone, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Fate {
    /// There is nothing to tell: the sweep left it in Testing, or a person has put its work away.
    Unchanged,
    /// Begun, and to be carried on.
    Unfinished,
    /// Verified, and waiting for `finish`.
    Held,
    Landed {
        state: State,
    },
    /// Closed by the sweep.
    Swept,
    Waiting {
        why: Failure,
    },
}

#[derive(Serialize)]
pub struct Line {
    pub id: TicketId,
    pub title: String,
    #[serde(flatten)]
    pub fate: Fate,
    /// Why a ticket that has landed was not deployed or tidied up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_over: Option<Failure>,
    pub dollars: Option<f64>,
    #[serde(skip)]
    call_dollars: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    #[serde(flatten)]
    pub spend: Spend,
    pub tickets: Vec<Line>,
}

impl Tally {
    pub fn of(store: &Store, record: &Record) -> Result<Self> {
        let mut tally = Self::default();
        store
            .journal_of_shift(record.number)?
            .iter()
            .for_each(|entry| tally.add(&entry.ticket, &entry.event));
        tally.spend.seconds = record.seconds;
        Ok(tally)
    }

    pub fn add(&mut self, id: &TicketId, event: &Event) {
        let index = self.tickets.iter().rposition(|line| line.id == *id).unwrap_or_else(|| {
            let (id, title, fate) = (id.clone(), String::new(), Fate::Unchanged);
            self.tickets.push(Line { id, title, fate, left_over: None, dollars: None, call_dollars: None });
            self.tickets.len() - 1
        });
        let line = &mut self.tickets[index];
        let (dollars, met_usage_limit) = match event {
            Event::Spent { dollars } => (Some(*dollars), None),
            Event::AgentEnded { outcome, dollars, .. } => {
                (*dollars, Some(matches!(outcome, Outcome::UsageLimit { .. })))
            }
            Event::Consulted { outcome, dollars, .. } => {
                (*dollars, Some(matches!(outcome, Outcome::UsageLimit { .. })))
            }
            _ => (None, None),
        };
        if let Some(dollars) = dollars {
            let more = dollars - line.call_dollars.replace(dollars).unwrap_or(0.0);
            *line.dollars.get_or_insert(0.0) += more;
            self.spend.dollars += more;
        }
        match met_usage_limit {
            Some(true) => self.spend.calls = self.spend.calls.saturating_sub(1),
            Some(false) => self.spend.unpriced_calls += u32::from(line.call_dollars.is_none()),
            None => {}
        }
        match event {
            Event::AgentStarted { .. } | Event::Consulting { .. } => {
                self.spend.calls += 1;
                line.call_dollars = None;
            }
            Event::Enlisted { hold: true } if matches!(line.fate, Fate::Held) => {}
            Event::Enlisted { .. } | Event::Claimed(_) | Event::Faulted { .. } => {
                line.fate = Fate::Unfinished
            }
            Event::Verified(_) => line.fate = Fate::Held,
            Event::Closed { state } => line.fate = Fate::Landed { state: *state },
            Event::Swept { evidence: Some(_), .. } => line.fate = Fate::Swept,
            Event::Parked { why } if !matches!(line.fate, Fate::Landed { .. }) => {
                line.fate = Fate::Waiting { why: why.clone() }
            }
            _ => {}
        }
    }

    pub fn landed(&self) -> impl Iterator<Item = &TicketId> {
        self.tickets.iter().filter(|line| matches!(line.fate, Fate::Landed { .. })).map(|line| &line.id)
    }
}

/// The morning report.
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
        for record in Record::all(&project.store)? {
            if !matches!(record.route, Route::Ticket(_) | Route::Issue(_)) {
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
    pub fn of(project: &Project, record: &Record) -> Result<Self> {
        let mut tally = Tally::of(&project.store, record)?;
        let ids: Vec<_> = tally.tickets.iter().map(|line| line.id.clone()).collect();
        let unreleased = project.store.workspaces()?;
        for ticket in project.tracker.get_many(&ids)? {
            let Some(line) = tally.tickets.iter_mut().find(|line| line.id == ticket.id) else { continue };
            line.title = ticket.title;
            if ticket.state.has_landed() && unreleased.iter().any(|(id, _)| *id == ticket.id) {
                line.left_over = parked_for(project, &ticket.id)?;
            }
            let landed = Fate::Landed { state: ticket.state };
            line.fate = match line.fate {
                Fate::Unchanged if ticket.done_by == Some(DoneBy::Checked) => Fate::Swept,
                Fate::Unchanged => continue,
                Fate::Swept if ticket.state == State::Done => continue,
                Fate::Swept | Fate::Landed { .. } => landed,
                _ if ticket.state.has_landed() => landed,
                Fate::Held if ticket.state != State::InProgress => Fate::Unchanged,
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
