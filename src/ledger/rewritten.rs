//! What has become of a landing after a rebase, a squash, a reset or a revert.

use std::collections::HashSet;
use std::slice::from_ref;

use anyhow::Result;

use super::{Candidate, Ledger};
use crate::repo::{Headline, Oid};
use crate::ticket::TicketId;

/// The store's key for the last commit of trunk that `git tf push` verified.
const VERIFIED_AGAIN: &str = "verified_again";
/// The store's key for the landing that was the newest at that time.
const NEWEST_LANDING_VERIFIED: &str = "newest_landing_verified";
/// The bounds of a search: so many of the newest landings, among so many commits.
const MOST_LANDINGS: u32 = 200;
const MOST_COMMITS: usize = 5_000;

/// A landing that some commits hold.
pub struct Carried {
    pub ticket: TicketId,
    /// The commit that stands for it now.
    pub commit: Oid,
    /// That is a copy, which nobody has verified.
    pub is_rewritten: bool,
}

impl Ledger<'_> {
    /// The landings among the commits that `tip` reaches and `hidden` do not, newest first.
    pub fn landings_in(&self, tip: &Oid, hidden: &[Oid]) -> Result<Vec<Carried>> {
        let landings = self.store.newest_attested(MOST_LANDINGS)?;
        if landings.is_empty() {
            return Ok(Vec::new());
        }
        let mut commits = self.repo.headlines(tip, hidden, MOST_COMMITS)?;
        let mut carried = Vec::new();
        let mut seen = HashSet::new();
        // Once `hidden` is found to have one landing, it has the older ones too.
        let mut hidden_has_the_rest = commits.is_empty();
        for (landed, ticket) in landings {
            let landed: Oid = landed.parse()?;
            let Some(last) = self.last_own_commit(&landed)? else { continue };
            let is_newest_of_ticket = seen.insert(ticket.clone());
            let is_whole = commits.iter().any(|commit| commit.oid == landed);
            let is_it = |commit: &Headline| {
                if is_whole { commit.oid == last.oid } else { commit.may_be_copy_of(&last) }
            };
            if let Some(index) = commits.iter().position(is_it) {
                let copy = commits.remove(index).oid;
                carried.push(Carried {
                    ticket,
                    commit: if is_whole { landed } else { copy },
                    is_rewritten: !is_whole,
                });
            } else if !hidden_has_the_rest && is_newest_of_ticket && self.landed_on_trunk(&landed)? {
                // After a squash or a new wording, only the files can tell.
                hidden_has_the_rest = self.any_keeps_change(hidden, &landed)?;
                if !hidden_has_the_rest && self.repo.keeps_change(tip, &landed)? {
                    carried.push(Carried { ticket, commit: tip.clone(), is_rewritten: true });
                }
            }
        }
        Ok(carried)
    }

    fn landed_on_trunk(&self, landed: &Oid) -> Result<bool> {
        Ok(self.store.attested_base(landed)?.is_none_or(|base| base == self.trunk))
    }

    fn any_keeps_change(&self, tips: &[Oid], landed: &Oid) -> Result<bool> {
        for tip in tips {
            if self.repo.has(tip)? && self.repo.keeps_change(tip, landed)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The last commit of trunk that was seen green with the rewritten landings in it.
    pub fn verified_again(&self) -> Result<Option<Oid>> {
        self.store.meta(VERIFIED_AGAIN)?.map(|hex| hex.parse()).transpose()
    }

    pub fn note_verified_again(&self, commit: &Oid) -> Result<()> {
        if let Some((landed, _)) = self.newest_on_trunk()? {
            self.store.set_meta(NEWEST_LANDING_VERIFIED, landed.as_str())?;
        }
        self.store.set_meta(VERIFIED_AGAIN, commit.as_str())
    }

    /// The ticket of the newest landing, if the commits `pushed` lack it and no push has verified trunk since.
    /// Trunk may then hold it in a form that `landings_in` cannot recognise.
    pub fn maybe_unpushed(&self, pushed: &[Oid]) -> Result<Option<TicketId>> {
        let Some((landed, ticket)) = self.newest_on_trunk()? else { return Ok(None) };
        let needs_no_verification =
            self.store.meta(NEWEST_LANDING_VERIFIED)?.is_some_and(|hex| hex == landed.as_str())
                || !self.repo.has(&landed)?
                || self.repo.rev_list(from_ref(&landed), pushed).arg("-1").oids()?.is_empty()
                || self.any_keeps_change(pushed, &landed)?;
        Ok((!needs_no_verification).then_some(ticket))
    }

    fn newest_on_trunk(&self) -> Result<Option<(Oid, TicketId)>> {
        for (landed, ticket) in self.store.newest_attested(MOST_LANDINGS)? {
            let landed = landed.parse()?;
            if self.landed_on_trunk(&landed)? {
                return Ok(Some((landed, ticket)));
            }
        }
        Ok(None)
    }

    /// The commit of `tip` that stands for the commit `landed` now, if there is one.
    pub fn follow(&self, landed: &Oid, tip: &Oid) -> Result<Option<Oid>> {
        if self.repo.contains(tip, landed)? {
            return Ok(Some(landed.clone()));
        }
        let Some(last) = self.last_own_commit(landed)? else { return Ok(None) };
        let before = self.repo.parents(landed)?;
        let commits =
            self.repo.headlines(tip, before.first().map(from_ref).unwrap_or_default(), MOST_COMMITS)?;
        Ok(commits.into_iter().find(|commit| commit.may_be_copy_of(&last)).map(|commit| commit.oid))
    }

    /// Whether the work of a landing is gone from `tip`, and not because later work replaced it.
    pub fn is_undone(&self, Candidate { trunk, merge, .. }: &Candidate, tip: &Oid) -> Result<bool> {
        let Some(last) = self.last_own_commit(merge)? else { return Ok(false) };
        // The landing itself, a copy, a squash that lists it and a revert all have one of these subjects in them.
        let subjects = [self.repo.headline(merge)?.subject, last.subject];
        let mentions = self.repo.rev_list(from_ref(tip), from_ref(trunk)).args(["-1", "--fixed-strings"]);
        let newest = mentions.args(subjects.map(|subject| format!("--grep={subject}"))).oids()?.pop();
        if let Some(newest) = newest
            && !self.repo.headline(&newest)?.subject.to_lowercase().starts_with("revert")
        {
            return Ok(false);
        }
        Ok(!self.repo.keeps_change(tip, merge)?)
    }

    /// The newest commit of a landing that a rebase keeps, which is any but a merge. None if git has pruned it.
    fn last_own_commit(&self, landed: &Oid) -> Result<Option<Headline>> {
        if !self.repo.has(landed)? {
            return Ok(None);
        }
        let mut commit = self.repo.headline(self.repo.parents(landed)?.get(1).unwrap_or(landed))?;
        while commit.is_merge {
            commit = self.repo.headline(&self.repo.parents(&commit.oid)?[0])?;
        }
        Ok(Some(commit))
    }
}
