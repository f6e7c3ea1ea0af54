//! What a run has done and spent, added up from its journal.

use anyhow::Result;
use serde::Serialize;

use super::budget::Spend;
use super::record::RunRecord;
use crate::error::Failure;
use crate::lifecycle::Event;
use crate::store::Store;
use crate::ticket::{State, TicketId};

/// What became of a ticket in a run.
#[derive(Clone, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Fate {
    /// There is nothing to tell: the sweep left it in Testing, or a person has put its work away.
    Unchanged,
    /// Begun, and to be carried on.
    Unfinished,
    /// Verified, and waiting for `finish`.
    Held,
    /// Verified, and waiting for the merge of its pull request.
    Proposed {
        url: String,
    },
    Landed {
        state: State,
    },
    /// Closed by the sweep.
    Swept,
    Waiting {
        why: Failure,
    },
}

/// One ticket in the summary of a run.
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
    /// Of the calls that reported no dollars.
    pub tokens: u64,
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
    pub fn of(store: &Store, record: &RunRecord) -> Result<Self> {
        let mut tally = Self::default();
        for entry in store.journal_of_run(record.number)? {
            tally.add(&entry.ticket, &entry.event);
        }
        tally.spend.seconds = record.seconds;
        Ok(tally)
    }

    /// The ticket's line, which is added if it has none yet.
    pub fn line_of(&mut self, id: &TicketId) -> &mut Line {
        let index = self.index_of(id);
        &mut self.tickets[index]
    }

    fn index_of(&mut self, id: &TicketId) -> usize {
        if let Some(index) = self.tickets.iter().rposition(|line| line.id == *id) {
            return index;
        }
        self.tickets.push(Line {
            id: id.clone(),
            title: String::new(),
            fate: Fate::Unchanged,
            left_over: None,
            dollars: None,
            tokens: 0,
            call_dollars: None,
        });
        self.tickets.len() - 1
    }

    pub fn add(&mut self, id: &TicketId, event: &Event) {
        let index = self.index_of(id);
        let line = &mut self.tickets[index];
        let (dollars, tokens, was_turned_away) = match event {
            Event::Spent { dollars } => (Some(*dollars), None, None),
            Event::AgentEnded { outcome, dollars, tokens, .. } => {
                (*dollars, *tokens, Some(outcome.was_turned_away()))
            }
            Event::Consulted { outcome, dollars, tokens, .. } => {
                (*dollars, *tokens, Some(outcome.was_turned_away()))
            }
            _ => (None, None, None),
        };
        if let Some(dollars) = dollars {
            let more = dollars - line.call_dollars.replace(dollars).unwrap_or(0.0);
            *line.dollars.get_or_insert(0.0) += more;
            self.spend.dollars += more;
        }
        match was_turned_away {
            Some(true) => self.spend.calls = self.spend.calls.saturating_sub(1),
            Some(false) if line.call_dollars.is_none() => {
                self.spend.unpriced_calls += 1;
                self.spend.tokens += tokens.unwrap_or(0);
                line.tokens += tokens.unwrap_or(0);
            }
            _ => {}
        }
        match event {
            Event::AgentStarted { .. } | Event::Consulting { .. } => {
                self.spend.calls += 1;
                line.call_dollars = None;
            }
            Event::Enlisted { hold: true } if matches!(line.fate, Fate::Held) => {}
            Event::Enlisted { .. } | Event::Claimed(_) | Event::HandedBack { .. } | Event::HeldForNote => {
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
