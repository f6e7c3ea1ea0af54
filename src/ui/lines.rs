//! A queue's news as plain lines on stderr, or as JSON lines on stdout.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::Title;
use super::narrator::{confirm, one_safe_line};
use crate::queue::{Console, QueueEvent};
use crate::runs::Summary;
use crate::ticket::TicketId;

/// QueueEvent in words; None for what only a dashboard shows.
pub(super) fn words(event: &QueueEvent) -> Option<String> {
    Some(match event {
        QueueEvent::Started { title } => format!("Started: {title}"),
        QueueEvent::Busy { text } => one_safe_line(text),
        QueueEvent::Message { text } => text.clone(),
        QueueEvent::Activity { text } => format!("  | {}", one_safe_line(text)),
        QueueEvent::Warning { text } => format!("warning: {text}"),
        QueueEvent::Landed { state, .. } => format!("Landed as {state}"),
        QueueEvent::Held => "Verified, and held".into(),
        QueueEvent::Proposed { url } => format!("Verified; {url} is ready"),
        QueueEvent::Parked { why } => format!("Left for a person: {}", why.message),
        QueueEvent::Left { why } => format!("Not finished: {why}"),
        QueueEvent::Phase { .. } | QueueEvent::Place { .. } | QueueEvent::Spent { .. } => return None,
    })
}

/// A step's name in `--json`, as a person would say it.
pub(super) fn phase_in_words(phase: &str) -> &str {
    match phase {
        "claim" => "pick up",
        "plan" => "add spec",
        "collect" => "commit",
        "release" => "tidy up",
        other => other,
    }
}

pub struct Plain {
    pub title: Title,
    pub asks: bool,
}

impl Console for Plain {
    fn tell(&mut self, ticket: Option<&TicketId>, event: QueueEvent) -> Result<()> {
        let name = ticket.map_or("sweep", TicketId::as_str);
        if matches!(event, QueueEvent::Started { .. }) {
            self.title.set(name);
        }
        words(&event)
            .iter()
            .flat_map(|text| text.lines())
            .for_each(|line| super::say(format!("{name}: {line}")));
        Ok(())
    }

    fn asks(&self) -> bool {
        self.asks
    }

    fn may_land(&mut self, tickets: &[String]) -> Result<bool> {
        tickets.iter().for_each(|line| super::say(format!("  {line}")));
        confirm("Land these?", true)
    }
}

pub struct Json;

#[derive(Serialize)]
struct Line<'a, T> {
    at: Timestamp,
    ticket: Option<&'a TicketId>,
    #[serde(flatten)]
    event: T,
}

impl Json {
    pub fn summary(summary: &Summary, exit_code: u8) -> Result<()> {
        #[derive(Serialize)]
        #[serde(tag = "event", rename = "report")]
        struct Last<'a> {
            exit_code: u8,
            #[serde(flatten)]
            summary: &'a Summary,
        }
        super::answer_json(&Line { at: Timestamp::now(), ticket: None, event: Last { exit_code, summary } })
    }
}

impl Console for Json {
    fn tell(&mut self, ticket: Option<&TicketId>, event: QueueEvent) -> Result<()> {
        super::answer_json(&Line { at: Timestamp::now(), ticket, event })
    }

    fn asks(&self) -> bool {
        false
    }

    fn may_land(&mut self, _: &[String]) -> Result<bool> {
        Ok(true)
    }
}
