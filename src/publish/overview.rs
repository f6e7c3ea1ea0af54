//! `publish` by itself: how things stand. It changes nothing.

use anyhow::Result;
use serde::Serialize;

use super::remote::{Remote, without_login};
use super::rules::RuleCount;
use super::{Allowed, Publisher, Visibility};
use crate::forge::{Audience, Repository};

#[derive(Serialize)]
pub struct Overview {
    /// What holds for a push to the remote.
    pub visibility: Visibility,
    pub remote: Option<RemoteStatus>,
    pub rules: RuleCount,
    pub allowed: Vec<Allowed>,
}

#[derive(Serialize)]
pub struct RemoteStatus {
    pub name: String,
    pub url: String,
    /// What GitHub says now.
    pub github: Option<Audience>,
    pub github_error: Option<String>,
    /// Trunk's commits that the remote lacked when it was last fetched from or pushed to.
    pub unpushed: Option<usize>,
}

impl Publisher<'_> {
    pub fn overview(&self) -> Result<Overview> {
        let remote = Remote::of_trunk(self.repo)?;
        Ok(Overview {
            visibility: match &remote {
                Some(remote) => Visibility::toward(self.repo, remote.url())?,
                None => Visibility::of(self.repo)?,
            },
            remote: remote.map(|remote| self.remote_status(remote)).transpose()?,
            rules: self.scanner(None)?.engine.rules.count(),
            allowed: self.allowed()?,
        })
    }

    fn remote_status(&self, remote: Remote) -> Result<RemoteStatus> {
        let answer = remote.on_github.as_ref().map(Repository::view).transpose();
        let count = |trunk: super::scan::Tip| -> Result<usize> {
            let theirs = format!("--remotes={}", remote.name);
            Ok(self
                .repo
                .git(["rev-list", "--count", trunk.oid.as_str(), "--not", &theirs])
                .text()?
                .parse()?)
        };
        Ok(RemoteStatus {
            url: without_login(remote.url()),
            github_error: answer.as_ref().err().map(ToString::to_string),
            github: answer.ok().flatten().map(|repository| repository.visibility),
            unpushed: self.trunk().ok().map(count).transpose()?,
            name: remote.name,
        })
    }
}
