//! Git config that only an agent gets. `--no-verify` skips `pre-push`, so every push is sent nowhere.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The URL that an agent's pushes are rewritten to. Git prints it in its error, so it is worded as the reason.
const NOWHERE: &str = "/git tf: an agent may not push; its commits are landed for it/";

pub fn file(common_dir: &Path) -> PathBuf {
    common_dir.join("tf/agent.config")
}

/// The text of the config file. `push_urls` are listed because `pushInsteadOf` does not apply to a remote's own push URL.
pub fn contents<'a>(push_urls: impl Iterator<Item = &'a str>) -> String {
    let rewrites: String = push_urls.map(|url| format!("\tinsteadOf = {}\n", quoted(url))).collect();
    format!("[url {}]\n\tpushInsteadOf = \"\"\n{rewrites}", quoted(NOWHERE))
}

/// A value or a subsection's name in a git config file.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The `includeIf` conditions for this repository's worktrees. They leave out its submodules, and the
/// repositories that a test suite makes.
pub fn git_dir_conditions(common_dir: &Path) -> [String; 3] {
    let dir = crate::text::escaped(&common_dir.to_string_lossy(), "*?[\\");
    ["", "/worktrees/*", "/tf/verification/*"].map(|below| format!("gitdir:{dir}{below}"))
}

pub(super) fn include(command: &mut Command, common_dir: &Path) {
    for condition in git_dir_conditions(common_dir) {
        set(command, &format!("includeIf.{condition}.path"), file(common_dir));
    }
}

/// Gives a setting to every git that `command` runs.
pub fn set(command: &mut Command, key: &str, value: impl AsRef<OsStr>) {
    const COUNT: &str = "GIT_CONFIG_COUNT";
    let count =
        super::variable_of(command, COUNT).and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0_u32);
    command.env(format!("GIT_CONFIG_KEY_{count}"), key).env(format!("GIT_CONFIG_VALUE_{count}"), value);
    command.env(COUNT, (count + 1).to_string());
}
