//! `restore`: putting a lost store back, and squaring it with what git remembers.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use crate::repo::Repo;
use crate::store::{RestoreFrom, Salvage, Store};
use crate::ticket::TicketId;
use crate::tracker::{Backend, Builtin};

pub struct RestoreReport {
    /// The copy that the store was made from.
    pub source: Option<PathBuf>,
    pub salvage: Option<Salvage>,
    /// The folder that holds the store which was replaced.
    pub replaced: Option<PathBuf>,
    /// How many tickets the store holds now. None if the tickets are in beads.
    pub tickets: Option<usize>,
    /// Tickets that have refs in git, and that the store does not know.
    pub unknown: Vec<TicketId>,
    /// The store lacks the settings that `init` writes.
    pub needs_init: bool,
}

pub fn restore(repo: &Repo, from: RestoreFrom) -> Result<RestoreReport> {
    let restored = Store::restore(&repo.common_dir, from)?;
    let store = Rc::new(restored.store);
    let builtin = Builtin(Rc::clone(&store));
    let mut tickets = None;
    let mut unknown = Vec::new();
    if Backend::of(&store)? == Backend::Builtin {
        tickets = Some(store.nodes()?.len());
        for id in tickets_with_refs(repo)? {
            if store.node(&id)?.is_none() {
                unknown.push(id);
            }
        }
        // A new ticket with one of these ids would inherit the old one's landing and archives.
        builtin.reserve_numbers(unknown.iter().filter_map(|id| id.as_str().rsplit('-').next()))?;
    }
    Ok(RestoreReport {
        source: restored.source,
        salvage: restored.salvage,
        replaced: restored.replaced,
        tickets,
        unknown,
        needs_init: builtin.prefix()?.is_none(),
    })
}

/// The ids in refs of the form `refs/tf/KIND/ID`.
fn tickets_with_refs(repo: &Repo) -> Result<BTreeSet<TicketId>> {
    let refs = repo.refs(&["refs/tf/landed", "refs/tf/tips", "refs/tf/archive"])?;
    Ok(refs.iter().filter_map(|(name, _)| name.split('/').nth(3)).map(TicketId::new).collect())
}
