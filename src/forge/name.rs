//! Which repository on GitHub is meant. Left to itself, gh would prefer a remote called `upstream`.

use std::fmt;
use std::str::FromStr;

use super::{gh, ssh};
use crate::repo::Config;

const DEFAULT_HOST: &str = "github.com";

#[derive(Clone, Debug)]
pub struct RepoName {
    host: String,
    owner: String,
    name: String,
}

impl RepoName {
    /// None for a URL that is not on GitHub, so that gh is never sent to another host.
    pub fn from_url(url: &str) -> Option<Self> {
        let url = gix::url::parse(url).ok()?;
        Self::on_host(url.host()?, &url)
    }

    /// The same for a URL such as `git@work:octo/demo`, whose host only ssh knows.
    pub fn behind_alias(url: &str, config: &Config) -> Option<Self> {
        let url = gix::url::parse(url).ok().filter(|url| url.scheme == gix::url::Scheme::Ssh)?;
        Self::on_host(&ssh::host_behind(url.host()?, config)?, &url)
    }

    fn on_host(host: &str, url: &gix::Url) -> Option<Self> {
        let host = host.to_lowercase();
        let host = if ["ssh.github.com", "www.github.com"].contains(&host.as_str()) {
            DEFAULT_HOST.into()
        } else {
            host
        };
        let is_github = host == DEFAULT_HOST
            || host.ends_with(".ghe.com")
            || host == configured_host()
            || gh::is_logged_in_to(&host);
        let name: Self = url.path.to_string().trim_matches('/').parse().ok()?;
        is_github.then_some(Self { host, ..name })
    }

    pub fn is(&self, other: &Self) -> bool {
        self.in_full().eq_ignore_ascii_case(&other.in_full())
    }

    pub(super) fn host(&self) -> &str {
        &self.host
    }

    pub fn in_full(&self) -> String {
        format!("{}/{self}", self.host)
    }
}

fn configured_host() -> String {
    std::env::var("GH_HOST")
        .ok()
        .filter(|host| !host.is_empty())
        .map_or(DEFAULT_HOST.into(), |host| host.to_lowercase())
}

impl FromStr for RepoName {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let is_plain = |part: &str| {
            part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
                && !part.trim_matches('.').is_empty()
        };
        match typed.strip_suffix(".git").unwrap_or(typed).split_once('/') {
            Some((owner, name)) if is_plain(owner) && is_plain(name) && !owner.starts_with('-') => {
                Ok(Self { host: configured_host(), owner: owner.into(), name: name.into() })
            }
            _ => Err("write it as OWNER/NAME, with letters, digits, '-', '_' and '.'"),
        }
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_urls_on_github_name_a_repository() {
        let name = |url| RepoName::from_url(url).map(|name| name.in_full());
        for url in [
            "https://github.com/octo/demo",
            "git@GitHub.com:octo/demo.git",
            "ssh://git@ssh.github.com:443/octo/demo.git/",
        ] {
            assert_eq!(name(url).unwrap(), "github.com/octo/demo");
        }
        for url in [
            "https://github.com.example.invalid/octo/demo",
            "../octo/demo",
            "https://github.com/octo",
            "git@github.com:-x/y",
        ] {
            assert_eq!(name(url), None);
        }
    }
}
