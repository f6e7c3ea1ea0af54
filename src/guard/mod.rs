//! What the hooks decide, their installation, and the audit of what got past them.

pub mod audit;
pub mod hooks;
mod recovery;
mod rules;
pub mod tool_use;
mod transaction;

use std::path::Path;

use anyhow::{Result, bail};

pub use rules::Overridden;
pub use transaction::Transaction;

use crate::error::Failure;
use crate::ledger::Ledger;
use crate::process::Actor;
use crate::repo::{Key, Repo};
use crate::store::Store;

/// Judges a transaction that git has prepared. An error refuses it.
pub fn prepared(repo: &Repo, transaction: &Transaction) -> Result<Option<Overridden>> {
    let Some(trunk) = repo.setting(Key::Trunk) else { return Ok(None) };
    let changes = transaction.changes(repo, &trunk)?;
    let judged = match Store::open(&repo.common_dir) {
        Ok(store) => rules::judge(&Ledger { repo, store: &store, trunk: &trunk }, &changes),
        Err(cause) => rules::judge_by_refs(repo, &trunk, &changes, cause).map(|()| None),
    };
    recovery::follow_up(repo, &changes, transaction.git_pid, judged)
}

/// Takes note of a transaction that git has carried out.
pub fn committed(repo: &Repo, transaction: &Transaction) -> Result<()> {
    let Some(trunk) = repo.setting(Key::Trunk).filter(|_| Store::exists(&repo.common_dir)) else {
        return Ok(());
    };
    let ledger = Ledger { repo, store: &Store::open(&repo.common_dir)?, trunk: &trunk };
    if let Some(tip) = transaction.new_tip_of(&trunk) {
        audit::log_trunk_move(&repo.common_dir, None, Some(tip))?;
    }
    for (ticket, workspace) in ledger.store.workspaces()? {
        if let Some(tip) = transaction.new_tip_of(&workspace.branch) {
            ledger.observe(&ticket, tip)?;
        }
    }
    Ok(())
}

pub fn refuse_push_by_agent(common_dir: &Path) -> Result<()> {
    if let Actor::Agent(id) = Actor::in_repository(common_dir) {
        bail!(
            Failure::refused(format!("the agent of {id} may not push; git tf lands its commits"))
                .hint("to check the work", ["verify", id.as_str()])
        );
    }
    Ok(())
}
