//! Where pushes go, and what is there already.

use anyhow::{Context, Result};

use super::scan::Tip;
use crate::error::{Failure, Hint};
use crate::github::RepoName;
use crate::repo::{Config, Git, Key, Repo};

#[derive(Clone)]
pub struct Remote {
    pub name: String,
    fetch_url: String,
    /// As git rewrites them, which is how the hook sees them.
    pub push_urls: Vec<String>,
    pub on_github: Option<RepoName>,
}

impl Remote {
    pub fn names(repo: &Repo) -> Result<Vec<String>> {
        Ok(repo.git(["remote"]).text()?.lines().map(str::to_owned).collect())
    }

    pub fn named(repo: &Repo, name: &str) -> Result<Option<Self>> {
        let urls = |flags: &[&str]| -> Result<Vec<String>> {
            let output = repo.git(["remote", "get-url"]).args(flags).args(["--", name]).output()?;
            Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
        };
        let Some(fetch_url) = urls(&[])?.pop() else { return Ok(None) };
        let mut remote =
            Self { name: name.into(), fetch_url, push_urls: urls(&["--push", "--all"])?, on_github: None };
        // `insteadOf` may turn a GitHub URL into an ssh alias, which says nothing of the host.
        let as_written = || {
            let config = Config::read(repo).ok()?;
            let value = |key: &str| config.get(format!("remote.{name}.{key}"));
            let written =
                value("pushurl").or_else(|| value("url")).filter(|_| remote.push_urls.len() == 1)?;
            RepoName::from_url(&written)
        };
        remote.on_github = RepoName::from_url(remote.url()).or_else(as_written);
        Ok(Some(remote))
    }

    /// The one that `git push` would choose on trunk.
    pub fn of_trunk(repo: &Repo) -> Result<Option<Self>> {
        let (config, names) = (Config::read(repo)?, Self::names(repo)?);
        let trunk = config.get(Key::Trunk).unwrap_or_default();
        let keys = [
            format!("branch.{trunk}.pushRemote"),
            "remote.pushDefault".into(),
            format!("branch.{trunk}.remote"),
        ];
        let only = names.first().filter(|_| names.len() == 1).cloned();
        let mut choices = keys.iter().filter_map(|key| config.get(key)).chain(["origin".into()]).chain(only);
        choices.find(|name| names.contains(name)).map_or(Ok(None), |name| Self::named(repo, &name))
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

/// The refs that `url` has now, or only its branches and tags. Remote-tracking refs would not do: they outlive a
/// change of URL, and a purge of the remote's history.
pub fn advertised(git: Git, url: &str, only_branches_and_tags: bool) -> Result<Vec<Tip>> {
    let only = if only_branches_and_tags { &["--heads", "--tags"][..] } else { &[] };
    let listing = git.args(["ls-remote", "--refs"]).args(only).args(["--", url]).at_terminal().text()?;
    let parse = |line: &str| {
        let (oid, name) = line.split_once('\t').context("git ls-remote gave an odd line")?;
        Ok(Tip { name: name.into(), oid: oid.parse()? })
    };
    listing.lines().map(parse).collect()
}

/// Fetches the objects of `tips`, and changes no ref.
pub fn fetch_objects(repo: &Repo, url: &str, tips: &[&Tip]) -> Result<()> {
    let flags = [
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--no-auto-gc",
        "--stdin",
    ];
    let names: String = tips.iter().map(|tip| format!("{}\n", tip.name)).collect();
    repo.git(["fetch"]).args(flags).args(["--refmap=", "--", url]).input(names).at_terminal().run()
}
