//! A pull request.

use std::io::Write;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{RepoName, gh};
use crate::error::Hint;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u32,
    pub url: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// What has become of a pull request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullStatus {
    pub state: PullState,
    pub is_draft: bool,
    pub head_ref_oid: String,
    pub merge_commit: Option<Commit>,
}

#[derive(Deserialize)]
pub struct Commit {
    pub oid: String,
}

impl Pull {
    /// The open one from the repository's own `branch`. `gh pr view` would fail alike for "none" and "no answer".
    pub fn from_branch(repo: &RepoName, branch: &str) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            #[serde(flatten)]
            pull: Pull,
            is_cross_repository: bool,
        }
        let fields = "number,url,isCrossRepository";
        let listed: Vec<Listed> = gh::json(
            &format!("look for a pull request from {branch}"),
            &["pr", "list", "--repo", &repo.in_full(), "--head", branch, "--json", fields],
        )?;
        Ok(listed.into_iter().find(|listed| !listed.is_cross_repository).map(|listed| listed.pull))
    }

    pub fn draft(repo: &RepoName, base: &str, branch: &str, title: &str, body: &str) -> Result<Self> {
        let (name, title) = (repo.in_full(), format!("--title={title}"));
        let args = ["pr", "create", "--draft", "--repo", &name, "--base", base, "--head", branch, &title];
        let output = with_body("open the pull request", &args, body)?;
        let url = output.lines().last().unwrap_or_default();
        let number = url.rsplit('/').next().and_then(|number| number.parse().ok());
        Ok(Self { number: number.context("gh did not give the pull request's address")?, url: url.into() })
    }

    pub fn status(&self) -> Result<PullStatus> {
        let fields = "state,isDraft,headRefOid,mergeCommit";
        gh::json(&self.purpose("read"), &["pr", "view", &self.url, "--json", fields])
    }

    pub fn describe(&self, body: &str) -> Result<()> {
        with_body(&self.purpose("edit"), &["pr", "edit", &self.url], body).map(drop)
    }

    pub fn comment(&self, body: &str) -> Result<()> {
        with_body(&self.purpose("comment on"), &["pr", "comment", &self.url], body).map(drop)
    }

    pub fn mark_ready(&self) -> Result<()> {
        gh::run(&format!("{} ready", self.purpose("mark")), &["pr", "ready", &self.url]).map(drop)
    }

    pub fn mark_draft(&self) -> Result<()> {
        gh::run(&format!("{} a draft", self.purpose("make")), &["pr", "ready", "--undo", &self.url]).map(drop)
    }

    pub fn hint(&self, purpose: &str, command: &str) -> Hint {
        Hint::shell(purpose, shell_words::join(["gh", "pr", command, &self.url]))
    }

    fn purpose(&self, verb: &str) -> String {
        format!("{verb} pull request {}", self.number)
    }
}

/// A body can be longer than a command line.
fn with_body(purpose: &str, args: &[&str], body: &str) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(body.as_bytes())?;
    gh::run(purpose, &[args, &["--body-file", &file.path().to_string_lossy()]].concat())
}
