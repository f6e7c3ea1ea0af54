//! Making the git dir that sandboxed code gets: a repository of its own, which borrows the real one's objects and
//! starts with copies of its refs, config and hooks.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};

use super::real_git;
use crate::exec::untracked;
use crate::guard::hooks;
use crate::process::agent_config::{self, quoted};
use crate::repo::{Config, Repo};

/// The files and folders of a git dir that say what is staged, and which command is half done.
const STATE: &str = "index ORIG_HEAD MERGE_HEAD MERGE_MODE MERGE_MSG SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD
    REBASE_HEAD rebase-merge rebase-apply sequencer";
/// Settings about where the real git dir and its parts are, by the start of their keys.
const NOT_COPIED: &str =
    "include. includeif. core.worktree core.bare core.fsmonitor extensions.worktreeconfig
    extensions.refstorage extensions.relativeworktrees maintenance.";
/// The signing key is out of reach. What is committed inside is signed afterwards.
pub const NO_SIGNING: &str = "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";
const NO_UPKEEP: &str = "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

/// The settings of `scopes` as one file, with the includes resolved and without the guard. Hook installers refuse
/// to work beside the repository's `core.hooksPath`, so a setup command does not get that.
pub fn flattened(repo: &Repo, config: &Config, scopes: &[&str], is_setup: bool) -> Result<String> {
    let mut file = String::new();
    for (scope, key, value) in config.entries() {
        let is_dropped = NOT_COPIED.split_whitespace().any(|start| key.starts_with(start))
            || hooks::is_own_entry(repo, key, value)
            || is_setup && key == "core.hookspath" && scope != "global";
        let Some((section, name)) = key.rsplit_once('.').filter(|_| scopes.contains(&scope) && !is_dropped)
        else {
            continue;
        };
        match section.split_once('.') {
            Some((section, subsection)) => writeln!(file, "[{section} {}]", quoted(subsection))?,
            None => writeln!(file, "[{section}]")?,
        }
        writeln!(file, "\t{name} = {}", quoted(value))?;
    }
    Ok(file)
}

/// Makes it at `private`, for the checkout whose real git dir is `git_dir`. The inside finds the real common dir at
/// `common_dir_inside`, and `head` is the text of `HEAD`.
pub fn create(
    repo: &Repo,
    git_dir: &Path,
    private: &Path,
    common_dir_inside: &Path,
    head: &str,
    config: &Config,
    is_setup: bool,
) -> Result<()> {
    for folder in ["refs/heads", "objects/info", "objects/pack", "hooks", "info"] {
        fs::create_dir_all(private.join(folder))?;
    }
    fs::write(private.join("HEAD"), format!("{head}\n"))?;
    let objects = common_dir_inside.join("objects");
    fs::write(
        private.join("objects/info/alternates"),
        [objects.as_os_str().as_encoded_bytes(), b"\n"].concat(),
    )?;
    let refs = repo.git(["for-each-ref", "--format=%(objectname) %(refname)"]).bytes()?;
    let shared = refs.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.ends_with(b" refs/stash\n"));
    fs::write(private.join("packed-refs"), shared.collect::<Vec<_>>().concat())?;

    let settings = flattened(repo, config, &["local", "worktree"], is_setup)?;
    let no_pushes = agent_config::contents(config.push_urls());
    fs::write(private.join("config"), format!("{settings}{NO_SIGNING}{NO_UPKEEP}{no_pushes}"))?;
    for name in ["info/exclude", "info/attributes", "shallow"] {
        copy(&repo.common_dir.join(name), &private.join(name))?;
    }
    copy(&git_dir.join("info/sparse-checkout"), &private.join("info/sparse-checkout"))?;
    copy_state(git_dir, private)?;
    real_git::export_root_refs(git_dir, private)?;
    for key in fs::read_dir(git_dir.join("git-crypt/keys")).into_iter().flatten().flatten() {
        fs::create_dir_all(private.join("git-crypt/keys"))?;
        copy(&crate::repo::resolved(&key.path()), &private.join("git-crypt/keys").join(key.file_name()))?;
    }
    for (name, hook) in hooks::users_hooks(repo).into_iter().filter(|_| !is_setup) {
        // A hook that is a link finds its neighbours by where it really is.
        match hook.canonicalize() {
            Ok(target) if !target.starts_with(&repo.common_dir) => {
                symlink(target, private.join("hooks").join(name))?
            }
            Ok(target) => copy(&target, &private.join("hooks").join(name))?,
            Err(_) => {}
        }
    }
    Ok(())
}

/// Makes the git dir at `private` what a setup command expects of a linked worktree's.
pub fn adapt_to_setup(repo: &Repo, private: &Path, config: &Config, is_linked: bool) -> Result<()> {
    // A hooks folder for all of the user's projects is not for this one to fill.
    if config.entries().any(|(scope, key, _)| key == "core.hookspath" && matches!(scope, "global" | "system"))
    {
        let own = format!("[core]\n\thooksPath = {}\n", quoted(&private.join("hooks").to_string_lossy()));
        fs::write(private.join("config"), fs::read_to_string(private.join("config"))? + &own)?;
    }
    // Setup scripts look for the user's checkout, and its `.env`, above the common dir.
    if let (Some(checkout), true) = (&repo.main_checkout, is_linked) {
        fs::write(private.join("commondir"), [private.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        for entry in fs::read_dir(checkout)?.flatten().filter(|entry| entry.file_name() != ".git") {
            symlink(entry.path(), private.with_file_name(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Makes the index of the git dir `to`, and any unfinished merge or rebase, those of `from`.
pub fn copy_state(from: &Path, to: &Path) -> Result<()> {
    // A split index needs its shared part.
    for entry in fs::read_dir(from)?.flatten() {
        let name = entry.file_name();
        if name.to_string_lossy().starts_with("sharedindex.") && !to.join(&name).exists() {
            copy(&entry.path(), &to.join(name))?;
        }
    }
    let draft = to.join("tf-draft");
    for name in STATE.split_whitespace() {
        untracked::remove(&draft)?;
        copy(&from.join(name), &draft)?;
        if !draft.is_file() {
            untracked::remove(&to.join(name))?;
        }
        if draft.exists() {
            fs::rename(&draft, to.join(name))?;
        }
    }
    Ok(())
}

/// Copies plain files and folders, and passes over all else. Git judges by the index's time which files to read.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let Ok(metadata) = from.symlink_metadata() else { return Ok(()) };
    if metadata.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
    } else if metadata.is_file() {
        fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
        fs::File::open(to)?.set_modified(metadata.modified()?)?;
    }
    Ok(())
}
