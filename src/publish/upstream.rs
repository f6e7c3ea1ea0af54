//! The repository on GitHub that a pull request goes to: its trunk, one branch, and text posted there.

use anyhow::{Result, bail};

use super::gate::Update;
use super::remote::{self, Remote};
use super::scan::Tip;
use super::{Publisher, Visibility, check};
use crate::error::{Failure, Hint};
use crate::github::RepoName;
use crate::repo::{Oid, Repo, branch_ref};
use crate::report::Reporter;
use crate::text;

pub struct Upstream<'a> {
    publisher: Publisher<'a>,
    remote: Remote,
    pub name: RepoName,
}

impl<'a> Upstream<'a> {
    pub fn of(repo: &'a Repo, reporter: &'a dyn Reporter) -> Result<Self> {
        let remote = Remote::required(repo)?;
        let Some(name) = remote.on_github.clone() else {
            bail!(
                Failure::error(format!("{} is not on GitHub, so it has no issues to read", remote.shown()))
                    .with(Hint::git("if it has moved there", ["remote", "set-url", &remote.name, "URL"]))
                    .hint("to work from your own words", ["flow", "-m", "TEXT"])
            );
        };
        Ok(Self { publisher: Publisher::new(repo, reporter), remote, name })
    }

    /// The remote's name in git.
    pub fn remote(&self) -> &str {
        &self.remote.name
    }

    pub fn refuse_if_local(&self) -> Result<()> {
        if Visibility::of(self.publisher.repo)? == Visibility::Local {
            bail!(
                Failure::refused(
                    "a pull request needs a push, and nothing is pushed from a local repository"
                )
                .hint("to see how to publish it", ["publish"])
            );
        }
        Ok(())
    }

    /// Brings `branch` up to date under `refs/remotes`, and gives its tip.
    pub fn fetch(&self, branch: &str) -> Result<Oid> {
        let (repo, tracking) = (self.publisher.repo, format!("refs/remotes/{}/{branch}", self.remote()));
        let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        let refspec = format!("+{}:{tracking}", branch_ref(branch));
        repo.git(["fetch"]).args(flags).args([self.remote(), &refspec]).at_terminal().run()?;
        repo.git(["rev-parse", "--verify", &tracking]).oid()
    }

    /// Where the remote has `branch` now.
    pub fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        let tips = remote::advertised(self.publisher.git_in_place()?, self.remote.url(), true)?;
        Ok(tips.into_iter().find(|tip| tip.name == branch_ref(branch)).map(|tip| tip.oid))
    }

    /// Sets the remote's `branch` to `tip`, through the gate, and only if it is still at `old`.
    pub fn push(&self, branch: &str, tip: &Oid, old: Option<&Oid>) -> Result<()> {
        let name = branch_ref(branch);
        let lease = format!("--force-with-lease={name}:{}", old.map_or("", Oid::as_str));
        let update =
            Update { source: tip.as_str().into(), target: Tip { name, oid: tip.clone() }, old: None };
        self.publisher.confirm_private(&self.remote)?;
        if !self.publisher.send_update(&self.remote, update, &["--quiet", &lease])? {
            bail!(Failure::error(format!("git could not push {branch} to {}", self.name)));
        }
        self.publisher.reporter.done(format!("{} has {branch} at {}", self.name, tip.short()));
        Ok(())
    }

    /// Refuses a text that a push could not carry either. `what` names it.
    pub fn check_text(&self, what: &str, text: &str) -> Result<()> {
        self.publisher.confirm_private(&self.remote)?;
        let repo = self.publisher.reopened()?;
        if Visibility::toward(&repo, self.remote.url())? == Visibility::Private {
            return Ok(());
        }
        let mut findings = self.publisher.scanner(None)?.scan_text(text)?;
        self.publisher.sift(&mut findings)?;
        if findings.is_empty() {
            return Ok(());
        }
        let count = text::count(findings.len(), "finding");
        let failure = Failure::refused(format!("{what} has {count}, so it was not sent to {}", self.name))
            .details(findings.iter().flat_map(|finding| finding.lines(1)));
        bail!(Failure { hints: check::remedies(&findings), ..failure })
    }
}
