//! `uninstall`: taking git tf out of a repository.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::options;
use crate::error::Failure;
use crate::exec::{self, Host};
use crate::guard::hooks;
use crate::pipeline;
use crate::project::Project;
use crate::repo::{Config, Key, Repo};
use crate::store::Store;

const SECTION: &str = "ticket-flow";
/// Archives, landings and attestations.
const OWN_REFS: [&str; 2] = ["refs/tf", "refs/notes/tf"];

/// What there is to remove, and what stays.
pub struct Inventory {
    /// This repository's own, as `name = value`.
    pub settings: Vec<String>,
    pub checkouts_and_caches: Vec<PathBuf>,
    /// Those of tickets in progress. They hold work, so they always stay.
    pub worktrees: Vec<PathBuf>,
    pub tickets: usize,
    pub refs: Vec<String>,
    /// The store with its transcripts and archived files, and its backups.
    pub folders: [PathBuf; 2],
}

/// `purges` is whether tickets and archives are to go too.
pub fn inventory(project: &Project, purges: bool) -> Result<Inventory> {
    project.actor.must_be_person("uninstall git tf")?;
    let (repo, store) = (&project.repo, &project.store);
    if let Some(pid) = store.any_holder() {
        bail!(
            Failure::refused(format!("git tf is at work here, in process {pid}"))
                .hint("to see on what", ["status"])
        );
    }
    let is_installed = Config::read(repo)?.get(Key::Trunk).is_some();
    let workspaces = store.workspaces()?;
    if let Some((id, _)) = workspaces.first().filter(|_| purges) {
        let mut refusal = Failure::refused(format!("{id} is in progress, so its ticket is not removed"));
        if !is_installed {
            refusal = refusal.hint("first", ["init"]);
        }
        bail!(
            refusal
                .hint("to land it", ["finish", id.as_str()])
                .hint("to give it up", ["abandon", id.as_str()])
        );
    }
    let listed = repo.git(["config", "--local", "--get-regexp", &format!(r"^{SECTION}\.")]).optional()?;
    let mut checkouts_and_caches = Vec::new();
    if is_installed {
        checkouts_and_caches = exec::checkouts_and_caches(repo, store, &project.settings()?);
    }
    Ok(Inventory {
        settings: listed
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| line.replacen(' ', " = ", 1))
            .collect(),
        checkouts_and_caches,
        worktrees: workspaces.into_iter().map(|(_, workspace)| workspace.worktree).collect(),
        tickets: store.ticket_count()?,
        refs: repo.refs(&OWN_REFS)?.into_iter().map(|(name, _)| name).collect(),
        folders: [store.dir().to_owned(), Store::backups_in(&repo.common_dir)],
    })
}

/// Removes the hooks, the checkouts and the settings.
pub fn uninstall(project: &Project, inventory: &Inventory) -> Result<()> {
    let repo = &project.repo;
    if Config::read(repo)?.get(Key::Trunk).is_some() {
        let options = options::plain(project)?;
        // Locking a ticket takes out what a killed agent has committed in its sandbox.
        for (id, _) in project.store.workspaces()? {
            pipeline::lock(project, &options, &id)?;
        }
        let settings = &options.settings;
        exec::remove_checkouts_and_caches(Host {
            repo,
            store: &project.store,
            settings,
            reporter: project.reporter,
        })?;
        // It stays if anything is left in it.
        let _ = std::fs::remove_dir(&settings.worktree_root);
    }
    hooks::uninstall(repo)?;
    if !inventory.settings.is_empty() {
        repo.git(["config", "--local", "--remove-section", SECTION]).run()?;
    }
    Ok(())
}

/// Removes the tickets and the archives. The store must be closed, or it would back itself up again.
pub fn purge(repo: &Repo, inventory: &Inventory) -> Result<()> {
    let deletions: String = inventory.refs.iter().map(|name| format!("delete {name}\n")).collect();
    repo.git(["update-ref", "--stdin"]).input(deletions).run()?;
    for folder in inventory.folders.iter().filter(|folder| folder.exists()) {
        std::fs::remove_dir_all(folder)?;
    }
    Ok(())
}
