//! Asking the repository that a push goes to what it has.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::remote::without_login;
use super::scan::Tip;
use crate::repo::{Git, Repo};

pub struct Server<'a> {
    pub repo: &'a Repo,
    /// The URL of the push, after `insteadOf`.
    pub url: &'a str,
    /// The folder that a relative URL starts from, unless that is the repository's own.
    pub from: Option<&'a Path>,
}

impl<'a> Server<'a> {
    pub fn at(repo: &'a Repo, url: &'a str) -> Self {
        Self { repo, url, from: None }
    }

    /// The refs that it has now. Remote-tracking refs would not do: they outlive a change of URL, and a purge of
    /// the remote's history.
    pub fn refs(&self) -> Result<Vec<Tip>> {
        self.list(&[])
    }

    pub fn branches_and_tags(&self) -> Result<Vec<Tip>> {
        self.list(&["--heads", "--tags"])
    }

    fn list(&self, only: &[&str]) -> Result<Vec<Tip>> {
        let listing = self.git(&[&["ls-remote", "--refs"], only].concat())?.text()?;
        let parse = |line: &str| {
            let (oid, name) = line.split_once('\t').context("git ls-remote gave an odd line")?;
            Ok(Tip { name: name.into(), oid: oid.parse()? })
        };
        listing.lines().map(parse).collect()
    }

    /// Fetches the objects of the refs with these full names, and changes no ref.
    pub fn fetch_objects<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Result<()> {
        let names: String = names.into_iter().map(|name| format!("{name}\n")).collect();
        if names.is_empty() {
            return Ok(());
        }
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--stdin",
            "--refmap=",
        ];
        self.git(&fetch)?.input(names).run()
    }

    /// Git would apply `insteadOf` to the URL once more, and so might ask a mirror. The longest match wins, so a
    /// rule that maps the whole URL to itself keeps it, unless the user has one as long.
    fn git(&self, args: &[&str]) -> Result<Git> {
        let command = |args: &[&str], is_pinned: bool| {
            let git = match self.from {
                Some(dir) => Git::new(dir, args).env("GIT_DIR", &self.repo.common_dir),
                None => self.repo.git(args),
            };
            let git =
                if is_pinned { git.config(&format!("url.{}.insteadOf", self.url), self.url) } else { git };
            git.args(["--", self.url])
        };
        let stays =
            |is_pinned| command(&["ls-remote", "--get-url"], is_pinned).text().map(|url| url == self.url);
        let needs_pin = !stays(false)?;
        ensure!(
            !needs_pin || stays(true)?,
            "git reads another repository in place of {}, by an insteadOf rule",
            without_login(self.url)
        );
        Ok(command(args, needs_pin).at_terminal())
    }
}
