//! What may leave this machine: the recorded visibility, the `pre-push` gate and the history scan.

mod allowed;
mod change;
mod check;
mod containers;
mod create;
mod finding;
mod gap;
mod gate;
mod landing;
mod overview;
mod private_record;
mod push;
mod redact;
mod remote;
mod rule_files;
mod rules;
mod scan;
mod search;
mod server;
mod side;
mod trusted_rules;
mod upstream;
mod visibility;

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;

pub use allowed::{Allowed, revoke_consent};
pub use change::Consent;
pub use check::{Check, Scope};
pub use finding::Kind;
pub use landing::{secrets_in_commits, without_secrets};
pub use overview::Overview;
pub use rule_files::{is_scan_rule_file, scan_rules_differ};
pub use rules::private::keep_out_of_commits;
pub use upstream::Upstream;
pub use visibility::{Detected, Visibility};

use crate::error::Failure;
use crate::process::Actor;
use crate::repo::{Key, Repo, Settings, branch_ref};
use crate::report::Reporter;
use crate::store::{Lock, Store};
use rules::Rules;
use scan::{Scanner, Tip};
use search::Engine;
use server::Server;

pub struct Publisher<'a> {
    repo: &'a Repo,
    reporter: &'a dyn Reporter,
    /// Opened on demand: most pushes need nothing from it, and a check works before `init`.
    store: OnceCell<Store>,
}

impl<'a> Publisher<'a> {
    pub fn new(repo: &'a Repo, reporter: &'a dyn Reporter) -> Self {
        Self { repo, reporter, store: OnceCell::new() }
    }

    fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store = Store::open(&self.repo.common_dir)?;
        Ok(self.store.get_or_init(|| store))
    }

    fn store_if_any(&self) -> Result<Option<&Store>> {
        Store::exists(&self.repo.common_dir).then(|| self.store()).transpose()
    }

    /// A fetch reads every branch and worktree, and two at once would fight over a ref.
    fn lock_for_fetch(&self) -> Result<Option<Lock>> {
        self.store_if_any()?.map(|store| store.lock_worktrees(self.reporter)).transpose()
    }

    fn fetch_objects<'n>(&self, server: &Server, names: impl IntoIterator<Item = &'n String>) -> Result<()> {
        let _lock = self.lock_for_fetch()?;
        server.fetch_objects(names)
    }

    /// For a scan of anything but a push, which explains the rules only if it refuses.
    fn scanner(&self, patterns: Option<&Path>) -> Result<Scanner<'a>> {
        let trusted = self.trusted_rules(patterns, &[])?;
        if let Some(distrust) = trusted.distrust {
            self.reporter.warn(distrust.describe());
        }
        Ok(self.scanner_with(trusted.rules))
    }

    fn scanner_with(&self, rules: Rules) -> Scanner<'a> {
        for ignored in rules.warnings() {
            self.reporter.warn(ignored.to_string());
        }
        Scanner::new(self.repo, Engine::new(rules), self.reporter)
    }

    /// The repository with its settings as they are now. `self.repo` has those from before this command changed any.
    fn reopened(&self) -> Result<Repo> {
        let mut repo = Repo::for_hook(&self.repo.common_dir)?;
        repo.here.clone_from(&self.repo.here);
        Ok(repo)
    }

    /// Also fails before `init`, when no hook would hold anyone to a decision.
    fn must_be_person(&self, action: &str) -> Result<()> {
        Actor::in_repository(&self.repo.common_dir).must_be_person(action)?;
        self.store().map(drop)
    }

    fn trunk_name(&self) -> Result<String> {
        let unset = || Failure::error("no trunk is set").hint("to find it", ["init"]);
        Ok(self.repo.setting(Key::Trunk).ok_or_else(unset)?)
    }

    fn trunk(&self) -> Result<Tip> {
        let name = self.trunk_name()?;
        let oid = self.repo.tip(&name)?.ok_or_else(|| Settings::missing_trunk(&name))?;
        Ok(Tip { name: branch_ref(&name), oid })
    }
}
