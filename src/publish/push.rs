//! `push`: trunk, and nothing else, to its remote.

use anyhow::{Result, bail};

use super::gate::{Push, Update};
use super::remote::Remote;
use super::scan::Tip;
use super::{Publisher, Visibility};
use crate::error::Failure;
use crate::repo::{Config, Repo};

impl Publisher<'_> {
    pub fn push(&self) -> Result<()> {
        self.must_be_person("push")?;
        let (trunk, remote) = (self.trunk()?, Remote::required(self.repo)?);
        // Someone may have made it public on the web. Without an answer, the record stands.
        if Visibility::toward(self.repo, remote.url())? == Visibility::Private
            && let Err(error) = self.audience_of(&remote)
        {
            self.reporter.warn(format!("{error}; going by the record, it is private"));
        }
        self.send(&remote, &trunk)
    }

    pub(super) fn send(&self, remote: &Remote, trunk: &Tip) -> Result<()> {
        let branch = trunk.name.trim_start_matches("refs/heads/");
        let config = Config::read(self.repo)?;
        let upstream = config.get(format!("branch.{branch}.remote"));
        let tracked =
            config.get(format!("branch.{branch}.merge")).filter(|_| upstream.as_ref() == Some(&remote.name));
        let target = Tip { name: tracked.unwrap_or_else(|| trunk.name.clone()), oid: trunk.oid.clone() };
        // The hook judges it too, but may have been displaced, and git does not pass its exit code on.
        // `self.repo` still has the settings from before this command recorded a visibility.
        let mut reopened = Repo::for_hook(&self.repo.common_dir)?;
        reopened.here.clone_from(&self.repo.here);
        let gate = Publisher::new(&reopened, self.reporter);
        for url in remote.push_urls.iter().filter(|_| !self.is_overridden()) {
            let update = Update { source: trunk.name.clone(), target: target.clone(), old: None };
            gate.judge(&Push { remote: &remote.name, url, updates: vec![update], deleted: Vec::new() })?;
        }
        let status = self
            .repo
            .git(["push", "--no-follow-tags"])
            .args(upstream.is_none().then_some("--set-upstream"))
            .args(["--", &remote.name, &format!("{}:{}", trunk.name, target.name)])
            .with(|git| _ = git.stdout(std::io::stderr()))
            .show()?;
        if !status.success() {
            bail!(
                Failure::error(format!("git could not push {branch} to {}", remote.shown()))
                    .hint("when the cause above is mended", ["push"])
            );
        }
        self.reporter.done(format!("{} has {branch} at {}", remote.shown(), trunk.oid.short()));
        Ok(())
    }
}
