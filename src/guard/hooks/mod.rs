//! Installing the guard beside other people's hooks, and keeping it in front.
//!
//! Three layers keep it on. Git's default folder holds the shims. Where that is not enough, git is redirected
//! to a forwarding folder with shims of its own. And git 2.54 or later runs a backstop from its config, which
//! no installer touches.

mod files;
mod folder;
mod git_config;
mod isolation;
mod managers;
mod probe;
mod scripts;
mod state;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use git_config::is_own_entry;
pub use isolation::with_private_hooks;
pub use probe::{answer_probe, is_probed, status};
pub(super) use scripts::{is_guard_script, is_intact};

use crate::process::agent_config;
use crate::repo::{Config, Key, Repo, branch_ref, resolved};
use crate::report::Reporter;
use crate::store::Store;
use folder::Folder;
use managers::Managers;
use scripts::{FORWARDER, GUARD_HOOKS, is_shim};
use state::State;

/// The first git that runs hooks from its config.
const GIT_WITH_BACKSTOP: [u32; 2] = [2, 54];

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Install,
    /// From a hook. The git that runs it goes on using the folder that it started with, so a redirect stays.
    Refresh,
}

/// Every file that decides which hooks run here.
pub(super) fn files(repo: &Repo) -> Vec<PathBuf> {
    let mut files = [Folder::default_of(repo).files(), Folder::forwarding_of(repo).files()].concat();
    files.extend(GUARD_HOOKS.map(|hook| git_config::backstop_file(repo, hook.name)));
    files.push(managers::lefthook_rc_file(repo));
    files
}

/// What git's default hooks folder would hold without the guard: each name, and where that file is now.
pub fn users_hooks(repo: &Repo) -> Vec<(String, PathBuf)> {
    Folder::default_of(repo).users_files().into_iter().map(|file| (files::name_of(&file), file)).collect()
}

/// Whether git runs any of `paths` as a hook, or a hook manager reads one. They are relative to a checkout.
pub fn has_hook_source<'p>(repo: &Repo, mut paths: impl Iterator<Item = &'p Path>) -> bool {
    let in_checkout =
        |path: &Path| Some(resolved(&repo.home().join(path)).strip_prefix(repo.home()).ok()?.to_owned());
    let mut sources: Vec<PathBuf> =
        users_hooks(repo).iter().filter_map(|(_, hook)| in_checkout(hook)).collect();
    // Husky's folder is `.husky/_`, and its scripts lie beside that.
    let outer = State::read(&repo.common_dir).outer.and_then(|outer| in_checkout(&outer));
    sources.extend(outer.map(|outer| if outer.ends_with("_") { outer.with_file_name("") } else { outer }));
    paths.any(|path| {
        let name = path.to_string_lossy();
        ["lefthook", ".lefthook", ".pre-commit-config"].iter().any(|start| name.starts_with(start))
            || sources.iter().any(|source| path.starts_with(source))
    })
}

/// Whether the file is a script that the guard writes and removes as the project's own hooks come and go.
pub(super) fn is_transient(file: &Path) -> bool {
    scripts::holds(file, FORWARDER) || scripts::holds(file, scripts::LEFTHOOK_RC)
}

/// Whether this is a shim's place, and a backstop does the shim's work if an installer deletes it.
pub(super) fn is_backed_up(repo: &Repo, file: &Path) -> Result<bool> {
    let default = Folder::default_of(repo);
    Ok(GUARD_HOOKS.iter().any(|hook| default.slot(hook.name) == file) && has_backstop(repo)?)
}

/// The trunk that the hooks were last told of.
pub(super) fn last_known_trunk(repo: &Repo) -> Option<String> {
    State::read(&repo.common_dir).trunk
}

/// The other branches that tickets in progress land on, as the hooks were last told.
pub(super) fn last_known_bases(repo: &Repo) -> Vec<String> {
    let bases = State::read(&repo.common_dir).bases;
    bases.iter().filter_map(|name| name.strip_prefix("refs/heads/")).map(str::to_owned).collect()
}

/// Installs the guard, or puts it right. Returns a sentence for each hook that had to make way.
pub fn install(repo: &Repo, store: &Store, reporter: &dyn Reporter) -> Result<Vec<String>> {
    let lock = lock_file(repo)?;
    if lock.try_lock().is_err() {
        reporter.while_busy("Checking the hooks", || lock.lock())?;
    }
    let notes = arrange(repo, &Config::read(repo)?, Some(store), Occasion::Install);
    lock.unlock()?;
    notes.context("cannot install the hooks")
}

/// For a script that has seen the hooks or the config change. It works without the store, which may be broken.
pub fn refresh(repo: &Repo) -> Result<()> {
    let lock = lock_file(repo)?;
    lock.lock()?;
    let config = Config::read(repo)?;
    // The script may have started just before an uninstall.
    if git_config::is_included(&config) || files(repo).iter().any(|file| is_shim(file)) {
        arrange(repo, &config, Store::open(&repo.common_dir).ok().as_ref(), Occasion::Refresh)?;
    }
    Ok(())
}

/// Whether the scripts are another version's, or have lost their state.
pub fn are_outdated(repo: &Repo) -> bool {
    !State::read(&repo.common_dir).is_current
}

/// Whoever changes the hooks holds a lock on this file.
fn lock_file(repo: &Repo) -> Result<File> {
    let dir = Store::dir_in(&repo.common_dir);
    let open = || std::fs::create_dir_all(&dir).and_then(|()| File::create(dir.join("hooks.lock")));
    open().with_context(|| format!("cannot write in {}", dir.display()))
}

fn has_backstop(repo: &Repo) -> Result<bool> {
    Ok(repo.git_version()? >= GIT_WITH_BACKSTOP)
}

fn arrange(repo: &Repo, config: &Config, store: Option<&Store>, occasion: Occasion) -> Result<Vec<String>> {
    isolation::recover(repo)?;
    let mut state = State::read(&repo.common_dir);
    // A trunk that is set for one command must not outlast it.
    let stored = config.stored(&Key::Trunk.to_string()).next_back().filter(|name| !name.trim().is_empty());
    state.trunk = stored.map(str::to_owned).or(state.trunk).or(config.get(Key::Trunk));
    state.ignores_case = repo.ignores_case();
    state.outer = git_config::outer_hooks(repo, config)?;
    if let Some(Ok(workspaces)) = store.map(Store::workspaces) {
        let adopted = workspaces.iter().filter(|(_, workspace)| workspace.adopted);
        state.adopted = adopted.map(|(_, workspace)| branch_ref(&workspace.branch)).collect();
    }
    if let Some(Ok(bases)) = store.map(Store::bases) {
        let mut names: BTreeSet<_> = bases.into_iter().map(|(_, base)| base).collect();
        names.extend(config.get(Key::Trunk));
        names.retain(|name| Some(name) != state.trunk.as_ref());
        state.bases = names.iter().map(|name| branch_ref(name)).collect();
    }

    let default = Folder::default_of(repo);
    let forwarding = Folder::forwarding_of(repo);
    let managers = Managers::of(repo, state.trunk.as_deref())?;
    let has_backstop = has_backstop(repo)?;
    let uses_default = state.outer.is_none() && !default.dir.is_symlink();
    let redirects = !uses_default
        || occasion == Occasion::Refresh && git_config::is_redirected(config)
        // Without a backstop, it is too late to redirect once husky has set its own folder.
        || !has_backstop && managers.allow_redirect();

    let mut notes = default.install()?;
    if uses_default {
        forwarding.hand_over_to(&default)?;
        notes.extend(default.install()?);
    }
    if redirects {
        let outer = state.outer.as_ref().map_or(default.dir.clone(), |outer| repo.home().join(outer));
        forwarding.install_forwarders(&outer, uses_default)?;
        notes.extend(forwarding.install()?);
    }
    git_config::install(repo, config, redirects)?;
    if !redirects {
        forwarding.uninstall()?;
    }
    if !has_backstop {
        managers.enlist_lefthook()?;
    }
    let push_block = agent_config::contents(config.push_urls());
    files::write_if_changed(&agent_config::file(&repo.common_dir), &push_block, files::PLAIN)?;
    // Written last and every time: its age tells the scripts that nothing has changed since.
    state.write(&repo.common_dir)?;
    Ok(notes)
}

/// What can switch the guard off in this project because git is too old for the backstop, a sentence each.
pub fn gaps(repo: &Repo, trunk: &str) -> Result<Vec<String>> {
    if has_backstop(repo)? {
        return Ok(Vec::new());
    }
    let is_redirected = git_config::is_redirected(&Config::read(repo)?);
    let [major, minor] = GIT_WITH_BACKSTOP;
    let gaps = Managers::of(repo, Some(trunk))?.gaps(is_redirected);
    Ok(gaps.iter().map(|gap| format!("with a git before {major}.{minor}: {gap}")).collect())
}

/// Removes the guard and puts back what it displaced. It needs no store, which may be what is broken.
pub fn uninstall(repo: &Repo) -> Result<()> {
    let lock = Store::dir_in(&repo.common_dir).exists().then(|| lock_file(repo)).transpose()?;
    if let Some(lock) = &lock {
        lock.lock()?;
    }
    isolation::recover(repo)?;
    let config = Config::read(repo)?;
    let default = Folder::default_of(repo);
    let forwarding = Folder::forwarding_of(repo);
    if git_config::outer_hooks(repo, &config)?.is_none() && !default.dir.is_symlink() {
        forwarding.hand_over_to(&default)?;
    }
    git_config::uninstall(repo, &config)?;
    forwarding.uninstall()?;
    default.uninstall()?;
    Managers::of(repo, config.get(Key::Trunk).as_deref())?.release_lefthook()?;
    files::remove(&State::file(&repo.common_dir))
}
