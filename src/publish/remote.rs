//! Where pushes go.

use anyhow::Result;

use crate::error::{Failure, Hint};
use crate::forge::{self, Forge, GitHub, RepoName};
use crate::repo::{Config, Key, Repo};

#[derive(Clone)]
pub struct Remote {
    pub name: String,
    fetch_url: String,
    /// Its URLs after `insteadOf`, which is how the hook sees them.
    pub push_urls: Vec<String>,
    pub on_github: Option<RepoName>,
}

impl Remote {
    pub fn names(repo: &Repo) -> Result<Vec<String>> {
        Ok(repo.git(["remote"]).text()?.lines().map(str::to_owned).collect())
    }

    pub fn named(repo: &Repo, name: &str) -> Result<Option<Self>> {
        let Some(remote) = Self::unidentified(repo, name)? else { return Ok(None) };
        let config = Config::read(repo)?;
        // `insteadOf` may turn a GitHub URL into one that says nothing of the host.
        let value = |key: &str| config.get(format!("remote.{name}.{key}"));
        let written = value("pushurl").or_else(|| value("url")).filter(|_| remote.push_urls.len() == 1);
        let urls = || [remote.url()].into_iter().chain(written.as_deref());
        let on_github = urls()
            .find_map(RepoName::from_url)
            .or_else(|| urls().find_map(|url| RepoName::behind_alias(url, &config)));
        Ok(Some(Self { on_github, ..remote }))
    }

    /// The remote that pushes to `url`, or one that stands for the bare URL.
    pub fn with_url(repo: &Repo, url: &str) -> Result<Self> {
        for name in Self::names(repo)? {
            let is_it = Self::unidentified(repo, &name)?.is_some_and(|remote| remote.url() == url);
            if is_it && let Some(remote) = Self::named(repo, &name)? {
                return Ok(remote);
            }
        }
        let config = Config::read(repo)?;
        let on_github = RepoName::from_url(url).or_else(|| RepoName::behind_alias(url, &config));
        Ok(Self { name: without_login(url), fetch_url: url.into(), push_urls: vec![url.into()], on_github })
    }

    /// The URL of origin, without the work of finding out whose it is.
    pub fn origin_url(repo: &Repo) -> Result<Option<String>> {
        Ok(Self::unidentified(repo, "origin")?.map(|origin| origin.url().to_owned()))
    }

    fn unidentified(repo: &Repo, name: &str) -> Result<Option<Self>> {
        let urls = |flags: &[&str]| -> Result<Vec<String>> {
            let output = repo.git(["remote", "get-url"]).args(flags).args(["--", name]).output()?;
            Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
        };
        let Some(fetch_url) = urls(&[])?.pop() else { return Ok(None) };
        Ok(Some(Self {
            name: name.into(),
            fetch_url,
            push_urls: urls(&["--push", "--all"])?,
            on_github: None,
        }))
    }

    /// Its repository on a forge, if it is on one that git tf can talk to.
    pub fn forge(&self, config: &Config) -> Result<Option<Box<dyn Forge>>> {
        if let Some(name) = &self.on_github {
            return Ok(Some(Box::new(GitHub(name.clone()))));
        }
        for url in [self.fetch_url.clone()].into_iter().chain(config.get(format!("remote.{}.url", self.name)))
        {
            if let Some(forge) = forge::at(&url)? {
                return Ok(Some(forge));
            }
        }
        Ok(None)
    }

    pub fn fetch_url(&self) -> &str {
        &self.fetch_url
    }

    /// The settings that send pushes of `branch` elsewhere than to its upstream, in order of precedence.
    pub fn diverting_keys(branch: &str) -> [String; 2] {
        [format!("branch.{branch}.pushRemote"), "remote.pushDefault".into()]
    }

    /// The remote that `git push` would choose on trunk.
    pub fn of_trunk(repo: &Repo) -> Result<Option<Self>> {
        let (config, names) = (Config::read(repo)?, Self::names(repo)?);
        let trunk = config.get(Key::Trunk).unwrap_or_default();
        let keys = Self::diverting_keys(&trunk).into_iter().chain([format!("branch.{trunk}.remote")]);
        let only = names.first().filter(|_| names.len() == 1).cloned();
        let mut choices = keys.filter_map(|key| config.get(key)).chain(["origin".into()]).chain(only);
        choices.find(|name| names.contains(name)).map_or(Ok(None), |name| Self::named(repo, &name))
    }

    /// What the local `branch` is called there.
    pub fn name_for(&self, branch: &str, config: &Config) -> String {
        let is_upstream = config.get(format!("branch.{branch}.remote")).as_ref() == Some(&self.name);
        let tracked = config.get(format!("branch.{branch}.merge")).filter(|_| is_upstream);
        tracked.as_deref().map_or(branch, |name| name.strip_prefix("refs/heads/").unwrap_or(name)).into()
    }

    pub fn required(repo: &Repo) -> Result<Self> {
        if let Some(remote) = Self::of_trunk(repo)? {
            return Ok(remote);
        }
        Err(if Self::names(repo)?.is_empty() {
            Failure::error("this repository has no remote")
                .with(Hint::git("to use one that exists", ["remote", "add", "origin", "URL"]))
                .hint("to create one on GitHub", ["publish", "OWNER/NAME", "private"])
        } else {
            Failure::error("there are several remotes, and none is origin or trunk's")
                .with(Hint::git("to choose one", ["config", "remote.pushDefault", "REMOTE"]))
        }
        .into())
    }

    /// The URL that a visibility is about. Where pushes also go to mirrors, that is the one fetched from.
    pub fn url(&self) -> &str {
        match &self.push_urls[..] {
            [only] => only,
            _ => &self.fetch_url,
        }
    }

    pub fn shown(&self) -> String {
        self.on_github.as_ref().map_or_else(|| without_login(self.url()), RepoName::to_string)
    }
}

/// A URL that can be stored and shown: over HTTP, the user's name may be a token.
pub fn without_login(url: &str) -> String {
    let url = url.trim_end_matches('/');
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        Some((login, host)) if scheme.starts_with("http") || login.contains(':') => {
            format!("{scheme}://{host}{path}")
        }
        _ => url.into(),
    }
}
