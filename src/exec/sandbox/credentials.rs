//! The well-known places in which people keep keys, tokens and passwords.

use std::env;
use std::path::{Path, PathBuf};

use crate::text;

const IN_HOME: &str = ".ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .git-credentials
    .git-credential-cache .pypirc .pgpass .my.cnf .vault-token .password-store .1password .s3cfg
    .terraform.d/credentials.tfrc.json .gem/credentials .cargo/credentials .cargo/credentials.toml
    .composer/auth.json .mozilla .bash_history .zsh_history .claude.json
    .config/gh .config/hub .config/glab-cli .config/tea .config/gcloud .config/doctl .config/op .config/sops
    .config/rclone .config/git/credentials .config/github-copilot .config/containers/auth.json
    .config/composer/auth.json .config/pypoetry/auth.toml .config/google-chrome .config/chromium .config/BraveSoftware
    .local/share/keyrings .local/share/kwalletd .local/share/opencode/auth.json .local/share/uv/credentials
    .cache/git/credential .cache/huggingface/token .cache/huggingface/stored_tokens";
/// Variables that move a folder out of the home folder.
const MOVED_BY: [(&str, &str); 8] = [
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".cargo", "CARGO_HOME"),
    (".gnupg", "GNUPGHOME"),
    (".docker", "DOCKER_CONFIG"),
    (".config/gh", "GH_CONFIG_DIR"),
    (".aws", "AWS_SHARED_CREDENTIALS_FILE"),
];
/// Files in the home folder that mix settings with tokens. The inside gets the settings.
pub const MIXED_FILES: [&str; 2] = [".npmrc", ".yarnrc.yml"];
/// Variables that lead to a program which signs or logs in for whoever asks.
pub const KEY_AGENTS: [&str; 3] = ["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS"];

/// Where they would be, whether or not they exist.
pub fn stores(home: &Path) -> Vec<PathBuf> {
    let mut stores = Vec::new();
    for store in IN_HOME.split_whitespace().map(Path::new) {
        stores.push(home.join(store));
        for (folder, variable) in MOVED_BY {
            if let (Ok(rest), Some(moved)) = (store.strip_prefix(folder), path_in(variable)) {
                stores.push(moved.components().chain(rest.components()).collect());
            }
        }
    }
    let mixed = MIXED_FILES.iter().map(|name| home.join(name));
    stores.extend(mixed.filter(|file| without_secrets(file).is_some()));
    stores
}

/// The value of a variable that names a place.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// One of the [`MIXED_FILES`] without the lines that hold a secret. None if it has none.
pub fn without_secrets(file: &Path) -> Option<String> {
    let content = text::from_file(&std::fs::read(file).ok()?).into_owned();
    let kept: String = content.split_inclusive('\n').filter(|line| !holds_secret(line)).collect();
    (kept != content).then_some(kept)
}

/// A line that only names a variable, as in `_authToken=${NPM_TOKEN}`, holds none.
fn holds_secret(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let has_login_in_url = line
        .split_once("://")
        .is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|authority| authority.contains('@')));
    let names_secret =
        ["_auth", "_password", "npmauthtoken", "npmauthident"].iter().any(|key| line.contains(key));
    (has_login_in_url || names_secret) && !line.contains("${")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_told_from_secrets() {
        for line in [
            "//r.invalid/:_authToken=abc",
            "_auth = abc",
            "  npmAuthToken: abc",
            "registry=https://a:b@r.invalid/",
        ] {
            assert!(holds_secret(line), "{line}");
        }
        for line in
            ["@corp:registry=https://r.invalid/@corp", "//r.invalid/:_authToken=${TOKEN}", "always-auth=true"]
        {
            assert!(!holds_secret(line), "{line}");
        }
    }
}
