//! Installing the shims beside other people's hooks, and keeping them in front.

mod folder;
mod probe;
mod redirect;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use probe::{answer_probe, status};

use crate::process::agent_config;
use crate::repo::{Config, Key, Repo, branch_ref};
use crate::report::Reporter;
use crate::store::Store;
use folder::Folder;

/// What the shims need to know without starting a program.
const STATE: &str = "hooks.state";

/// The folders in which git may find a hook: its own, and the one that stands in for `core.hooksPath`.
fn folders(repo: &Repo) -> [Folder; 2] {
    ["hooks", "tf-hooks"].map(|name| Folder(repo.common_dir.join(name)))
}

/// Every file that decides which hooks run here.
pub(super) fn files(repo: &Repo) -> Vec<PathBuf> {
    folders(repo).iter().flat_map(Folder::files).collect()
}

pub(super) fn is_intact_shim(file: &Path) -> bool {
    folder::holds(file, folder::FORWARDER) || folder::SHIMS.iter().any(|(_, shim)| folder::holds(file, shim))
}

/// Installs the shims, or puts them right. Returns a sentence for each hook that had to make way.
pub fn install(repo: &Repo, store: &Store, reporter: &dyn Reporter) -> Result<Vec<String>> {
    let _lock = store.lock_hooks(reporter)?;
    arrange(repo, store).context("cannot install the hooks")
}

/// For a shim that has seen the hooks or the config change. Another process may be at it already.
pub fn refresh(repo: &Repo) -> Result<()> {
    let changed = |file: PathBuf| file.metadata().and_then(|metadata| metadata.modified()).ok();
    let written = changed(Store::dir_in(&repo.common_dir).join(STATE));
    let watched = folders(repo).into_iter().flat_map(|Folder(dir)| [dir.join("pre-push"), dir]);
    let is_stale = watched.chain([repo.common_dir.join("config")]).any(|file| changed(file) > written);
    if written.is_some() && is_stale {
        let store = Store::open(&repo.common_dir)?;
        if let Ok(_lock) = store.try_lock("hooks")? {
            arrange(repo, &store)?;
        }
    }
    Ok(())
}

fn arrange(repo: &Repo, store: &Store) -> Result<Vec<String>> {
    let config = Config::read(repo)?;
    let [own, stand_in] = folders(repo);
    let outer = redirect::outer_hooks(repo, &config, &own, &stand_in)?;
    let notes = match &outer {
        Some(outer) => {
            // The shims would otherwise run twice, where the outer folder is git's own.
            own.uninstall()?;
            stand_in.install_forwarders(&repo.home().join(outer))?;
            let notes = stand_in.install()?;
            redirect::point_at(repo, &config, &stand_in)?;
            notes
        }
        None => {
            let notes = own.install()?;
            redirect::remove(repo, &config)?;
            stand_in.uninstall()?;
            notes
        }
    };
    write_if_changed(agent_config::file(&repo.common_dir), &agent_config::contents(config.push_urls()))?;
    let adopted = store.workspaces()?.into_iter().filter(|(_, workspace)| workspace.adopted);
    let variables = [
        ("program", std::env::current_exe()?.to_string_lossy().into_owned()),
        ("trunk", config.get(Key::Trunk).as_deref().map(branch_ref).unwrap_or_default()),
        (
            "adopted",
            adopted.map(|(_, workspace)| branch_ref(&workspace.branch)).collect::<Vec<_>>().join(" "),
        ),
        ("outer", outer.unwrap_or_default().to_string_lossy().into_owned()),
    ];
    // Written last and every time: its age tells the shims that nothing has changed since.
    let state = variables.map(|(name, value)| format!("{name}={}\n", shell_words::quote(&value))).concat();
    folder::write(&store.dir().join(STATE), state.as_bytes(), 0o644)?;
    Ok(notes)
}

fn write_if_changed(file: PathBuf, contents: &str) -> Result<()> {
    if fs::read(&file).is_ok_and(|old| old == contents.as_bytes()) {
        return Ok(());
    }
    folder::write(&file, contents.as_bytes(), 0o644)
}

/// Removes the shims and puts back what they displaced. It needs no store, which may be what is broken.
pub fn uninstall(repo: &Repo) -> Result<()> {
    folder::remove(&Store::dir_in(&repo.common_dir).join(STATE))?;
    redirect::remove(repo, &Config::read(repo)?)?;
    folders(repo).iter().try_for_each(Folder::uninstall)
}
