//! Which rules a scan goes by. A ticket's change to them excuses nothing until a person accepts the ticket.

use std::path::Path;
use std::rc::Rc;
use std::slice::from_ref;

use anyhow::Result;

use super::Publisher;
use super::rule_files::{built_in_rules, rule_file_paths, rules_in_commit, scan_rules_differ};
use super::rules::{Origin, Rules};
use crate::error::Hint;
use crate::ledger::Ledger;
use crate::repo::{Git, Oid};
use crate::store::Store;
use crate::ticket::{State, TicketId};
use crate::tracker::Backend;

/// Why the rules of the checkout do not count as they stand.
pub enum Distrust {
    /// The ticket has landed with a change to them. `before` is the commit that it landed on.
    Unaccepted { ticket: TicketId, before: Oid },
    /// The checkout holds a ticket's work.
    TicketsCheckout(TicketId),
    /// What is pushed holds a ticket's work, which may have added `gitleaks:allow` comments.
    TicketsComments(TicketId),
    /// With the error that kept git tf from finding out.
    Unknown(String),
}

impl Distrust {
    pub fn describe(&self) -> String {
        match self {
            Self::Unaccepted { ticket, .. } => {
                format!(
                    "{ticket} changed the scan's rules and is not accepted, so the rules from before it apply too"
                )
            }
            Self::TicketsCheckout(ticket) => {
                format!("this checkout holds work on {ticket}, so trunk's rules apply too")
            }
            Self::TicketsComments(ticket) => {
                format!("this push holds work on {ticket}, so `gitleaks:allow` comments do not count")
            }
            Self::Unknown(error) => {
                format!(
                    "no allowlist counts, since git tf cannot tell whether a ticket changed the rules: {error}"
                )
            }
        }
    }

    pub fn hint(&self) -> Option<Hint> {
        let Self::Unaccepted { ticket, .. } = self else { return None };
        Some(Hint::tf("if you agree with that change", ["accept", ticket.as_str()]))
    }
}

/// A landing that changed the rule files.
struct RuleChange {
    ticket: TicketId,
    before: Oid,
    landed: Oid,
}

pub struct TrustedRules {
    pub rules: Rules,
    pub distrust: Option<Distrust>,
}

impl Publisher<'_> {
    /// The rules of the checkout, as far as no ticket has weakened them. `pushed` are the tips of a push.
    pub(super) fn trusted_rules(&self, patterns: Option<&Path>, pushed: &[Oid]) -> Result<TrustedRules> {
        let mut rules = Rules::load(self.repo, patterns)?;
        // A damaged store must not stop a clean push, so it only makes the scan stricter.
        let distrust = self
            .distrust(pushed, rules.honours_comments)
            .unwrap_or_else(|error| Some(Distrust::Unknown(format!("{error:#}"))));
        let trusted = match &distrust {
            None => return Ok(TrustedRules { rules, distrust }),
            Some(Distrust::Unaccepted { before, .. }) => Some(rules_in_commit(self.repo, before)?),
            Some(Distrust::TicketsCheckout(_)) => Some(rules_in_commit(self.repo, &self.trunk()?.oid)?),
            Some(Distrust::TicketsComments(_)) => None,
            Some(Distrust::Unknown(_)) => Some(built_in_rules(self.repo)?),
        };
        if let Some(trusted) = trusted {
            rules = with_additions(trusted, rules);
        }
        if self.unlanded_ticket(pushed).map_or(true, |ticket| ticket.is_some()) {
            rules.honours_comments = false;
        }
        Ok(TrustedRules { rules, distrust })
    }

    fn distrust(&self, pushed: &[Oid], honours_comments: bool) -> Result<Option<Distrust>> {
        let (Some(store), Ok(trunk)) = (self.store_if_any()?, self.trunk()) else { return Ok(None) };
        if let Some(change) = self.unaccepted_change(&trunk.oid)? {
            return Ok(Some(Distrust::Unaccepted { ticket: change.ticket, before: change.before }));
        }
        if let Some(ticket) = self.ticket_in_checkout(store)? {
            return Ok(Some(Distrust::TicketsCheckout(ticket)));
        }
        if !honours_comments {
            return Ok(None);
        }
        Ok(self.unlanded_ticket(pushed)?.map(Distrust::TicketsComments))
    }

    /// The rules in the commit `trunk`, or from before a change to them that is not accepted.
    pub(super) fn accepted_rules(&self, trunk: &Oid) -> Result<Rules> {
        let change = self.unaccepted_change(trunk)?;
        rules_in_commit(self.repo, change.as_ref().map_or(trunk, |change| &change.before))
    }

    /// Whether trunk still has a change to the rules from an earlier landing of `ticket`, which nobody accepted.
    pub fn has_unaccepted_rule_change(&self, ticket: &TicketId, trunk: &Oid) -> Result<bool> {
        for change in self.rule_changes()? {
            if change.ticket == *ticket && !self.was_undone(&change, trunk)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The landed changes to the rules that are not accepted, oldest first.
    fn rule_changes(&self) -> Result<Vec<RuleChange>> {
        let mut changes = Vec::new();
        let Some(store) = self.store_if_any()? else { return Ok(changes) };
        for (ticket, landed) in store.unaccepted_landings()? {
            let landed: Oid = landed.parse()?;
            // Git has pruned a landing that is on no branch.
            if !self.repo.has(&landed)? {
                continue;
            }
            let Some(before) = self.repo.parents(&landed)?.into_iter().next() else { continue };
            if scan_rules_differ(self.repo, &before, &landed)? && !self.is_done(&ticket)? {
                changes.push(RuleChange { ticket, before, landed });
            }
        }
        Ok(changes)
    }

    /// The oldest landed change to the rules that is neither accepted nor undone.
    fn unaccepted_change(&self, trunk: &Oid) -> Result<Option<RuleChange>> {
        let mut undone = Vec::new();
        for change in self.rule_changes()? {
            if self.was_undone(&change, trunk)? {
                undone.push(change);
                continue;
            }
            // The rules from before this change must not be those of another that nobody accepted.
            for earlier in undone {
                if !self.was_undone(&earlier, &change.before)? {
                    return Ok(Some(RuleChange { before: earlier.before, ..change }));
                }
            }
            return Ok(Some(change));
        }
        Ok(None)
    }

    /// Whether trunk has had the rules from before the change again, by a revert or a reset. A rebase undoes nothing.
    fn was_undone(&self, change: &RuleChange, trunk: &Oid) -> Result<bool> {
        let RuleChange { before, landed, .. } = change;
        let paths = [rule_file_paths(self.repo, before)?, rule_file_paths(self.repo, landed)?].concat();
        let changes =
            self.repo.rev_list(from_ref(trunk), from_ref(before)).args(["--first-parent", "--"]).args(paths);
        for commit in changes.oids()?.iter().chain([trunk]) {
            if !scan_rules_differ(self.repo, before, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `move ID done`, and closing the ticket in beads, accept it without an entry in the journal.
    fn is_done(&self, ticket: &TicketId) -> Result<bool> {
        let store = Rc::new(Store::open(&self.repo.common_dir)?);
        let tracker = Backend::of(&store)?.open(self.repo, &store)?;
        Ok(tracker.get_many(from_ref(ticket))?.iter().any(|ticket| ticket.state == State::Done))
    }

    /// A ticket whose work is in one of the checkouts that rules are loaded from.
    fn ticket_in_checkout(&self, store: &Store) -> Result<Option<TicketId>> {
        let workspaces = store.workspaces()?;
        if workspaces.is_empty() {
            return Ok(None);
        }
        let mut checkouts: Vec<_> = self.repo.here.iter().chain(&self.repo.main_checkout).collect();
        checkouts.dedup();
        let mut heads = Vec::new();
        for checkout in checkouts {
            if let Some((ticket, _)) =
                workspaces.iter().find(|(_, workspace)| workspace.worktree == *checkout)
            {
                return Ok(Some(ticket.clone()));
            }
            if let Some(head) = Git::new(checkout, ["rev-parse", "--quiet", "--verify", "HEAD"]).optional()? {
                heads.push(head.parse()?);
            }
        }
        self.unlanded_ticket(&heads)
    }

    /// A ticket with commits that `tips` reach and trunk does not.
    fn unlanded_ticket(&self, tips: &[Oid]) -> Result<Option<TicketId>> {
        let trunk = self.trunk()?.oid;
        if tips.iter().all(|tip| *tip == trunk) {
            return Ok(None);
        }
        let ledger = Ledger { repo: self.repo, store: self.store()?, trunk: &self.trunk_name()? };
        ledger.record_all(None)?;
        Ok(ledger.unverified(tips, &[trunk])?.into_iter().next().map(|commit| commit.ticket))
    }
}

/// `trusted`, with the project's rules and the private patterns of `newer`. These can only report more, and the user
/// may have added them since.
fn with_additions(trusted: Rules, mut newer: Rules) -> Rules {
    newer.all.retain(|rule| rule.origin != Origin::BuiltIn);
    newer.honours_comments &= trusted.honours_comments;
    let first_trusted_allowlist = newer.allowlists.len();
    newer.allowlists.extend(trusted.allowlists);
    for mut rule in trusted.all {
        for position in &mut rule.allowlists {
            *position += first_trusted_allowlist;
        }
        newer.all.push(rule);
    }
    newer
}
