//! Tickets in the store's SQLite file.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::Row;

use super::{Choose, Entry, Kept, Tracker, no_such_ticket, refuse_cycle_through};
use crate::error::Failure;
use crate::store::{Store, Workspace};
use crate::ticket::{ALIAS_PREFIX, Author, Draft, Graph, Knowledge, Node, Note, State, Ticket, TicketId};

const PREFIX_KEY: &str = "prefix";
/// Numbers run on across a change of prefix, so one still names a single ticket.
const LAST_NUMBER_KEY: &str = "last-number";
/// A longer number in an imported id is a hash that happens to have no letter.
const HIGHEST_IMPORTED_NUMBER: u32 = 999_999;
const NODE: &str = "id, state, type, priority, parent, needs, rank";
const REST: &str = "title, done_by, created_at, labels, criteria, description, untrusted";
/// By way of negative positions, since no two rows may share one at any moment.
const ORDER_BY_AGE: &str = "
    UPDATE tickets SET position = -aged.place FROM (
        SELECT id, row_number() OVER (ORDER BY unixepoch(created_at, 'subsec'), position) AS place FROM tickets
    ) AS aged WHERE aged.id = tickets.id;
    UPDATE tickets SET position = -position";

pub struct Builtin(pub Rc<Store>);

impl Builtin {
    /// What the ids of new tickets start with.
    pub fn prefix(&self) -> Result<Option<String>> {
        self.0.meta(PREFIX_KEY)
    }

    pub fn set_prefix(&self, prefix: &str) -> Result<()> {
        self.0.set_meta(PREFIX_KEY, prefix)
    }

    fn last_number(&self) -> Result<u32> {
        Ok(self.0.meta(LAST_NUMBER_KEY)?.map(|number| number.parse()).transpose()?.unwrap_or(0))
    }

    fn rows<T>(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0.db().prepare_cached(query)?.query_and_then(parameters, read)?.collect()
    }

    fn execute(&self, query: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.0.db().prepare_cached(query)?.execute(parameters)?;
        Ok(())
    }

    /// Runs several reads on one state of the store.
    fn consistently<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let db = self.0.db();
        let _snapshot = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
        read()
    }

    fn nodes(&self) -> Result<Vec<Node>> {
        self.rows(
            &format!("SELECT {NODE} FROM tickets INDEXED BY tickets_as_nodes ORDER BY position"),
            [],
            read_node,
        )
    }

    fn node(&self, id: &TicketId) -> Result<Option<Node>> {
        Ok(self.rows(&format!("SELECT {NODE} FROM tickets WHERE id = ?"), [id.as_str()], read_node)?.pop())
    }

    fn tickets_where(&self, condition: &str, value: &str) -> Result<Vec<Ticket>> {
        self.rows(&format!("SELECT {NODE}, {REST} FROM tickets WHERE {condition}"), [value], read_ticket)
    }

    fn lookup(&self, id: &str) -> Result<Option<Ticket>> {
        Ok(self.tickets_where("id = ?", id)?.pop())
    }

    fn entry(&self, ticket: Ticket) -> Result<Entry> {
        let id = [ticket.id.as_str()];
        let notes =
            self.rows("SELECT at, author, text FROM notes WHERE ticket = ? ORDER BY position", id, |row| {
                Ok(Note { at: text(row, 0)?.parse()?, by: text(row, 1)?.into(), text: row.get(2)? })
            })?;
        let mut kept = self.rows("SELECT fields FROM kept_fields WHERE ticket = ?", id, |row| {
            Ok(serde_json::from_str::<Kept>(text(row, 0)?)?)
        })?;
        Ok(Entry { ticket, notes, kept: kept.pop().unwrap_or_default() })
    }

    fn write(&self, ticket: &Ticket) -> Result<()> {
        const VALUES: &str = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15";
        let query = format!(
            "INSERT INTO tickets ({NODE}, {REST}, alias) VALUES ({VALUES})
             ON CONFLICT (id) DO UPDATE SET ({NODE}, {REST}, alias) = ({VALUES})"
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
        self.execute(&query, row)
    }

    fn write_note(&self, id: &TicketId, note: &Note) -> Result<()> {
        let row = (id.as_str(), note.at.to_string(), note.by.to_string(), &note.text);
        self.execute("INSERT INTO notes (ticket, at, author, text) VALUES (?, ?, ?, ?)", row)
    }

    fn next_id(&self) -> Result<TicketId> {
        let (prefix, mut number) = (self.id_prefix()?, self.last_number()?);
        loop {
            number += 1;
            let id = TicketId::new(format!("{prefix}-{number}"));
            if self.node(&id)?.is_none() {
                self.0.set_meta(LAST_NUMBER_KEY, &number.to_string())?;
                return Ok(id);
            }
        }
    }
}

impl Tracker for Builtin {
    fn id_prefix(&self) -> Result<String> {
        self.prefix()?.context(Failure::error("setup is unfinished").hint("to finish it", ["init"]))
    }

    fn find(&self, typed: &str) -> Result<Ticket> {
        let name = typed.trim().trim_start_matches('#');
        let searches = [
            ("alias = ?", name.strip_prefix(ALIAS_PREFIX).unwrap_or(name).to_owned()),
            ("id = ?", name.to_owned()),
            ("id = ?", format!("{}-{name}", self.id_prefix()?)),
            ("substr(id, -length(?1)) = ?1 COLLATE NOCASE", format!("-{name}")),
        ];
        for (condition, value) in searches {
            let mut found = self.tickets_where(condition, &value)?;
            if let [first, second, ..] = &found[..] {
                bail!(
                    Failure::error(format!("'{typed}' could be {} or {}", first.id, second.id))
                        .hint("use the whole id, as in", ["show", first.id.as_str()])
                );
            } else if let Some(ticket) = found.pop() {
                return Ok(ticket);
            }
        }
        bail!(no_such_ticket(typed))
    }

    fn get(&self, id: &TicketId) -> Result<Ticket> {
        Ok(self.lookup(id.as_str())?.ok_or_else(|| no_such_ticket(id.as_str()))?)
    }

    fn entries(&self, ids: &[TicketId]) -> Result<Vec<Entry>> {
        ids.iter()
            .filter_map(|id| self.lookup(id.as_str()).transpose())
            .map(|ticket| self.entry(ticket?))
            .collect()
    }

    fn create(&self, draft: Draft) -> Result<TicketId> {
        self.0.atomically(|| {
            let blocks = draft.blocks.clone();
            let ticket = draft.into_ticket(self.next_id()?);
            self.write(&ticket)?;
            // Nothing needs a new ticket yet, so only its epic can close a cycle.
            if ticket.parent.is_some() && !ticket.needs.is_empty() {
                refuse_cycle_through(&ticket.id, &self.nodes()?)?;
            }
            if let Some(blocked) = blocks {
                self.update(&blocked, &mut |blocked| {
                    blocked.needs.push(ticket.id.clone());
                    Ok(())
                })?;
            }
            Ok(ticket.id)
        })
    }

    fn update(&self, id: &TicketId, change: &mut dyn FnMut(&mut Ticket) -> Result<()>) -> Result<Ticket> {
        self.0.atomically(|| {
            let before = self.get(id)?;
            let mut ticket = before.clone();
            change(&mut ticket)?;
            ticket.drop_moot_checks();
            self.write(&ticket)?;
            if ticket.waits_for_more_than(&before) {
                refuse_cycle_through(id, &self.nodes()?)?;
            }
            Ok(ticket)
        })
    }

    fn trust(&self, allowed: &Ticket) -> Result<()> {
        let change = &mut |ticket: &mut Ticket| {
            ticket.trust(|criterion, command| allowed.check_for(criterion) == Some(command));
            Ok(())
        };
        self.update(&allowed.id, change).map(drop)
    }

    fn claim(&self, id: &TicketId, _: &Workspace) -> Result<Ticket> {
        self.update(id, &mut super::start)
    }

    fn all(&self) -> Result<Vec<Ticket>> {
        self.rows(&format!("SELECT {NODE}, {REST} FROM tickets ORDER BY position"), [], read_ticket)
    }

    fn all_entries(&self) -> Result<Vec<Entry>> {
        self.consistently(|| self.all()?.into_iter().map(|ticket| self.entry(ticket)).collect())
    }

    fn add(&self, choose: Choose) -> Result<()> {
        self.0.atomically(|| {
            let (prefix, before) = (format!("{}-", self.id_prefix()?), self.last_number()?);
            let mut last_number = before;
            let existing = self.all()?;
            let added = choose(&existing)?;
            let is_out_of_order = matches!((added.first(), existing.last()),
                (Some(first), Some(last)) if first.ticket.created_at < last.created_at);
            for Entry { ticket, notes, kept } in added {
                self.write(&ticket)?;
                notes.iter().try_for_each(|note| self.write_note(&ticket.id, note))?;
                let id = ticket.id.as_str();
                self.execute("INSERT INTO kept_fields VALUES (?, ?)", (id, serde_json::to_string(&kept)?))?;
                // A new ticket must not get a number that already names this one.
                let names = [id.strip_prefix(&prefix).unwrap_or(id)].into_iter().chain(ticket.alias());
                let numbers = names.filter_map(|name| name.parse().ok());
                last_number =
                    numbers.filter(|number| *number <= HIGHEST_IMPORTED_NUMBER).fold(last_number, u32::max);
            }
            if is_out_of_order {
                self.0.db().execute_batch(ORDER_BY_AGE)?;
            }
            if last_number > before {
                self.0.set_meta(LAST_NUMBER_KEY, &last_number.to_string())
            } else {
                Ok(())
            }
        })
    }

    fn ready(&self) -> Result<Vec<Ticket>> {
        self.consistently(|| {
            let nodes = self.nodes()?;
            let order = Graph::new(&nodes).ready();
            let ranks: HashMap<_, _> =
                order.iter().enumerate().map(|(rank, node)| (node.id.as_str(), rank)).collect();
            let mut ready = vec![None; order.len()];
            self.rows(&format!("SELECT {NODE}, {REST} FROM tickets WHERE state = 'backlog'"), [], |row| {
                if let Some(&rank) = ranks.get(text(row, 0)?) {
                    ready[rank] = Some(read_ticket(row)?);
                }
                Ok(())
            })?;
            Ok(ready.into_iter().flatten().collect())
        })
    }

    fn blockers(&self, ticket: &Ticket) -> Result<Vec<TicketId>> {
        // Only its ancestors and what they need matter, however large the backlog is.
        let (mut nodes, mut lineage) = (Vec::new(), HashSet::new());
        let mut next = Some(Node::from(ticket));
        while let Some(node) = next.filter(|node| lineage.insert(node.id.clone())) {
            for need in &node.needs {
                nodes.extend(self.node(need)?);
            }
            next = node.parent.as_ref().map(|parent| self.node(parent)).transpose()?.flatten();
            nodes.push(node);
        }
        Ok(Graph::new(&nodes).blockers(&ticket.id))
    }

    fn add_note(&self, id: &TicketId, by: Author, text: &str) -> Result<()> {
        self.write_note(id, &Note { at: Timestamp::now(), by, text: text.into() })
    }

    fn knowledge(&self) -> Result<Vec<Knowledge>> {
        self.rows("SELECT key, value FROM knowledge ORDER BY key", [], |row| {
            Ok(Knowledge::parse(row.get(0)?, text(row, 1)?))
        })
    }

    fn remember(&self, entries: &[Knowledge]) -> Result<()> {
        let write = |entry: &Knowledge| {
            self.execute("INSERT OR REPLACE INTO knowledge VALUES (?, ?)", (&entry.key, entry.to_string()))
        };
        self.0.atomically(|| entries.iter().try_for_each(write))
    }

    fn forget(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM knowledge WHERE key = ?", [key])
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
