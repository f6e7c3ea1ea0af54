//! `push`: trunk, and nothing else, to its remote.

use anyhow::{Result, bail};

use super::gate::{Push, Update};
use super::remote::Remote;
use super::scan::Tip;
use super::server::Server;
use super::{Publisher, Visibility};
use crate::error::Failure;
use crate::repo::{Config, Repo, branch_ref};

impl Publisher<'_> {
    pub fn push(&self) -> Result<()> {
        self.must_be_person("push")?;
        let (trunk, remote) = (self.trunk()?, Remote::required(self.repo)?);
        self.confirm_private(&remote)?;
        self.send(&remote, &trunk)
    }

    pub(super) fn send(&self, remote: &Remote, trunk: &Tip) -> Result<()> {
        let (branch, config) = (self.trunk_name()?, Config::read(self.repo)?);
        let upstream = config.get(format!("branch.{branch}.remote"));
        let target = Tip { name: branch_ref(&remote.name_for(&branch, &config)), oid: trunk.oid.clone() };
        let update = Update { source: trunk.name.clone(), target, old: None };
        if !self.send_update(remote, update, upstream.is_none().then_some("--set-upstream").as_slice())? {
            bail!(
                Failure::error(format!("git could not push {branch} to {}", remote.shown()))
                    .hint("when the cause above is mended", ["push"])
            );
        }
        self.reporter.done(format!("{} has {branch} at {}", remote.shown(), trunk.oid.short()));
        Ok(())
    }

    /// Someone may have made it public on the web. Without an answer, the record stands.
    pub(super) fn confirm_private(&self, remote: &Remote) -> Result<()> {
        if self.is_private(remote)?
            && let Err(error) = self.audience_of(remote)
        {
            self.reporter.warn(format!("{error}; going by the record, it is private"));
        }
        Ok(())
    }

    pub(super) fn is_private(&self, remote: &Remote) -> Result<bool> {
        Ok(Visibility::toward(&self.reopened()?, remote.url())? == Visibility::Private)
    }

    /// `self.repo` still has the settings from before this command recorded a visibility.
    fn reopened(&self) -> Result<Repo> {
        let mut repo = Repo::for_hook(&self.repo.common_dir)?;
        repo.here.clone_from(&self.repo.here);
        Ok(repo)
    }

    /// False if git fails, which says why itself.
    pub(super) fn send_update(&self, remote: &Remote, update: Update, flags: &[&str]) -> Result<bool> {
        // The hook judges it too, but may have been displaced, and git does not pass its exit code on.
        let reopened = self.reopened()?;
        let gate = Publisher::new(&reopened, self.reporter);
        for url in remote.push_urls.iter().filter(|_| !self.is_overridden()) {
            let (server, updates) = (Server::at(self.repo, url), vec![update.clone()]);
            gate.judge(&Push { remote: &remote.name, server, updates, deleted: Vec::new() })?;
        }
        let refspec = format!("{}:{}", update.source, update.target.name);
        let push =
            self.repo.git(["push", "--no-follow-tags"]).args(flags).args(["--", &remote.name, &refspec]);
        Ok(push.with(|git| _ = git.stdout(std::io::stderr())).show()?.success())
    }
}
