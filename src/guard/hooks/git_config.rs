//! The guard's part of git's config: the backstops, and the redirect to the forwarding folder.
//!
//! Both lie in an included file. The redirect there outranks the `core.hooksPath` that husky writes at each
//! install, and installers that ask only the repository's own config file do not see it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::files::{self, EXECUTABLE, PLAIN};
use super::folder::{FORWARDING, Folder};
use super::scripts::GUARD_HOOKS;
use crate::error::{Failure, Hint};
use crate::process::agent_config::{git_dir_conditions, quoted};
use crate::repo::{Config, Repo, guard_hook_name};

pub const HOOKS_PATH: &str = "core.hooksPath";
/// Relative to the repository's config file.
const INCLUDED: &str = "tf/hooks.config";
/// Beside that file. Each holds one value of `core.hooksPath`.
const ABSOLUTE_REDIRECT: &str = "hooks-path.config";
const RELATIVE_REDIRECT: &str = "relative-hooks-path.config";

/// Whether this value of `core.hooksPath` is the guard's redirect.
fn is_redirect(value: &str) -> bool {
    Path::new(value).ends_with(FORWARDING)
}

pub fn is_redirected(config: &Config) -> bool {
    config.stored(HOOKS_PATH).next_back().is_some_and(is_redirect)
}

/// Whether the guard wrote this entry. Git lists keys in lower case.
pub fn is_own_entry(repo: &Repo, key: &str, value: &str) -> bool {
    let is_backstop = |event: &str| {
        let name = guard_hook_name(event);
        key == format!("hook.{name}.event") && value == event
            || key == format!("hook.{name}.command") && value == backstop_command(event)
    };
    let is_own_path = Folder::forwarding_of(repo).dir == *value || value == relative_redirect();
    key.eq_ignore_ascii_case(HOOKS_PATH) && is_own_path
        || key.starts_with("include") && [INCLUDED, ABSOLUTE_REDIRECT, RELATIVE_REDIRECT].contains(&value)
        || GUARD_HOOKS.iter().any(|hook| is_backstop(hook.name))
}

/// The user's own `core.hooksPath`, unless it names git's default folder. It may be relative to each worktree.
pub fn outer_hooks(repo: &Repo, config: &Config) -> Result<Option<PathBuf>> {
    let Some(value) = config.stored(HOOKS_PATH).rfind(|value| !is_redirect(value)) else { return Ok(None) };
    // Git expands `~` and `%(prefix)`.
    let expand = repo.git(["config", "--type=path", "ticket-flow-run.path"]);
    let path = PathBuf::from(expand.config("ticket-flow-run.path", value).text()?);
    // With an empty value git looks in the root folder, and so runs no hooks.
    let path = if path.as_os_str().is_empty() { "/dev/null".into() } else { path };
    Ok((repo.home().join(&path) != Folder::default_of(repo).dir).then_some(path))
}

pub fn backstop_file(repo: &Repo, event: &str) -> PathBuf {
    repo.common_dir.join("tf/backstop").join(event)
}

/// Finds git's common dir with builtins and names no path, so that it is quick and survives a move.
/// Git adds the hook's arguments to the end.
fn backstop_command(event: &str) -> String {
    let other_phases = match event {
        "reference-transaction" => "case $1 in prepared|committed) ;; *) exit 0;; esac; ",
        _ => "",
    };
    format!(
        "{other_phases}common=${{GIT_DIR:-.git}}; \
         if [ -f \"$common/commondir\" ]; then IFS= read -r to <\"$common/commondir\"; \
         case $to in /*) common=$to;; *) common=$common/$to;; esac; fi; \
         [ -r \"$common/tf/backstop/{event}\" ] || exit 0; . \"$common/tf/backstop/{event}\""
    )
}

fn relative_redirect() -> String {
    format!(".git/{FORWARDING}")
}

/// The `includeIf` sections that redirect git, after writing the files that they name.
fn write_redirect(repo: &Repo) -> Result<String> {
    let mut sections = String::new();
    let mut redirect = |file: &str, path: &str, conditions: &[String]| {
        for condition in conditions {
            sections += &format!("[includeIf {}]\n\tpath = {file}\n", quoted(condition));
        }
        let file = repo.common_dir.join(INCLUDED).with_file_name(file);
        files::write_if_changed(&file, &format!("[core]\n\thooksPath = {}\n", quoted(path)), PLAIN)
    };
    // This one holds in the main checkout after the project is moved or copied, when the other has lapsed.
    if repo.main_checkout.as_ref().is_some_and(|dir| dir.join(".git") == repo.common_dir) {
        redirect(RELATIVE_REDIRECT, &relative_redirect(), &["gitdir:**/.git".into()])?;
    }
    let absolute = Folder::forwarding_of(repo).dir;
    redirect(ABSOLUTE_REDIRECT, &absolute.to_string_lossy(), &git_dir_conditions(&repo.common_dir))?;
    Ok(sections)
}

/// Declares the backstops, and sends git to the forwarding folder if `redirects`.
pub fn install(repo: &Repo, config: &Config, redirects: bool) -> Result<()> {
    let mut contents = String::new();
    for hook in GUARD_HOOKS {
        files::write_if_changed(&backstop_file(repo, hook.name), hook.backstop, EXECUTABLE)?;
        let name = quoted(&guard_hook_name(hook.name));
        let command = quoted(&backstop_command(hook.name));
        contents += &format!("[hook {name}]\n\tevent = {}\n\tcommand = {command}\n", hook.name);
    }
    if redirects {
        contents += &write_redirect(repo)?;
    }
    files::write_if_changed(&repo.common_dir.join(INCLUDED), &contents, PLAIN)?;

    if !is_included(config) {
        add_include(repo)?;
    }
    if !redirects || is_redirected(config) || is_redirected(&Config::read(repo)?) {
        return Ok(());
    }
    // The user's setting comes after the include, which has to be last.
    remove_include(repo)?;
    add_include(repo)?;
    if !is_redirected(&Config::read(repo)?) {
        bail!(
            Failure::error(format!(
                "a {HOOKS_PATH} after the [include] section of git's config keeps the guard from running"
            ))
            .with(Hint::git("move that setting above the section, with", ["config", "--edit"]))
        );
    }
    Ok(())
}

pub fn uninstall(repo: &Repo, config: &Config) -> Result<()> {
    if is_included(config) {
        remove_include(repo)?;
    }
    files::remove(&repo.common_dir.join(INCLUDED))?;
    for hook in GUARD_HOOKS {
        files::remove(&backstop_file(repo, hook.name))?;
    }
    Ok(())
}

pub fn is_included(config: &Config) -> bool {
    config.stored("include.path").any(|path| path == INCLUDED)
}

fn add_include(repo: &Repo) -> Result<()> {
    repo.git(["config", "--local", "--add", "include.path", INCLUDED]).run()
}

fn remove_include(repo: &Repo) -> Result<()> {
    repo.git(["config", "--local", "--unset-all", "--fixed-value", "include.path", INCLUDED]).run()
}
