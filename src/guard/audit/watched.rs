//! The settings and hook files that the audit watches, as they are now.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use crate::guard::hooks;
use crate::repo::{Checkout, Config, Repo};

/// What decides how work is verified, whose name it bears, where it goes, and what git runs.
const WATCHED_KEYS: &str =
    "ticket-flow. core.hookspath core.fsmonitor core.bare core.worktree core.sshcommand
    core.excludesfile core.attributesfile include. includeif. hook. merge. filter. url. user. commit.gpgsign";
/// Installing a project's dependencies makes these tools write their hooks and settings again.
const HOOK_MANAGERS: [&str; 7] =
    [".husky", ".beads", "lefthook", "pre-commit.com", "git-lfs", "git lfs", "SKIP_SIMPLE_GIT_HOOKS"];

/// A person changes their global settings for other projects' sake, and only git tf's own decide a verdict.
pub fn is_watched(scope: &str, key: &str) -> bool {
    if matches!(scope, "global" | "system") {
        return key.starts_with("ticket-flow.");
    }
    WATCHED_KEYS.split_whitespace().any(|start| key.starts_with(start))
        || key.starts_with("remote.") && key.ends_with("url")
}

/// The values of each watched `scope key`.
pub fn config(repo: &Repo) -> Result<BTreeMap<String, Vec<String>>> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (scope, key, value) in Config::read(repo)?.entries() {
        if is_watched(scope, key) && !hooks::is_own_entry(repo, key, value) {
            values.entry(format!("{scope} {key}")).or_default().push(value.to_owned());
        }
    }
    Ok(values)
}

/// The fingerprint of each file that decides which hooks run, by its path.
pub fn hook_files(repo: &Repo) -> BTreeMap<String, String> {
    let mut files = hooks::files(repo);
    files.retain(|file| !hooks::is_transient(file));
    // A worktree's own config can switch its hooks off.
    for worktree in repo.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten() {
        let config = worktree.path().join("config.worktree");
        if fs::read_to_string(&config).is_ok_and(|text| text.to_lowercase().contains("hook")) {
            files.push(config);
        }
    }
    files.iter().filter_map(|file| Some((file.to_str()?.to_owned(), fingerprint(file)?))).collect()
}

/// Stands for a file's contents, and whether it can be run.
pub fn fingerprint(file: &Path) -> Option<String> {
    let is_executable = file.metadata().ok()?.mode() & 0o100 != 0;
    Some(format!("{} {is_executable}", Checkout::new(Path::new("")).fingerprint(file).ok()?))
}

pub fn is_from_hook_manager(text: &str) -> bool {
    HOOK_MANAGERS.iter().any(|name| text.contains(name))
}

/// Whether the guard or a well-known hook manager wrote this file.
pub fn is_routine_hook(file: &Path) -> bool {
    let is_managers = fs::read_to_string(file).is_ok_and(|script| is_from_hook_manager(&script));
    hooks::is_intact(file) || is_managers && !hooks::is_guard_script(file)
}
