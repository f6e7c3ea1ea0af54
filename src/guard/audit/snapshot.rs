//! Refs, config, hooks and the user's checkout before a ticket's code runs, and what differs after.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::guard::hooks;
use crate::ledger::Ledger;
use crate::repo::{Checkout, Config, Oid, Presence, Repo, branch_ref, disposable};

/// What decides how work is verified, whose name it bears, where it goes, and what git runs.
const WATCHED_KEYS: &str =
    "ticket-flow. core.hookspath core.fsmonitor core.bare core.worktree core.sshcommand
    core.excludesfile core.attributesfile include. includeif. hook. merge. filter. url. user. commit.gpgsign";
/// Installing a project's dependencies makes these tools write their hooks and settings again.
const HOOK_MANAGERS: [&str; 6] = [".husky", ".beads", "lefthook", "pre-commit.com", "git-lfs", "git lfs"];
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
        let mut checkout = None;
        if let Some(dir) = foreign_checkout(ledger, scope)? {
            let here = Checkout::new(&dir);
            let (head, mut changes) = (here.head()?, here.edits()?);
            let files =
                changes.iter().map(|change| (change.name(), stamp(&dir.join(&change.path)))).collect();
            changes.retain(|change| matches!(change.presence, Presence::Tracked { .. }));
            let save =
                |head| repo.private_commit(&here.tree_with(head, &changes)?, &[head], "Uncommitted work");
            let saved = head.as_ref().filter(|_| !changes.is_empty()).map(save).transpose()?;
            checkout = Some(Uncommitted { dir, head, files, saved });
        }
        Ok(Self { refs: refs(repo)?, config: config(repo)?, hooks: hook_files(repo)?, checkout })
    }

    /// `log` holds the ref updates that the hooks have seen since, and the settings that git tf wrote.
    pub fn differences(&self, ledger: &Ledger, scope: Scope, log: &Path) -> Result<Vec<Finding>> {
        let (repo, refs) = (ledger.repo, refs(ledger.repo)?);
        let mut findings = Vec::new();
        let mut changed: Vec<_> =
            self.refs.iter().filter(|(name, was)| refs.get(*name) != Some(was)).collect();
        let workspaces = ledger.store.workspaces()?;
        changed.retain(|(name, was)| {
            let is_tickets = workspaces.iter().any(|(_, workspace)| branch_ref(&workspace.branch) == **name);
            let is_renamed = || refs.iter().any(|(other, now)| now == *was && !self.refs.contains_key(other));
            **name != branch_ref(ledger.trunk)
                && if refs.contains_key(*name) { !is_tickets } else { !is_renamed() }
        });
        if !changed.is_empty() {
            // A hook logs an update only after git has made it.
            wait_until(|| {
                Ok(witnessed(log).is_superset(&changed.iter().map(|(name, _)| (*name).clone()).collect()))
            })?;
        }
        let seen = witnessed(log);
        for (name, was) in changed.into_iter().filter(|(name, _)| !seen.contains(*name)) {
            findings.push(Finding::Ref {
                name: name.clone(),
                was: was.clone(),
                now: refs.get(name).cloned(),
            });
        }

        let config = config(repo)?;
        for entry in self.config.keys().chain(config.keys()).collect::<BTreeSet<_>>() {
            let [was, now] =
                [&self.config, &config].map(|values| values.get(entry).cloned().unwrap_or_default());
            let (scope, key) = entry.split_once(' ').unwrap_or_default();
            let is_new_remote = key.starts_with("remote.") && was.is_empty();
            let is_routine =
                !key.starts_with("ticket-flow.") && now.iter().any(|value| is_from_hook_manager(value));
            if was != now && !seen.contains(key) && !is_new_remote && !is_routine {
                findings.push(Finding::Config { scope: scope.into(), key: key.into(), was, now });
            }
        }

        let hooks = hook_files(repo)?;
        let kept: HashSet<_> = hooks.values().collect();
        let known: HashSet<_> = self.hooks.values().collect();
        let added =
            hooks.iter().filter(|(path, now)| !known.contains(now) && !is_routine_hook(Path::new(path)));
        findings.extend(added.map(|(path, now)| Finding::Hook { path: path.into(), now: Some(now.clone()) }));
        let removed =
            self.hooks.iter().filter(|(path, was)| !hooks.contains_key(*path) && !kept.contains(was));
        findings.extend(removed.map(|(path, _)| Finding::Hook { path: path.into(), now: None }));

        if let Some(before) = self.checkout.as_ref().filter(|_| scope == Scope::WithCheckout) {
            let mut files = Vec::new();
            wait_until(|| before.touched(log).map(|touched| files = touched).map(|()| files.is_empty()))?;
            let saved = before.saved.clone();
            findings.extend((!files.is_empty()).then(|| Finding::Checkout {
                dir: before.dir.clone(),
                files,
                saved,
            }));
        }
        Ok(findings)
    }
}

impl Uncommitted {
    /// Files that were edited since, or whose edits are gone without having been committed or stashed.
    fn touched(&self, log: &Path) -> Result<Vec<String>> {
        let checkout = Checkout::new(&self.dir);
        let is_as_before = |name: &String| self.files.get(name) == Some(&stamp(&self.dir.join(name)));
        let mut edits = checkout.edits()?;
        edits.retain(|change| !disposable::is_litter(&self.dir, &change.path));
        let mut names: BTreeSet<_> = edits.iter().map(|change| change.name()).collect();
        if !self.files.is_empty() && checkout.head()? == self.head && !witnessed(log).contains("refs/stash") {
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

fn stamp(file: &Path) -> String {
    let stamp = |metadata: std::fs::Metadata| {
        format!("{} {}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec())
    };
    file.symlink_metadata().map(stamp).unwrap_or_default()
}

/// The last word of each line.
fn witnessed(log: &Path) -> HashSet<String> {
    let log = std::fs::read(log).unwrap_or_default();
    String::from_utf8_lossy(&log)
        .lines()
        .filter_map(|line| line.rsplit(' ').next())
        .map(str::to_owned)
        .collect()
}

/// Git changes the stash without a hook, so nothing can be said of that.
fn refs(repo: &Repo) -> Result<BTreeMap<String, Oid>> {
    Ok(repo
        .refs(&["refs/heads", "refs/tags", "refs/notes", "refs/tf/archive", "refs/tf/landed"])?
        .into_iter()
        .collect())
}

pub fn config(repo: &Repo) -> Result<BTreeMap<String, Vec<String>>> {
    let stand_in = repo.common_dir.join("tf-hooks");
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (scope, key, value) in Config::read(repo)?.entries() {
        let is_watched = WATCHED_KEYS.split_whitespace().any(|start| key.starts_with(start))
            || key.starts_with("remote.") && key.ends_with("url");
        let is_guards = stand_in == *value || ["tf/hooks.config", "hooks-path.config"].contains(&value);
        if is_watched && !is_guards {
            values.entry(format!("{scope} {key}")).or_default().push(value.to_owned());
        }
    }
    Ok(values)
}

fn hook_files(repo: &Repo) -> Result<BTreeMap<String, String>> {
    // A worktree's own config can switch its hooks off.
    let worktrees = repo.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
    let configs = worktrees.map(|entry| entry.path().join("config.worktree"));
    let sets_hooks =
        |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text.to_lowercase().contains("hook"));
    let files = hooks::files(repo).into_iter().chain(configs.filter(sets_hooks));
    Ok(files.filter_map(|file| Some((file.to_str()?.to_owned(), fingerprint(&file)?))).collect())
}

pub fn fingerprint(file: &Path) -> Option<String> {
    let is_executable = file.metadata().ok()?.mode() & 0o100 != 0;
    Some(format!("{} {is_executable}", Checkout::new(Path::new("")).fingerprint(file).ok()?))
}

fn is_from_hook_manager(text: &str) -> bool {
    HOOK_MANAGERS.iter().any(|name| text.contains(name))
}

fn is_routine_hook(file: &Path) -> bool {
    let is_managers = |script: String| !script.contains("# git tf shim:") && is_from_hook_manager(&script);
    hooks::is_intact_shim(file) || std::fs::read_to_string(file).is_ok_and(is_managers)
}
