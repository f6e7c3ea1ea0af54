//! Refs, config, hooks and the user's checkout before a ticket's code runs, and what differs after.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::watched;
use crate::guard::hooks;
use crate::ledger::Ledger;
use crate::repo::{Checkout, Oid, Presence, Repo, branch_ref, disposable};

/// How long a person may take between saving a file and committing it, in steps of `POLL`.
const PATIENCE: u32 = 10;
const POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Repository,
    /// The user's checkout too. Nothing tells a person's edits there from an agent's.
    WithCheckout,
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    refs: BTreeMap<String, Oid>,
    /// The values of each `scope key`.
    config: BTreeMap<String, Vec<String>>,
    hooks: BTreeMap<String, String>,
    checkout: Option<Uncommitted>,
}

#[derive(Serialize, Deserialize)]
struct Uncommitted {
    dir: PathBuf,
    head: Option<Oid>,
    /// Each file's size and time.
    files: BTreeMap<String, String>,
    /// A commit with the edits of tracked files.
    saved: Option<Oid>,
}

impl Snapshot {
    pub fn take(ledger: &Ledger, scope: Scope) -> Result<Self> {
        let repo = ledger.repo;
        let checkout =
            foreign_checkout(ledger, scope)?.map(|dir| Uncommitted::take(repo, dir)).transpose()?;
        Ok(Self {
            refs: refs(repo)?,
            config: watched::config(repo)?,
            hooks: watched::hook_files(repo),
            checkout,
        })
    }

    /// `log` holds the ref updates that the hooks have seen since, and the settings that git tf wrote.
    pub fn differences(&self, ledger: &Ledger, scope: Scope, log: &Path) -> Result<Vec<Finding>> {
        let mut findings = self.changed_refs(ledger, log)?;
        findings.extend(self.changed_settings(ledger.repo, log)?);
        findings.extend(self.changed_hooks(ledger.repo)?);
        if let Some(before) = self.checkout.as_ref().filter(|_| scope == Scope::WithCheckout) {
            let mut files = Vec::new();
            wait_until(|| {
                files = before.touched(log)?;
                Ok(files.is_empty())
            })?;
            if !files.is_empty() {
                findings.push(Finding::Checkout {
                    dir: before.dir.clone(),
                    files,
                    saved: before.saved.clone(),
                });
            }
        }
        Ok(findings)
    }

    /// Trunk is followed on its own, and a ticket's branch may move.
    fn changed_refs(&self, ledger: &Ledger, log: &Path) -> Result<Vec<Finding>> {
        let refs = refs(ledger.repo)?;
        let workspaces = ledger.store.workspaces()?;
        let mut changed = Vec::new();
        for (name, was) in &self.refs {
            let is_harmless = match refs.get(name) {
                Some(now) => {
                    now == was
                        || workspaces.iter().any(|(_, workspace)| branch_ref(&workspace.branch) == *name)
                }
                // It was renamed.
                None => refs.iter().any(|(other, now)| now == was && !self.refs.contains_key(other)),
            };
            if !is_harmless && *name != branch_ref(ledger.trunk) {
                changed.push((name, was));
            }
        }
        // A hook logs an update only after git has made it.
        wait_until(|| {
            let logged = logged_names(log);
            changed.retain(|(name, _)| !logged.contains(*name));
            Ok(changed.is_empty())
        })?;
        let findings = changed.into_iter().map(|(name, was)| Finding::Ref {
            name: name.clone(),
            was: was.clone(),
            now: refs.get(name).cloned(),
        });
        Ok(findings.collect())
    }

    fn changed_settings(&self, repo: &Repo, log: &Path) -> Result<Vec<Finding>> {
        let config = watched::config(repo)?;
        let logged = logged_names(log);
        let mut findings = Vec::new();
        for entry in self.config.keys().chain(config.keys()).collect::<BTreeSet<_>>() {
            let was = self.config.get(entry).cloned().unwrap_or_default();
            let now = config.get(entry).cloned().unwrap_or_default();
            let (scope, key) = entry.split_once(' ').unwrap_or_default();
            let is_new_remote = key.starts_with("remote.") && was.is_empty();
            let is_routine = !key.starts_with("ticket-flow.")
                && now.iter().any(|value| watched::is_from_hook_manager(value));
            if was != now
                && watched::is_watched(scope, key)
                && !logged.contains(key)
                && !is_new_remote
                && !is_routine
            {
                findings.push(Finding::Config { scope: scope.into(), key: key.into(), was, now });
            }
        }
        Ok(findings)
    }

    /// A file that has only moved, as when it makes way for a shim, is no change.
    fn changed_hooks(&self, repo: &Repo) -> Result<Vec<Finding>> {
        let hooks = watched::hook_files(repo);
        let mut findings = Vec::new();
        for (path, now) in &hooks {
            if !self.hooks.values().any(|was| was == now) && !watched::is_routine_hook(Path::new(path)) {
                findings.push(Finding::Hook { path: path.into(), now: Some(now.clone()) });
            }
        }
        for (path, was) in &self.hooks {
            let is_gone = !Path::new(path).exists() && !hooks.values().any(|now| now == was);
            if is_gone && !hooks::is_backed_up(repo, Path::new(path))? {
                findings.push(Finding::Hook { path: path.into(), now: None });
            }
        }
        Ok(findings)
    }
}

impl Uncommitted {
    fn take(repo: &Repo, dir: PathBuf) -> Result<Self> {
        let checkout = Checkout::new(&dir);
        let head = checkout.head()?;
        let mut changes = checkout.edits()?;
        let files = changes.iter().map(|change| (change.name(), stamp(&dir.join(&change.path)))).collect();
        changes.retain(|change| matches!(change.presence, Presence::Tracked { .. }));
        let mut saved = None;
        if let Some(head) = head.as_ref().filter(|_| !changes.is_empty()) {
            saved = Some(repo.private_commit(
                &checkout.tree_with(head, &changes)?,
                &[head],
                "Uncommitted work",
            )?);
        }
        Ok(Self { dir, head, files, saved })
    }

    /// Files that were edited since, or whose edits are gone without having been committed or stashed.
    fn touched(&self, log: &Path) -> Result<Vec<String>> {
        let checkout = Checkout::new(&self.dir);
        let mut edits = checkout.edits()?;
        edits.retain(|change| !disposable::is_litter(&self.dir, &change.path));
        // A name that is not UTF-8 is spelled with stand-ins, and so leads to no file.
        let paths: BTreeMap<_, _> = edits.iter().map(|change| (change.name(), &*change.path)).collect();
        let is_as_before = |name: &String| {
            let path = paths.get(name).copied().unwrap_or(Path::new(name));
            self.files.get(name) == Some(&stamp(&self.dir.join(path)))
        };
        let mut names: BTreeSet<_> = paths.keys().cloned().collect();
        if !self.files.is_empty()
            && checkout.head()? == self.head
            && !logged_names(log).contains("refs/stash")
        {
            names.extend(
                self.files.keys().filter(|name| !disposable::is_litter(&self.dir, Path::new(name))).cloned(),
            );
        }
        let vouched = std::fs::read_to_string(log).unwrap_or_default();
        Ok(names
            .into_iter()
            .filter(|name| !is_as_before(name) && !vouched.contains(&format!("file {name} .\n")))
            .collect())
    }
}

/// Polls until `holds`, or until the patience has run out.
fn wait_until(mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    for _ in 0..PATIENCE {
        if holds()? {
            break;
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// The user's checkout, unless a ticket has adopted it.
fn foreign_checkout(ledger: &Ledger, scope: Scope) -> Result<Option<PathBuf>> {
    if scope == Scope::Repository {
        return Ok(None);
    }
    let workspaces = ledger.store.workspaces()?;
    let checkout = ledger.repo.user_checkout(ledger.trunk)?;
    Ok(checkout.filter(|dir| workspaces.iter().all(|(_, workspace)| workspace.worktree != *dir)))
}

/// The size and time of a file, or nothing if it is missing.
fn stamp(file: &Path) -> String {
    let stamp = |metadata: std::fs::Metadata| {
        format!("{} {}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec())
    };
    file.symlink_metadata().map(stamp).unwrap_or_default()
}

/// The refs and settings that the log names. Each is the last word of its line.
fn logged_names(log: &Path) -> HashSet<String> {
    let log = std::fs::read(log).unwrap_or_default();
    String::from_utf8_lossy(&log)
        .lines()
        .filter_map(|line| line.rsplit(' ').next())
        .map(str::to_owned)
        .collect()
}

/// The refs that are watched. The stash is not, since git changes it without a hook.
fn refs(repo: &Repo) -> Result<BTreeMap<String, Oid>> {
    Ok(repo
        .refs(&["refs/heads", "refs/tags", "refs/notes", "refs/tf/archive", "refs/tf/landed"])?
        .into_iter()
        .collect())
}
