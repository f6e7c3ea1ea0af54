//! Git config that only an agent gets. `--no-verify` skips `pre-push`, so every push is sent nowhere.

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
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The `includeIf` conditions for this repository's worktrees. They leave out its submodules, and the
/// repositories that a test suite makes.
pub fn git_dir_conditions(common_dir: &Path) -> [String; 3] {
    let dir = crate::text::escaped(&common_dir.to_string_lossy(), "*?[\\");
    ["", "/worktrees/*", "/tf/verification/*"].map(|below| format!("gitdir:{dir}{below}"))
}

pub(super) fn include(command: &mut Command, common_dir: &Path) {
    let mut count =
        std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0_u32);
    for condition in git_dir_conditions(common_dir) {
        command.env(format!("GIT_CONFIG_KEY_{count}"), format!("includeIf.{condition}.path"));
        command.env(format!("GIT_CONFIG_VALUE_{count}"), file(common_dir));
        count += 1;
    }
    command.env("GIT_CONFIG_COUNT", count.to_string());
}
