//! What the hooks decide, their installation, and the audit of what got past them.

pub mod audit;
mod changes;
mod facts;
pub mod hooks;
mod recovery;
mod refusal;
mod rules;
pub mod tool_use;
mod transaction;
mod trunk_log;

use std::path::Path;

use anyhow::{Context, Result, bail};

pub use transaction::Transaction;

use crate::error::Failure;
use crate::ledger::Ledger;
use crate::process::Actor;
use crate::repo::{Key, Repo, branch_ref};
use crate::store::Store;
use crate::ticket::TicketId;
use changes::{Changes, Move, Requester};
use rules::{Facts, Ruling};

/// A refusal that a person has overridden.
pub struct Overridden {
    pub tickets: Vec<TicketId>,
    pub refusal: String,
}

pub enum Decision {
    Allow(Vec<Overridden>),
    Refuse(Failure),
}

/// Trunk's name. A config that has lost it, or cannot be read, does not switch the guard off.
fn trunk(repo: &Repo) -> Result<String> {
    let configured = repo.setting(Key::Trunk).filter(|name| !name.trim().is_empty());
    let unset = || Failure::error("no trunk is set").hint("to find it", ["init"]);
    configured
        .or_else(|| hooks::last_known_trunk(repo))
        .or_else(|| audit::followed_trunk(&Store::open(&repo.common_dir).ok()?))
        .with_context(unset)
}

/// Judges a transaction that git has prepared. An error means that not even the refs could be read; the
/// hook's script then asks git itself.
pub fn prepared(repo: &Repo, mut transaction: Transaction) -> Result<Decision> {
    let trunk = trunk(repo)?;
    if repo.ignores_case() {
        transaction.respell(&guarded_refs(repo, &trunk));
    }
    let changes = transaction.changes(repo, &trunk)?;
    let mut decision = decide(repo, &trunk, &changes)
        .unwrap_or_else(|cause| decide_without_ledger(repo, &trunk, &changes, cause));
    for base in hooks::last_known_bases(repo).iter().filter(|base| **base != trunk) {
        let Decision::Allow(overridden) = &mut decision else { break };
        let changes = transaction.changes(repo, base)?.limited_to(base);
        match decide_for_base(repo, &trunk, base, &changes)
            .unwrap_or_else(|cause| decide_without_ledger(repo, base, &changes, cause))
        {
            Decision::Allow(more) => overridden.extend(more),
            refusal => decision = refusal,
        }
    }
    match &mut decision {
        Decision::Refuse(failure) => recovery::undo(repo, &changes, transaction.git_pid, failure),
        // A full disk is no reason to refuse: at worst the audit asks about this change later.
        Decision::Allow(_) => drop(note_allowed(repo, &trunk, &transaction, &changes)),
    }
    Ok(decision)
}

/// Trunk, the bases and the tickets' branches. A store that cannot be read is dealt with later.
fn guarded_refs(repo: &Repo, trunk: &str) -> Vec<String> {
    let workspaces = Store::open(&repo.common_dir).and_then(|store| store.workspaces()).unwrap_or_default();
    let mut branches = vec![trunk.to_owned()];
    branches.extend(hooks::last_known_bases(repo));
    branches.extend(workspaces.into_iter().map(|(_, workspace)| workspace.branch));
    branches.iter().map(|branch| branch_ref(branch)).collect()
}

fn decide(repo: &Repo, trunk: &str, changes: &Changes) -> Result<Decision> {
    let store = Store::open(&repo.common_dir)?;
    let ledger = Ledger { repo, store: &store, trunk };
    apply_rules(&ledger, &facts::gather(&ledger, changes)?)
}

/// A `base` is guarded as trunk is, for as long as a ticket is to land on it.
fn decide_for_base(repo: &Repo, trunk: &str, base: &str, changes: &Changes) -> Result<Decision> {
    if changes.effects(base).is_empty() {
        return Ok(Decision::Allow(Vec::new()));
    }
    let store = Store::open(&repo.common_dir)?;
    Ledger { repo, store: &store, trunk }.record_all(None)?;
    let ledger = Ledger { repo, store: &store, trunk: base };
    let mut facts = facts::gather(&ledger, changes)?;
    let bases = store.bases()?;
    for stake in &mut facts.stakes {
        stake
            .commits
            .retain(|commit| bases.iter().any(|(ticket, own)| *ticket == commit.ticket && own == base));
    }
    apply_rules(&ledger, &facts)
}

fn apply_rules(ledger: &Ledger, facts: &Facts) -> Result<Decision> {
    let trunk = ledger.trunk;
    match rules::judge(facts) {
        Ruling::Refuse(refusal) => Ok(Decision::Refuse(refusal.failure(trunk))),
        Ruling::Allow { excused, overridden } => {
            if !excused.is_empty() {
                ledger.excuse(&ledger.unlanded_among(&excused)?)?;
            }
            let overridden = overridden.iter().map(|refusal| Overridden {
                tickets: refusal.tickets(),
                refusal: refusal.failure(trunk).message,
            });
            Ok(Decision::Allow(overridden.collect()))
        }
    }
}

/// Refuses what may concern a ticket, and nothing else. `cause` is why the ledger gave no answer.
fn decide_without_ledger(repo: &Repo, trunk: &str, changes: &Changes, cause: anyhow::Error) -> Decision {
    let cause = match facts::concern_a_ticket(repo, trunk, changes) {
        Ok(false) => return Decision::Allow(Vec::new()),
        Ok(true) => cause.context("this concerns a ticket, and the guard cannot judge it"),
        Err(error) => error.context("this may concern a ticket, and the guard cannot judge it"),
    };
    let Failure { message, details, hints, .. } = cause.into();
    if changes.requester == (Requester::Person { overrides: true }) {
        return Decision::Allow(vec![Overridden { tickets: Vec::new(), refusal: message }]);
    }
    let failure = Failure { details, hints, ..Failure::refused(message) };
    Decision::Refuse(failure.hint("to work without the guard", ["hooks", "uninstall"]))
}

/// Leaves word of an allowed transaction for the audit, and for a refusal later in the same command.
fn note_allowed(repo: &Repo, trunk: &str, transaction: &Transaction, changes: &Changes) -> Result<()> {
    if transaction.names(trunk) {
        let name = branch_ref(trunk);
        let (from, to) = match changes.moves.iter().find(|change| change.name == name) {
            Some(Move { from, to, .. }) => (from.clone(), to.clone().or(changes.renaming.clone())),
            None => (repo.tip(trunk)?, None),
        };
        match (from, to) {
            (Some(from), to) => trunk_log::allowed(&repo.common_dir, &from, to.as_ref().unwrap_or(&from))?,
            (None, Some(to)) => trunk_log::moved(&repo.common_dir, &to)?,
            (None, None) => {}
        }
    }
    recovery::remember_deletion(repo, trunk, changes, transaction.git_pid)
}

/// Takes note of a transaction that git has carried out.
pub fn committed(repo: &Repo, transaction: &Transaction) -> Result<()> {
    if !Store::exists(&repo.common_dir) {
        return Ok(());
    }
    let trunk = trunk(repo)?;
    if let Some(tip) = transaction.new_tip_of(&trunk) {
        trunk_log::moved(&repo.common_dir, tip)?;
    }
    let ledger = Ledger { repo, store: &Store::open(&repo.common_dir)?, trunk: &trunk };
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
