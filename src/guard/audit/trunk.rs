//! Following trunk through the hooks' log, and judging the moves that are missing from it.

use std::slice::from_ref;

use anyhow::Result;

use super::finding::Finding;
use crate::guard::trunk_log::{Cursor, UnseenMove};
use crate::ledger::{Ledger, TicketCommit};
use crate::store::Store;

/// The key of the cursor among the store's metadata.
const CURSOR: &str = "audited_trunk";

fn stored_cursor(store: &Store) -> Result<Option<Cursor>> {
    Ok(store.meta(CURSOR)?.map(|json| serde_json::from_str(&json)).transpose()?)
}

/// The branch that the audit last followed.
pub fn followed_trunk(store: &Store) -> Option<String> {
    Some(stored_cursor(store).ok()??.branch)
}

/// Returns a finding for each unseen move since the last call that brought a ticket's commits, or that came
/// while a ticket's code was running. Any other is a person's, by a tool that runs no hooks.
pub fn follow(ledger: &Ledger) -> Result<Vec<Finding>> {
    let common_dir = &ledger.repo.common_dir;
    let stored = stored_cursor(ledger.store)?;
    let mut cursor = match &stored {
        Some(cursor) if cursor.branch == ledger.trunk => cursor.clone(),
        _ => Cursor::at_end(common_dir, ledger.trunk),
    };
    let mut unseen = Vec::new();
    // Again if trunk moves while the log is being read.
    loop {
        let tip = ledger.repo.tip(ledger.trunk)?;
        unseen.extend(cursor.read_on(common_dir)?);
        if tip == ledger.repo.tip(ledger.trunk)? {
            unseen.extend(tip.and_then(|tip| cursor.arrive_at(&tip)));
            break;
        }
    }
    let mut findings = Vec::new();
    for unseen_move in unseen {
        findings.extend(judge(ledger, unseen_move)?);
    }
    if Some(&cursor) != stored.as_ref() {
        ledger.store.set_meta(CURSOR, &serde_json::to_string(&cursor)?)?;
    }
    Ok(findings)
}

fn judge(ledger: &Ledger, UnseenMove { from, to }: UnseenMove) -> Result<Option<Finding>> {
    if !ledger.repo.has(&to)? || ledger.is_attested(&from, &to)? {
        return Ok(None);
    }
    ledger.record_all(Some(&from))?;
    let mut commits = ledger.unverified(from_ref(&to), from_ref(&from))?;
    commits.retain(|commit| !commit.is_excused);
    let tickets = TicketCommit::tickets(&commits);
    let is_watched = ledger.store.watch_folder()?.read_dir()?.next().is_some();
    if tickets.is_empty() && !is_watched {
        return Ok(None);
    }
    Ok(Some(Finding::Trunk { branch: ledger.trunk.into(), from, to, tickets }))
}
