//! The host behind an alias in the user's ssh configuration.

use std::process::Stdio;

use crate::process;
use crate::repo::Config;

/// Asks the ssh that git would run. With `-G` it prints its settings, and does not connect.
pub fn host_behind(alias: &str, config: &Config) -> Option<String> {
    if alias.starts_with('-') {
        return None;
    }
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let ssh = variable("GIT_SSH_COMMAND")
        .or_else(|| config.get("core.sshCommand"))
        .or_else(|| variable("GIT_SSH").map(|program| shell_words::quote(&program).into()))
        .unwrap_or("ssh".into());
    let mut command = process::shell(format!("{ssh} -G {}", shell_words::quote(alias)));
    let output = process::detach(command.stdin(Stdio::null())).output().ok()?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(|line| Some(line.strip_prefix("hostname ")?.into()))
}
