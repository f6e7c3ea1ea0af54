//! Where the time and the money went, worked out from the journal. Pure.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::lifecycle::Event;
use crate::store::Entry;
use crate::ticket::TicketId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    Setup,
    /// Drafting a spec, the stages of an issue that only read, and the sweep.
    Planning,
    Implementing,
    /// With the wait in the merge train.
    Verifying,
    Reviewing,
    /// With the deploy.
    Landing,
    /// For a usage limit or an outage to end.
    #[strum(to_string = "Waiting for the model")]
    Waiting,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub ticket: TicketId,
    pub activity: Activity,
    pub start: Timestamp,
    pub end: Timestamp,
    pub dollars: Option<f64>,
    pub tokens: Option<u64>,
}

impl Span {
    pub fn seconds(&self) -> f64 {
        self.end.duration_since(self.start).as_secs_f64()
    }
}

/// The journal records only when each step ended. So a step is taken to begin at the ticket's event before it in the same
/// run, or later if it is an agent's call, which records its own length.
pub fn spans(entries: &[Entry<Event>]) -> Vec<Span> {
    let mut previous: HashMap<&TicketId, &Entry<Event>> = HashMap::new();
    let mut spans: Vec<Span> = Vec::new();
    for entry in entries.iter().filter(|entry| !matches!(entry.event, Event::Spent { .. })) {
        let Some(before) = previous.insert(&entry.ticket, entry) else { continue };
        let Some(activity) =
            activity_between(&before.event, &entry.event).filter(|_| before.run == entry.run)
        else {
            continue;
        };
        let (mut start, mut cost) = (before.at, (None, None));
        if let Event::AgentEnded { dollars, tokens, seconds, .. }
        | Event::Consulted { dollars, tokens, seconds, .. } = entry.event
        {
            start = entry.at.checked_sub(SignedDuration::from_secs_f64(seconds)).unwrap_or(start).max(start);
            cost = (dollars, tokens.filter(|_| dollars.is_none()));
        }
        // The clock may have been set back.
        let end = entry.at.max(start);
        spans.push(Span {
            ticket: entry.ticket.clone(),
            activity,
            start,
            end,
            dollars: cost.0,
            tokens: cost.1,
        });
    }
    spans
}

fn activity_between(before: &Event, after: &Event) -> Option<Activity> {
    let was_turned_away = |event: &Event| match event {
        Event::AgentEnded { outcome, .. } => outcome.was_turned_away(),
        Event::Consulted { outcome, .. } => outcome.was_turned_away(),
        _ => false,
    };
    let is_review = |event: &Event| matches!(event, Event::Consulting { role, .. } if role == "review");
    let starts_verifying = matches!(
        before,
        Event::Collected { .. } | Event::Submitted { .. } | Event::Reviewed(_) | Event::Enlisted { .. }
    );
    Some(match after {
        _ if was_turned_away(after) => Activity::Waiting,
        Event::Consulting { .. } if was_turned_away(before) => Activity::Waiting,
        Event::AgentStarted { .. } if matches!(before, Event::Collected { trouble: None, .. }) => {
            Activity::Waiting
        }
        Event::AgentEnded { .. } => Activity::Implementing,
        Event::Consulted { .. } if is_review(before) => Activity::Reviewing,
        Event::Consulted { .. } => Activity::Planning,
        Event::CheckedOut { .. } | Event::Planned { .. } | Event::SetUp { .. } => Activity::Setup,
        Event::Verified(_) | Event::HandedBack { .. } | Event::TrunkRed { .. } if starts_verifying => {
            Activity::Verifying
        }
        Event::Consulting { .. } if is_review(after) && starts_verifying => Activity::Verifying,
        Event::Landed { .. } | Event::Deployed | Event::Released { .. } => Activity::Landing,
        _ => return None,
    })
}
