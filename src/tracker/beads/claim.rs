//! Taking a ticket so that no other clone can. The assignee is the lock.

use anyhow::{Context, Result, bail};

use super::Beads;
use crate::error::Failure;
use crate::repo::branch_ref;
use crate::store::Store;
use crate::ticket::{State, TicketId};
use crate::tracker::record::Record;

const CLONE_KEY: &str = "clone";
const CLONE_MARK: &str = " (git tf ";

impl Beads {
    /// Gives this clone the name by which it signs its claims, unless it has one.
    pub fn name_clone(store: &Store) -> Result<()> {
        store.atomically(|| match store.meta(CLONE_KEY)? {
            Some(_) => Ok(()),
            None => store.set_meta(CLONE_KEY, &format!("{:08x}", fastrand::u32(..))),
        })
    }

    pub(super) fn clone_name(&self) -> Result<String> {
        self.store
            .meta(CLONE_KEY)?
            .context(Failure::error("setup is unfinished").hint("to finish it", ["init"]))
    }

    /// Who bd would say is acting.
    pub(super) fn user(&self) -> Result<String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let user = match variable("BEADS_ACTOR") {
            None => self.git(["config", "user.name"]).optional()?.or_else(|| variable("USER")),
            actor => actor,
        };
        Ok(user.unwrap_or_else(|| "someone".into()))
    }

    fn assignee_suffix(&self) -> Result<String> {
        Ok(format!("{CLONE_MARK}{})", self.clone_name()?))
    }

    pub(super) fn is_assigned_to_other_clone(&self, record: &Record) -> Result<bool> {
        let holder = record.text("assignee");
        Ok(holder.contains(CLONE_MARK) && !holder.ends_with(&self.assignee_suffix()?))
    }

    pub(super) fn refuse_if_held_elsewhere(&self, record: &Record) -> Result<()> {
        if is_under_way(record) && self.is_assigned_to_other_clone(record)? {
            bail!(taken(&TicketId::new(&record.id), record.text("assignee")));
        }
        Ok(())
    }

    /// Makes this clone the assignee, or refuses. Of two that try at once, the server lets one through.
    pub(super) fn assign_to_this_clone(&self, record: &Record) -> Result<()> {
        let (id, holder) = (TicketId::checked(&record.id)?, record.text("assignee"));
        let assignee_suffix = self.assignee_suffix()?;
        if holder.ends_with(&assignee_suffix) {
            return Ok(());
        }
        let user = self.user()?;
        let me = format!("{user}{assignee_suffix}");
        let has_won = if holder.is_empty() {
            match self.bd("update")?.switch("claim").flag("actor", &me).operands([id.as_str()]).attempt()? {
                Ok(_) => true,
                // The loser of a race gets one of several errors, so the ticket is asked instead.
                Err(_) if !self.fetch_one(&id)?.text("assignee").is_empty() => false,
                Err(complaint) => bail!(Failure::from(complaint)),
            }
        } else if !is_under_way(record) || self.was_begun_here(record, &user)? {
            self.swap_assignee(&id, holder, &me)?
        } else {
            bail!(taken(&id, holder));
        };
        if !has_won {
            bail!(taken(&id, self.fetch_one(&id)?.text("assignee")));
        }
        Ok(())
    }

    /// Whether this user began it with another tool, or its branch is in this repository.
    fn was_begun_here(&self, record: &Record, user: &str) -> Result<bool> {
        let holder = record.text("assignee");
        let has_branch = |branch: String| {
            self.git(["show-ref", "--quiet", "--verify", &branch_ref(&branch)])
                .output()
                .map(|git| git.status.success())
        };
        Ok(!holder.contains(CLONE_MARK)
            && (holder == user || record.markers().branch.map_or(Ok(false), has_branch)?))
    }

    /// Replaces the assignee, since `--claim` refuses any assigned ticket. The edit lock keeps other clones out.
    /// Returns false if bd can tell that the assignee is no longer `from`.
    fn swap_assignee(&self, id: &TicketId, from: &str, to: &str) -> Result<bool> {
        let mut bd = self.bd("update")?.flag("assignee", to).flag("status", "in_progress");
        if self.has_flag("update", "if-assignee")? {
            bd = bd.flag("if-assignee", from);
        }
        match bd.operands([id.as_str()]).attempt()? {
            Ok(_) => Ok(true),
            Err(_) if self.fetch_one(id)?.text("assignee") != from => Ok(false),
            Err(complaint) => bail!(Failure::from(complaint)),
        }
    }
}

/// Whether the ticket was closed in bd while a clone had it in progress.
/// bd's instructions tell an agent to close its ticket, but that is a claim: git tf has landed nothing.
pub(super) fn is_closed_unlanded(record: &Record) -> bool {
    record.ours.state == Some(State::InProgress) && record.state().is_some_and(|state| !state.blocks())
}

fn is_under_way(record: &Record) -> bool {
    record.state() == Some(State::InProgress) || is_closed_unlanded(record)
}

fn taken(id: &TicketId, holder: &str) -> Failure {
    Failure::refused(format!(
        "{id} is claimed by {}",
        if holder.is_empty() { "someone else" } else { holder }
    ))
    .hint("if nobody works on it any more, release it with", ["move", id.as_str(), "backlog"])
    .hint("to see what is free", ["ready"])
}
