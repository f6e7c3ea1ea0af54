//! The built-in tracker, whose tickets are in the store.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::{Choose, Entry, Tracker, no_such_ticket, refuse_cycle_through};
use crate::error::Failure;
use crate::store::{Store, TicketKey, Workspace};
use crate::ticket::{ALIAS_PREFIX, Author, Draft, Graph, Knowledge, Node, Note, Ticket, TicketId};

const PREFIX_KEY: &str = "prefix";
/// Numbers run on across a change of prefix, so one still names a single ticket.
const LAST_NUMBER_KEY: &str = "last-number";
/// A longer number in an imported id is a hash that happens to have no letter.
const HIGHEST_IMPORTED_NUMBER: u32 = 999_999;

pub struct Builtin(pub Rc<Store>);

impl Builtin {
    /// What the ids of new tickets start with.
    pub fn prefix(&self) -> Result<Option<String>> {
        self.0.meta(PREFIX_KEY)
    }

    pub fn set_prefix(&self, prefix: &str) -> Result<()> {
        self.0.set_meta(PREFIX_KEY, prefix)
    }

    /// Keeps new tickets from getting any of `names` that is a number, or a lower number.
    pub fn reserve_numbers<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let numbers = names.filter_map(|name| name.parse::<u32>().ok());
        let highest = numbers.filter(|number| *number <= HIGHEST_IMPORTED_NUMBER).max().unwrap_or(0);
        if highest > self.last_number()? {
            self.0.set_meta(LAST_NUMBER_KEY, &highest.to_string())?;
        }
        Ok(())
    }

    fn last_number(&self) -> Result<u32> {
        match self.0.meta(LAST_NUMBER_KEY)? {
            Some(number) => Ok(number.parse()?),
            None => Ok(0),
        }
    }

    fn lookup(&self, id: &TicketId) -> Result<Option<Ticket>> {
        Ok(self.0.tickets_matching(TicketKey::Id(id.as_str()))?.pop())
    }

    fn entry(&self, ticket: Ticket) -> Result<Entry> {
        let notes = self.0.notes(&ticket.id)?;
        let kept = self.0.kept_fields(&ticket.id)?.unwrap_or_default();
        Ok(Entry { ticket, notes, kept })
    }

    fn next_id(&self) -> Result<TicketId> {
        let prefix = self.id_prefix()?;
        let mut number = self.last_number()?;
        loop {
            number += 1;
            let id = TicketId::new(format!("{prefix}-{number}"));
            if self.0.node(&id)?.is_none() {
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
        let with_prefix = format!("{}-{name}", self.id_prefix()?);
        let suffix = format!("-{name}");
        let keys = [
            TicketKey::Alias(name.strip_prefix(ALIAS_PREFIX).unwrap_or(name)),
            TicketKey::Id(name),
            TicketKey::Id(&with_prefix),
            TicketKey::IdSuffix(&suffix),
        ];
        for key in keys {
            let mut found = self.0.tickets_matching(key)?;
            if let [first, second, ..] = &found[..] {
                bail!(
                    Failure::error(format!("'{typed}' could be {} or {}", first.id, second.id))
                        .hint("use the whole id, as in", ["show", first.id.as_str()])
                );
            }
            if let Some(ticket) = found.pop() {
                return Ok(ticket);
            }
        }
        bail!(no_such_ticket(typed))
    }

    fn get(&self, id: &TicketId) -> Result<Ticket> {
        Ok(self.lookup(id)?.ok_or_else(|| no_such_ticket(id.as_str()))?)
    }

    fn entries(&self, ids: &[TicketId]) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for id in ids {
            if let Some(ticket) = self.lookup(id)? {
                entries.push(self.entry(ticket)?);
            }
        }
        Ok(entries)
    }

    fn create(&self, draft: Draft) -> Result<TicketId> {
        self.0.atomically(|| {
            let blocks = draft.blocks.clone();
            let ticket = draft.into_ticket(self.next_id()?);
            self.0.save_ticket(&ticket)?;
            // Nothing needs a new ticket yet, so only its epic can close a cycle.
            if ticket.parent.is_some() && !ticket.needs.is_empty() {
                refuse_cycle_through(&ticket.id, &self.0.nodes()?)?;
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
            self.0.save_ticket(&ticket)?;
            if ticket.waits_for_more_than(&before) {
                refuse_cycle_through(id, &self.0.nodes()?)?;
            }
            Ok(ticket)
        })
    }

    fn trust(&self, allowed: &Ticket) -> Result<()> {
        self.update(&allowed.id, &mut |ticket| {
            ticket.trust(|criterion, command| allowed.check_for(criterion) == Some(command));
            Ok(())
        })?;
        Ok(())
    }

    fn claim(&self, id: &TicketId, _: &Workspace) -> Result<Ticket> {
        self.update(id, &mut super::start)
    }

    fn all(&self) -> Result<Vec<Ticket>> {
        self.0.tickets()
    }

    fn all_entries(&self) -> Result<Vec<Entry>> {
        self.0.consistently(|| self.all()?.into_iter().map(|ticket| self.entry(ticket)).collect())
    }

    fn add(&self, choose: Choose) -> Result<()> {
        self.0.atomically(|| {
            let prefix = format!("{}-", self.id_prefix()?);
            let existing = self.all()?;
            let added = choose(&existing)?;
            let mut short_names = Vec::new();
            for Entry { ticket, notes, kept } in &added {
                self.0.save_ticket(ticket)?;
                for note in notes {
                    self.0.add_note(&ticket.id, note)?;
                }
                self.0.add_kept_fields(&ticket.id, kept)?;
                let id = ticket.id.as_str();
                short_names.push(id.strip_prefix(&prefix).unwrap_or(id));
                short_names.extend(ticket.alias());
            }
            if let (Some(oldest_added), Some(newest)) = (added.first(), existing.last())
                && oldest_added.ticket.created_at < newest.created_at
            {
                self.0.sort_tickets_by_age()?;
            }
            self.reserve_numbers(short_names.into_iter())
        })
    }

    fn ready(&self) -> Result<Vec<Ticket>> {
        self.0.consistently(|| {
            let nodes = self.0.nodes()?;
            self.0.backlog_tickets(Graph::new(&nodes).ready().into_iter().map(|node| &node.id))
        })
    }

    fn blockers(&self, ticket: &Ticket) -> Result<Vec<TicketId>> {
        // Only its ancestors and what they need matter, however large the backlog is.
        let mut nodes = Vec::new();
        let mut visited = HashSet::new();
        let mut next = Some(Node::from(ticket));
        while let Some(node) = next
            && visited.insert(node.id.clone())
        {
            for need in &node.needs {
                nodes.extend(self.0.node(need)?);
            }
            next = match &node.parent {
                Some(parent) => self.0.node(parent)?,
                None => None,
            };
            nodes.push(node);
        }
        Ok(Graph::new(&nodes).blockers(&ticket.id))
    }

    fn add_note(&self, id: &TicketId, by: Author, text: &str) -> Result<()> {
        self.0.add_note(id, &Note { at: Timestamp::now(), by, text: text.into() })
    }

    fn knowledge(&self) -> Result<Vec<Knowledge>> {
        self.0.knowledge()
    }

    fn remember(&self, entries: &[Knowledge]) -> Result<()> {
        self.0.atomically(|| entries.iter().try_for_each(|entry| self.0.save_knowledge(entry)))
    }

    fn forget(&self, key: &str) -> Result<()> {
        self.0.remove_knowledge(key)
    }
}
