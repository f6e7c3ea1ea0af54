//! The append-only record of what happened to each ticket.

use std::collections::HashSet;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::ticket::TicketId;

#[derive(Serialize)]
pub struct Entry<E> {
    pub ticket: TicketId,
    pub at: Timestamp,
    /// The run that wrote it.
    #[serde(skip)]
    pub run: Option<i64>,
    #[serde(flatten)]
    pub event: E,
}

impl Store {
    pub fn append(&self, ticket: &TicketId, event: &impl Serialize) -> Result<()> {
        let row =
            (ticket.as_str(), Timestamp::now().to_string(), serde_json::to_string(event)?, self.shift.get());
        self.db.execute("INSERT INTO journal (ticket, at, event, shift) VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub fn journal<E: DeserializeOwned>(&self, ticket: &TicketId) -> Result<Vec<Entry<E>>> {
        self.entries(
            "SELECT ticket, at, event, shift FROM journal WHERE ticket = ? ORDER BY position",
            [ticket.as_str()],
        )
    }

    /// What this connection appends from now on belongs to that run.
    pub fn join_run(&self, number: i64) {
        self.shift.set(Some(number));
    }

    pub fn journal_of_run<E: DeserializeOwned>(&self, number: i64) -> Result<Vec<Entry<E>>> {
        self.entries(
            "SELECT ticket, at, event, shift FROM journal WHERE shift = ? ORDER BY position",
            [number],
        )
    }

    /// All tickets' events of these two kinds, oldest first.
    pub fn journal_of_kinds<E: DeserializeOwned>(&self, kinds: [&str; 2]) -> Result<Vec<Entry<E>>> {
        self.entries(
            "SELECT ticket, at, event, shift FROM journal WHERE event ->> 'event' IN (?, ?) ORDER BY position",
            kinds,
        )
    }

    /// The last `count` entries of all tickets, oldest first.
    pub fn journal_tail<E: DeserializeOwned>(&self, count: u32) -> Result<Vec<Entry<E>>> {
        let mut entries = self.entries(
            "SELECT ticket, at, event, shift FROM journal ORDER BY position DESC LIMIT ?",
            [count],
        )?;
        entries.reverse();
        Ok(entries)
    }

    /// The entries of all tickets after one position and up to another, oldest first.
    pub fn journal_between<E: DeserializeOwned>(&self, after: i64, up_to: i64) -> Result<Vec<Entry<E>>> {
        self.entries(
            "SELECT ticket, at, event, shift FROM journal WHERE position > ? AND position <= ? ORDER BY position",
            [after, up_to],
        )
    }

    /// The position of the last entry, or of the last one before a time. 0 if there is none.
    pub fn journal_position(&self, before: Option<Timestamp>) -> Result<i64> {
        let query = "SELECT coalesce(max(position), 0) FROM journal WHERE ?1 IS NULL OR unixepoch(at) < ?1";
        Ok(self.db.query_row(query, [before.map(Timestamp::as_second)], |row| row.get(0))?)
    }

    /// The tickets to which anything has happened.
    pub fn tickets_in_journal(&self) -> Result<HashSet<TicketId>> {
        let mut query = self.db.prepare("SELECT DISTINCT ticket FROM journal")?;
        query.query_and_then([], |row| Ok(TicketId::new(row.get::<_, String>(0)?)))?.collect()
    }

    fn entries<E: DeserializeOwned>(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<Entry<E>>> {
        let mut statement = self.db.prepare_cached(query)?;
        let entries = statement.query_and_then(parameters, |row| {
            let ticket = TicketId::new(row.get::<_, String>(0)?);
            let event = serde_json::from_str(row.get_ref(2)?.as_str()?)
                .with_context(|| format!("the journal of {ticket} has an unreadable entry"))?;
            Ok(Entry { ticket, at: row.get_ref(1)?.as_str()?.parse()?, event, run: row.get(3)? })
        })?;
        entries.collect()
    }
}
