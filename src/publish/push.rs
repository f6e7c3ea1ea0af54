//! `push`: trunk, and nothing else, to its remote.

use anyhow::{Result, bail};

use super::gate::{Push, Update};
use super::remote::Remote;
use super::scan::Tip;
use super::server::Server;
use super::{Publisher, Visibility};
use crate::error::Failure;
use crate::repo::{Config, Git, Oid, branch_ref};

impl Publisher<'_> {
    /// `verify` is given trunk's tip, and fails if that is not fit to be pushed.
    pub fn push(&self, verify: impl Fn(&Oid) -> Result<()>) -> Result<()> {
        self.must_be_person("push")?;
        let (mut trunk, remote) = (self.trunk()?, Remote::required(self.repo)?);
        // Again if trunk moves meanwhile.
        while Visibility::of(self.repo)? != Visibility::Local {
            verify(&trunk.oid)?;
            if std::mem::replace(&mut trunk, self.trunk()?) == trunk {
                break;
            }
        }
        self.recheck_recent_record(&remote)?;
        self.send(&remote, &trunk)
    }

    pub(super) fn send(&self, remote: &Remote, trunk: &Tip) -> Result<()> {
        let (branch, config) = (self.trunk_name()?, Config::read(self.repo)?);
        let upstream = config.get(format!("branch.{branch}.remote"));
        let target = Tip { name: branch_ref(&remote.name_for(&branch, &config)), oid: trunk.oid.clone() };
        let update = Update { source: trunk.name.clone(), target, old: None };
        let push =
            self.checked_push(remote, update, upstream.is_none().then_some("--set-upstream").as_slice())?;
        // Git says itself why it fails.
        if !push.with(|git| _ = git.stdout(std::io::stderr())).show()?.success() {
            bail!(
                Failure::error(format!("git could not push {branch} to {}", remote.shown()))
                    .hint("when the cause above is mended", ["push"])
            );
        }
        self.reporter.done(format!("{} has {branch} at {}", remote.shown(), trunk.oid.short()));
        Ok(())
    }

    /// Whether what goes to `remote` needs no scan.
    pub(super) fn is_private(&self, remote: &Remote) -> Result<bool> {
        let repo = self.reopened()?;
        Ok(Publisher::new(&repo, self.reporter).confirmed_visibility(remote.url())? == Visibility::Private)
    }

    /// The git command for a push that has passed the gate.
    pub(super) fn checked_push(&self, remote: &Remote, update: Update, flags: &[&str]) -> Result<Git> {
        // The hook judges it too, but may have been displaced, and git does not pass its exit code on.
        let reopened = self.reopened()?;
        let gate = Publisher::new(&reopened, self.reporter);
        for url in remote.push_urls.iter().filter(|_| !self.is_overridden()) {
            let (server, updates) = (Server::at(self.repo, url), vec![update.clone()]);
            gate.check_push(&Push { remote: &remote.name, server, updates, deleted: Vec::new() })?;
        }
        let refspec = format!("{}:{}", update.source, update.target.name);
        Ok(self.repo.git(["push", "--no-follow-tags"]).args(flags).args(["--", &remote.name, &refspec]))
    }
}
