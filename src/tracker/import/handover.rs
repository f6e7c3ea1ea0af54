//! Moving the tickets from one tracker to the other, which may hold them from an earlier move.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::{Backlog, Outcome};
use crate::repo::digest;
use crate::store::Store;
use crate::ticket::{Note, Ticket, TicketId};
use crate::tracker::{Entry, Tracker};

const LAST_MOVE_KEY: &str = "last-move";
const CHANGED_IN_BOTH: &str = "different in the two trackers, and left as this one has them";

/// A digest of each ticket and piece of knowledge, by its id or key.
#[derive(Default, Serialize, serde::Deserialize)]
struct Versions {
    tickets: HashMap<TicketId, String>,
    knowledge: HashMap<String, String>,
}

fn version(value: &impl Serialize) -> Result<String> {
    digest(&serde_json::to_vec(value)?)
}

impl Backlog {
    /// All that `tracker` holds, to be moved to another on this machine. Checks stay trusted.
    pub fn of(tracker: &dyn Tracker) -> Result<Self> {
        Ok(Self { entries: tracker.all_entries()?, knowledge: tracker.knowledge()?, ..Self::default() })
    }

    /// What has changed since the last move replaces the copy in `tracker`, unless that has changed
    /// too: other clones may have gone on using it.
    pub fn hand_over(mut self, tracker: &dyn Tracker, store: &Store) -> Result<Outcome> {
        let last: Versions = match store.meta(LAST_MOVE_KEY)? {
            Some(json) => serde_json::from_str(&json)?,
            None => Versions::default(),
        };
        let mut now = Versions::default();
        let mut copies: HashMap<_, _> =
            tracker.all_entries()?.into_iter().map(|copy| (copy.ticket.id.clone(), copy)).collect();
        let mut changed = Vec::new();
        let mut notes = Vec::new();
        let mut in_both = 0;
        for entry in std::mem::take(&mut self.entries) {
            let (id, ours) = (entry.ticket.id.clone(), version(&entry.ticket)?);
            now.tickets.insert(id.clone(), ours.clone());
            let is_same_ticket = |copy: &Entry| copy.ticket.created_at == entry.ticket.created_at;
            let Some(copy) = copies.remove(&id).filter(is_same_ticket) else {
                self.entries.push(entry);
                continue;
            };
            in_both += 1;
            let (theirs, base) = (version(&copy.ticket)?, last.tickets.get(&id));
            if ours != theirs && base == Some(&theirs) {
                changed.push(entry.ticket);
            } else if ours != theirs && base != Some(&ours) {
                self.remarks.add(CHANGED_IN_BOTH, &id);
            }
            notes.push((id, missing(entry.notes, copy.notes)));
        }

        let mut reworded = Vec::new();
        for entry in &self.knowledge {
            now.knowledge.insert(entry.key.clone(), version(&entry.to_string())?);
        }
        for copy in tracker.knowledge()? {
            let theirs = Some(version(&copy.to_string())?);
            if last.knowledge.get(&copy.key) == theirs.as_ref()
                && now.knowledge.get(&copy.key) != theirs.as_ref()
            {
                reworded.push(copy.key);
            }
        }
        // Its new wording, if it has one, is then added like any that is missing.
        for key in &reworded {
            tracker.forget(key)?;
        }

        let outcome = self.add_to(tracker)?;
        replace(tracker, &changed)?;
        for (id, notes) in notes {
            for note in notes {
                tracker.add_note(&id, note.by, &note.text)?;
            }
        }
        store.set_meta(LAST_MOVE_KEY, &serde_json::to_string(&now)?)?;
        let already_here = outcome.already_here + in_both - changed.len();
        Ok(Outcome { already_here, updated: changed.len(), ..outcome })
    }
}

/// Those of `notes` that are not among `copies`. They are compared by their words alone, since
/// a tracker stamps a note with its own time.
fn missing(mut notes: Vec<Note>, copies: Vec<Note>) -> Vec<Note> {
    for copy in copies {
        if let Some(position) = notes.iter().position(|note| note.text.trim() == copy.text.trim()) {
            notes.remove(position);
        }
    }
    notes
}

fn replace(tracker: &dyn Tracker, tickets: &[Ticket]) -> Result<()> {
    // Old edges go first: with the new ones they could form a cycle.
    for new in tickets {
        tracker.update(&new.id, &mut |old| {
            old.needs.retain(|need| new.needs.contains(need));
            old.parent.take_if(|parent| Some(&*parent) != new.parent.as_ref());
            Ok(())
        })?;
    }
    for new in tickets {
        tracker.update(&new.id, &mut |old| {
            *old = new.clone();
            Ok(())
        })?;
    }
    Ok(())
}
