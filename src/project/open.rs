//! A repository with `git tf` set up in it, as one command sees it.

use std::rc::Rc;

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::ledger::Ledger;
use crate::lifecycle::{Event, TicketState};
use crate::process::Actor;
use crate::repo::{Config, Repo, Settings};
use crate::report::Reporter;
use crate::store::Store;
use crate::ticket::{Ticket, TicketId};
use crate::tracker::{Backend, Tracker};

pub struct Project<'a> {
    pub repo: Repo,
    pub store: Rc<Store>,
    pub tracker: Box<dyn Tracker>,
    pub actor: Actor,
    pub reporter: &'a dyn Reporter,
}

impl Drop for Project<'_> {
    fn drop(&mut self) {
        // The store would do this itself, but it has nobody to tell of a failure.
        if let Err(error) = self.store.checkpoint_and_back_up() {
            self.reporter.warn(format!("the tickets were not backed up: {error:#}"));
        }
    }
}

impl<'a> Project<'a> {
    pub fn open(reporter: &'a dyn Reporter) -> Result<Self> {
        let repo = Repo::discover()?;
        let store = Rc::new(Store::open(&repo.common_dir)?);
        let actor = Actor::in_repository(&repo.common_dir);
        Ok(Self { tracker: Backend::of(&store)?.open(&repo, &store)?, repo, store, actor, reporter })
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::from(&Config::read(&self.repo)?, &self.repo)
    }

    pub fn ledger<'s>(&'s self, settings: &'s Settings) -> Ledger<'s> {
        Ledger { repo: &self.repo, store: &self.store, trunk: &settings.trunk }
    }

    /// The ticket whose worktree this command was typed in.
    pub fn ticket_here(&self) -> Result<Option<TicketId>> {
        let mut workspaces = self.store.workspaces()?.into_iter();
        Ok(workspaces
            .find(|(_, workspace)| Some(&workspace.worktree) == self.repo.here.as_ref())
            .map(|(id, _)| id))
    }

    /// The ticket that was named, or else the one whose worktree this is.
    pub fn ticket(&self, typed: Option<&str>) -> Result<Ticket> {
        if let Some(typed) = typed {
            return self.tracker.find(typed);
        }
        let Some(id) = self.ticket_here()? else {
            bail!(
                Failure::usage("name a ticket: the id can be left out only in a ticket's worktree")
                    .hint("to see them", ["list"])
            );
        };
        self.tracker.get(&id)
    }

    pub fn state(&self, id: &TicketId) -> Result<TicketState> {
        Ok(TicketState::from_events(self.store.journal(id)?.into_iter().map(|entry| entry.event)))
    }

    /// Why a queue left the ticket for a person, if nothing has happened to it since.
    pub fn parked_for(&self, id: &TicketId) -> Result<Option<Failure>> {
        Ok(match self.store.journal::<Event>(id)?.pop().map(|entry| entry.event) {
            Some(Event::Parked { why }) => Some(why),
            _ => None,
        })
    }
}
