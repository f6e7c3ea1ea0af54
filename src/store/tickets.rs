//! The tables of the built-in tracker: tickets, their notes, and knowledge.

use anyhow::Result;
use rusqlite::{Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::ticket::{Knowledge, Node, Note, State, Ticket, TicketId};

/// The columns that `read_node` reads.
const NODE_COLUMNS: &str = "id, state, type, priority, parent, needs, rank";
/// The further columns that `read_ticket` reads.
const DETAIL_COLUMNS: &str = "title, done_by, created_at, labels, criteria, description, untrusted";

/// A way to look a ticket up. Letter case never counts.
pub enum TicketKey<'a> {
    Id(&'a str),
    /// The end of its id.
    IdSuffix(&'a str),
    /// Its number on the board that it was imported from.
    Alias(&'a str),
}

impl Store {
    pub fn ticket_count(&self) -> Result<usize> {
        Ok(self.db().query_row("SELECT count(*) FROM tickets", [], |row| row.get::<_, u32>(0))? as usize)
    }

    /// Every ticket's place in the dependency graph, oldest first.
    pub fn nodes(&self) -> Result<Vec<Node>> {
        let query =
            format!("SELECT {NODE_COLUMNS} FROM tickets INDEXED BY tickets_as_nodes ORDER BY position");
        self.select(&query, [], read_node)
    }

    pub fn node(&self, id: &TicketId) -> Result<Option<Node>> {
        let query = format!("SELECT {NODE_COLUMNS} FROM tickets WHERE id = ?");
        Ok(self.select(&query, [id.as_str()], read_node)?.pop())
    }

    /// Every ticket, oldest first.
    pub fn tickets(&self) -> Result<Vec<Ticket>> {
        let query = format!("SELECT {NODE_COLUMNS}, {DETAIL_COLUMNS} FROM tickets ORDER BY position");
        self.select(&query, [], read_ticket)
    }

    pub fn tickets_matching(&self, key: TicketKey) -> Result<Vec<Ticket>> {
        let (condition, value) = match key {
            TicketKey::Id(id) => ("id = ?", id),
            TicketKey::IdSuffix(suffix) => ("substr(id, -length(?1)) = ?1 COLLATE NOCASE", suffix),
            TicketKey::Alias(alias) => ("alias = ?", alias),
        };
        let query = format!("SELECT {NODE_COLUMNS}, {DETAIL_COLUMNS} FROM tickets WHERE {condition}");
        self.select(&query, [value], read_ticket)
    }

    /// The backlog tickets with these ids, in this order. One scan is faster than a lookup for each.
    pub fn backlog_tickets<'a>(&self, ids: impl Iterator<Item = &'a TicketId>) -> Result<Vec<Ticket>> {
        let places: std::collections::HashMap<&str, usize> = ids.map(TicketId::as_str).zip(0..).collect();
        let mut tickets = vec![None; places.len()];
        let query = format!("SELECT {NODE_COLUMNS}, {DETAIL_COLUMNS} FROM tickets WHERE state = 'backlog'");
        self.select(&query, [], |row| {
            if let Some(&place) = places.get(text(row, 0)?) {
                tickets[place] = Some(read_ticket(row)?);
            }
            Ok(())
        })?;
        Ok(tickets.into_iter().flatten().collect())
    }

    /// Adds the ticket, or replaces the one with its id.
    pub fn save_ticket(&self, ticket: &Ticket) -> Result<()> {
        const VALUES: &str = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15";
        let query = format!(
            "INSERT INTO tickets ({NODE_COLUMNS}, {DETAIL_COLUMNS}, alias) VALUES ({VALUES})
             ON CONFLICT (id) DO UPDATE SET ({NODE_COLUMNS}, {DETAIL_COLUMNS}, alias) = ({VALUES})"
        );
        let row = (
            ticket.id.as_str(),
            <&str>::from(ticket.state),
            <&str>::from(ticket.kind),
            ticket.priority,
            ticket.parent.as_ref().map(TicketId::as_str),
            TicketId::join(&ticket.needs, " "),
            ticket.rank,
            &ticket.title,
            ticket.done_by.map(<&str>::from),
            ticket.created_at.to_string(),
            serde_json::to_string(&ticket.labels)?,
            serde_json::to_string(&ticket.criteria)?,
            &ticket.description,
            serde_json::to_string(&ticket.untrusted_checks)?,
            ticket.alias(),
        );
        self.change(&query, row)
    }

    /// Puts the tickets in the order of their creation, after an import has added older ones.
    pub fn sort_tickets_by_age(&self) -> Result<()> {
        // By way of negative positions, since no two rows may share one at any moment.
        Ok(self.db.execute_batch(
            "UPDATE tickets SET position = -aged.place FROM (
                SELECT id, row_number() OVER (ORDER BY unixepoch(created_at, 'subsec'), position) AS place
                FROM tickets
             ) AS aged WHERE aged.id = tickets.id;
             UPDATE tickets SET position = -position",
        )?)
    }

    /// Oldest first.
    pub fn notes(&self, id: &TicketId) -> Result<Vec<Note>> {
        let query = "SELECT at, author, text FROM notes WHERE ticket = ? ORDER BY position";
        self.select(query, [id.as_str()], |row| {
            Ok(Note { at: text(row, 0)?.parse()?, by: text(row, 1)?.into(), text: row.get(2)? })
        })
    }

    pub fn add_note(&self, id: &TicketId, note: &Note) -> Result<()> {
        let row = (id.as_str(), note.at.to_string(), note.by.to_string(), &note.text);
        self.change("INSERT INTO notes (ticket, at, author, text) VALUES (?, ?, ?, ?)", row)
    }

    /// The fields of an imported ticket that have no column.
    pub fn kept_fields<T: DeserializeOwned>(&self, id: &TicketId) -> Result<Option<T>> {
        let query = "SELECT fields FROM kept_fields WHERE ticket = ?";
        Ok(self.select(query, [id.as_str()], |row| Ok(serde_json::from_str(text(row, 0)?)?))?.pop())
    }

    pub fn add_kept_fields(&self, id: &TicketId, fields: &impl Serialize) -> Result<()> {
        self.change("INSERT INTO kept_fields VALUES (?, ?)", (id.as_str(), serde_json::to_string(fields)?))
    }

    /// In the order of their keys.
    pub fn knowledge(&self) -> Result<Vec<Knowledge>> {
        self.select("SELECT key, value FROM knowledge ORDER BY key", [], |row| {
            Ok(Knowledge::parse(row.get(0)?, text(row, 1)?))
        })
    }

    pub fn save_knowledge(&self, entry: &Knowledge) -> Result<()> {
        self.change("INSERT OR REPLACE INTO knowledge VALUES (?, ?)", (&entry.key, entry.to_string()))
    }

    pub fn remove_knowledge(&self, key: &str) -> Result<()> {
        self.change("DELETE FROM knowledge WHERE key = ?", [key])
    }

    fn select<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db.prepare_cached(query)?.query_and_then(parameters, read)?.collect()
    }

    fn change(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.db.prepare_cached(statement)?.execute(parameters)?;
        Ok(())
    }
}

fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

fn read_node(row: &Row) -> Result<Node> {
    let state: State = text(row, 1)?.parse()?;
    Ok(Node {
        id: TicketId::new(text(row, 0)?),
        state,
        kind: text(row, 2)?.parse()?,
        priority: row.get(3)?,
        parent: row.get::<_, Option<String>>(4)?.map(TicketId::new),
        needs: text(row, 5)?.split_ascii_whitespace().map(TicketId::new).collect(),
        rank: row.get(6)?,
        holds: state.blocks(),
    })
}

fn read_ticket(row: &Row) -> Result<Ticket> {
    let Node { id, state, kind, priority, parent, needs, rank, holds: _ } = read_node(row)?;
    Ok(Ticket {
        id,
        state,
        kind,
        priority,
        parent,
        needs,
        rank,
        title: row.get(7)?,
        done_by: row.get_ref(8)?.as_str_or_null()?.map(str::parse).transpose()?,
        created_at: text(row, 9)?.parse()?,
        labels: serde_json::from_str(text(row, 10)?)?,
        criteria: serde_json::from_str(text(row, 11)?)?,
        description: row.get(12)?,
        untrusted_checks: serde_json::from_str(text(row, 13)?)?,
    })
}
