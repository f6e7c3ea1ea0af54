//! Tickets in the store's SQLite file.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::Row;

use super::Tracker;
use crate::error::Failure;
use crate::store::Store;
use crate::ticket::{Author, Draft, Graph, Node, Note, Ticket, TicketId};

const PREFIX_KEY: &str = "prefix";
const NODE: &str = "id, state, type, priority, parent, needs";
const REST: &str = "title, done_by, created_at, labels, criteria, description";

pub struct Builtin(pub Rc<Store>);

impl Builtin {
    /// What the ids of new tickets start with.
    pub fn prefix(&self) -> Result<Option<String>> {
        self.0.meta(PREFIX_KEY)
    }

    pub fn set_prefix(&self, prefix: &str) -> Result<()> {
        self.0.set_meta(PREFIX_KEY, prefix)
    }

    fn rows<T>(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0.db().prepare_cached(query)?.query_and_then(parameters, read)?.collect()
    }

    fn nodes(&self) -> Result<Vec<Node>> {
        self.rows(&format!("SELECT {NODE} FROM tickets ORDER BY position"), [], read_node)
    }

    fn lookup(&self, id: &str) -> Result<Option<Ticket>> {
        Ok(self.rows(&format!("SELECT {NODE}, {REST} FROM tickets WHERE id = ?"), [id], read_ticket)?.pop())
    }

    fn write(&self, ticket: &Ticket) -> Result<()> {
        let query = format!(
            "INSERT INTO tickets ({NODE}, {REST}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
             ON CONFLICT (id) DO UPDATE SET ({NODE}, {REST}) = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        );
        let row = (
            ticket.id.as_str(),
            <&str>::from(ticket.state),
            <&str>::from(ticket.kind),
            ticket.priority,
            ticket.parent.as_ref().map(TicketId::as_str),
            TicketId::join(&ticket.needs, " "),
            &ticket.title,
            ticket.done_by.map(<&str>::from),
            ticket.created_at.to_string(),
            serde_json::to_string(&ticket.labels)?,
            serde_json::to_string(&ticket.criteria)?,
            &ticket.description,
        );
        self.0.db().execute(&query, row)?;
        Ok(())
    }

    fn refuse_cycle_through(&self, id: &TicketId) -> Result<()> {
        if let Some(cycle) = Graph::new(&self.nodes()?).cycle_through(id) {
            bail!(
                Failure::refused(format!(
                    "that would make a dependency cycle: {}",
                    TicketId::join(&cycle, " waits for ")
                ))
                .hint("to see what it needs now", ["show", cycle[1].as_str()])
            );
        }
        Ok(())
    }
}

impl Tracker for Builtin {
    fn find(&self, typed: &str) -> Result<Ticket> {
        let name = typed.trim().trim_start_matches('#');
        let found = match name.parse::<u32>() {
            // Numbers run on across a change of prefix, so one still names a single ticket.
            Ok(number) => {
                let query = format!("SELECT {NODE}, {REST} FROM tickets WHERE position = ?");
                self.rows(&query, [number], read_ticket)?.pop()
            }
            Err(_) => self.lookup(name)?,
        };
        Ok(found.ok_or_else(|| {
            Failure::error(format!("there is no ticket '{typed}'")).hint("to see them all", ["list"])
        })?)
    }

    fn create(&self, draft: Draft) -> Result<TicketId> {
        self.0.atomically(|| {
            let number: u32 =
                self.0
                    .db()
                    .query_row("SELECT ifnull(max(position), 0) + 1 FROM tickets", [], |row| row.get(0))?;
            let prefix = self
                .prefix()?
                .context(Failure::error("setup is unfinished").hint("to finish it", ["init"]))?;
            let id = TicketId::new(format!("{prefix}-{number}"));
            let Draft { title, description, state, priority, kind, parent, needs, labels, criteria, blocks } =
                draft;
            // Nothing needs a new ticket yet, so only its epic can close a cycle.
            let may_close_cycle = parent.is_some() && !needs.is_empty();
            let created_at = Timestamp::from_second(Timestamp::now().as_second())?;
            self.write(&Ticket {
                id: id.clone(),
                title,
                state,
                priority,
                kind,
                parent,
                needs,
                labels,
                description,
                criteria,
                done_by: None,
                created_at,
            })?;
            if may_close_cycle {
                self.refuse_cycle_through(&id)?;
            }
            if let Some(blocked) = blocks {
                self.update(&blocked, &mut |ticket| {
                    ticket.needs.push(id.clone());
                    Ok(())
                })?;
            }
            Ok(id)
        })
    }

    fn update(&self, id: &TicketId, change: &mut dyn FnMut(&mut Ticket) -> Result<()>) -> Result<Ticket> {
        self.0.atomically(|| {
            let before = self.get(id)?;
            let mut ticket = before.clone();
            change(&mut ticket)?;
            self.write(&ticket)?;
            if (&ticket.needs, &ticket.parent, ticket.kind) != (&before.needs, &before.parent, before.kind) {
                self.refuse_cycle_through(id)?;
            }
            Ok(ticket)
        })
    }

    fn all(&self) -> Result<Vec<Ticket>> {
        self.rows(&format!("SELECT {NODE}, {REST} FROM tickets ORDER BY position"), [], read_ticket)
    }

    fn ready(&self) -> Result<Vec<Ticket>> {
        let _snapshot = self.0.db().unchecked_transaction()?;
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
    }

    fn blockers(&self, ticket: &Ticket) -> Result<Vec<TicketId>> {
        if ticket.needs.is_empty() && ticket.parent.is_none() {
            return Ok(Vec::new());
        }
        Ok(Graph::new(&self.nodes()?).blockers(&ticket.id))
    }

    fn add_note(&self, id: &TicketId, by: Author, text: &str) -> Result<()> {
        let row = (id.as_str(), Timestamp::now().to_string(), <&str>::from(by), text);
        self.0.db().execute("INSERT INTO notes (ticket, at, author, text) VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    fn notes(&self, id: &TicketId) -> Result<Vec<Note>> {
        self.rows(
            "SELECT at, author, text FROM notes WHERE ticket = ? ORDER BY position",
            [id.as_str()],
            |row| Ok(Note { at: text(row, 0)?.parse()?, by: text(row, 1)?.parse()?, text: row.get(2)? }),
        )
    }
}

fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

fn read_node(row: &Row) -> Result<Node> {
    Ok(Node {
        id: TicketId::new(text(row, 0)?),
        state: text(row, 1)?.parse()?,
        kind: text(row, 2)?.parse()?,
        priority: row.get(3)?,
        parent: row.get::<_, Option<String>>(4)?.map(TicketId::new),
        needs: text(row, 5)?.split_ascii_whitespace().map(TicketId::new).collect(),
    })
}

fn read_ticket(row: &Row) -> Result<Ticket> {
    let Node { id, state, kind, priority, parent, needs } = read_node(row)?;
    Ok(Ticket {
        id,
        state,
        kind,
        priority,
        parent,
        needs,
        title: row.get(6)?,
        done_by: row.get_ref(7)?.as_str_or_null()?.map(str::parse).transpose()?,
        created_at: text(row, 8)?.parse()?,
        labels: serde_json::from_str(text(row, 9)?)?,
        criteria: serde_json::from_str(text(row, 10)?)?,
        description: row.get(11)?,
    })
}
