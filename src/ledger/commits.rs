//! A ticket's commits: the first-parent commits that its branch was the first to hold, and that
//! trunk did not have at the time.

use std::slice::from_ref;

use anyhow::Result;

use super::{Ledger, landed_ref, tip_ref};
use crate::repo::{Oid, branch_ref};
use crate::store::SeenBranch;
use crate::ticket::TicketId;

/// One that has not landed.
pub struct TicketCommit {
    pub oid: Oid,
    pub ticket: TicketId,
    /// A person has let it onto trunk.
    pub is_excused: bool,
}

impl TicketCommit {
    pub fn tickets(commits: &[Self]) -> Vec<TicketId> {
        let mut tickets: Vec<_> = commits.iter().map(|commit| commit.ticket.clone()).collect();
        tickets.sort();
        tickets.dedup();
        tickets
    }
}

impl Ledger<'_> {
    /// Where the ticket's branch was when it was last looked at.
    pub fn seen_tip(&self, ticket: &TicketId) -> Result<Option<Oid>> {
        self.store.seen_tip(ticket)
    }

    /// The branch that the ticket lands on.
    pub fn base_of(&self, ticket: &TicketId) -> Result<String> {
        let own = self.store.bases()?.into_iter().find(|(id, _)| id == ticket);
        Ok(own.map_or_else(|| self.trunk.into(), |(_, base)| base))
    }

    /// The option of `rev-list` that leaves out what any remote has on `branch`.
    fn not_on_remotes(&self, branch: &str) -> Vec<String> {
        let config = self.repo.gix().config_snapshot();
        let tracked = config.string(format!("branch.{branch}.merge").as_str()).map(|name| name.to_string());
        let names =
            [branch].into_iter().chain(tracked.as_ref().and_then(|name| name.strip_prefix("refs/heads/")));
        let globs = names.map(|name| format!("--glob=refs/remotes/*/{name}"));
        ["--not".into()].into_iter().chain(globs).chain(["--not".into()]).collect()
    }

    /// `trunk` stands in for trunk and its reflog, when those are not to be trusted.
    fn record(&self, ticket: &TicketId, tip: &Oid, seen: Option<Oid>, trunk: Option<&Oid>) -> Result<()> {
        let base = self.base_of(ticket)?;
        let list = |hidden: &[Oid]| {
            let list = self.repo.rev_list(from_ref(tip), hidden).arg("--first-parent");
            list.args(self.not_on_remotes(self.trunk)).args(self.not_on_remotes(&base)).oids()
        };
        let now = self.repo.tip(self.trunk)?;
        let mut hidden: Vec<_> = trunk.or(now.as_ref()).cloned().into_iter().chain(seen).collect();
        if base != self.trunk {
            hidden.extend(self.repo.tip(&base)?);
        }
        let mut commits = if hidden.contains(tip) { Vec::new() } else { list(&hidden)? };
        if !commits.is_empty() && trunk.is_none() && now.is_some() {
            hidden.extend(self.repo.former_tips(self.trunk, 0)?);
            commits = list(&hidden)?;
        }
        self.store.add_ticket_commits(ticket, &commits, tip)
    }

    /// Catches up with every ticket's branch, in the order of pickup, and returns their tips. It writes
    /// no ref, so it can be called while git holds its locks.
    pub fn record_all(&self, trunk: Option<&Oid>) -> Result<Vec<(TicketId, Oid)>> {
        let branches = self.store.seen_branches()?;
        let names: Vec<_> = branches.iter().map(|seen| branch_ref(&seen.branch)).collect();
        let mut tips = Vec::new();
        for (SeenBranch { ticket, tip: seen, .. }, tip) in
            branches.into_iter().zip(self.repo.resolve_all(&names)?)
        {
            let Some(tip) = tip else { continue };
            if seen.as_ref() != Some(&tip) {
                self.record(&ticket, &tip, seen, trunk)?;
            }
            tips.push((ticket, tip));
        }
        Ok(tips)
    }

    /// Records what the ticket's branch holds now that it is at `tip`, and keeps that from being lost.
    pub fn observe(&self, ticket: &TicketId, tip: &Oid) -> Result<()> {
        let seen = self.seen_tip(ticket)?;
        if seen.as_ref() != Some(tip) {
            self.record(ticket, tip, seen, None)?;
        }
        let name = tip_ref(ticket);
        if self.owner(tip)?.is_some() && self.repo.resolve(&name)?.as_ref() != Some(tip) {
            self.repo.git(["update-ref", "--create-reflog", &name, tip.as_str()]).without_hooks().run()?;
        }
        Ok(())
    }

    /// Notes that what the ticket's branch holds so far was there before the ticket.
    pub fn mark_brought(&self, ticket: &TicketId) -> Result<()> {
        self.record_all(None)?;
        self.store.mark_commits_brought(ticket)
    }

    /// The ticket has let go of its branch: what an adopted branch brought is its owner's again.
    pub fn let_go(&self, ticket: &TicketId) -> Result<()> {
        self.store.remove_brought_commits(ticket)?;
        self.repo.git(["update-ref", "-d", &tip_ref(ticket)]).without_hooks().run()
    }

    /// The tickets' commits that `tips` reach, and neither `hidden`, a remote's trunk nor a landing has.
    pub fn unverified(&self, tips: &[Oid], hidden: &[Oid]) -> Result<Vec<TicketCommit>> {
        // The usual case, a commit on trunk, needs no git command.
        if let [tip] = tips
            && matches!(&self.repo.parents(tip)?[..], [parent] if hidden.contains(parent))
            && self.unlanded_among(from_ref(tip))?.is_empty()
        {
            return Ok(Vec::new());
        }
        self.unlanded_among(&self.repo.rev_list(tips, hidden).args(self.not_on_remotes(self.trunk)).oids()?)
    }

    pub fn unlanded_among(&self, commits: &[Oid]) -> Result<Vec<TicketCommit>> {
        let mut found = Vec::new();
        for oid in commits {
            if let Some((ticket, is_excused)) = self.store.unlanded_commit(oid)? {
                found.push(TicketCommit { oid: oid.clone(), ticket, is_excused });
            }
        }
        Ok(found)
    }

    pub fn excuse(&self, commits: &[TicketCommit]) -> Result<()> {
        self.store.mark_commits_excused(commits.iter().map(|commit| &commit.oid))
    }

    /// From now on a person may undo and redo this landing as they like.
    pub fn mark_landed(&self, trunk: &Oid, landed: &[Oid]) -> Result<()> {
        let commits = self.repo.rev_list(landed, from_ref(trunk)).oids()?;
        self.store.mark_commits_landed(&commits)
    }

    pub fn owner(&self, commit: &Oid) -> Result<Option<TicketId>> {
        self.store.commit_owner(commit)
    }

    /// The commits of `tip` that neither the ticket's target, the commit `base` nor the ticket's landing has.
    pub fn unlanded(&self, ticket: &TicketId, tip: &Oid, base: &Oid) -> Result<Vec<Oid>> {
        let landed = [
            self.repo.tip(&self.base_of(ticket)?)?,
            self.repo.resolve(&landed_ref(ticket))?,
            Some(base.clone()),
        ];
        self.repo
            .rev_list(std::slice::from_ref(tip), &landed.into_iter().flatten().collect::<Vec<_>>())
            .oids()
    }

    /// Another ticket, still in progress, that owns one of `commits`.
    pub fn other_owner(&self, ticket: &TicketId, commits: &[Oid]) -> Result<Option<TicketId>> {
        let in_progress = self.store.workspaces()?;
        for commit in commits {
            if let Some(owner) = self.owner(commit)?
                && owner != *ticket
                && in_progress.iter().any(|(id, _)| *id == owner)
            {
                return Ok(Some(owner));
            }
        }
        Ok(None)
    }
}
