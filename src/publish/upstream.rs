//! The repository on GitHub that a pull request goes to: its trunk, one branch, and text posted there.

use anyhow::{Result, bail};

use super::gate::Update;
use super::remote::Remote;
use super::scan::Tip;
use super::server::Server;
use super::{Publisher, Visibility, check};
use crate::error::{Failure, Hint};
use crate::forge::RepoName;
use crate::repo::{Config, Oid, Redactor, Repo, branch_ref};
use crate::report::Reporter;
use crate::text;
use crate::ticket::TicketId;

pub struct Upstream<'a> {
    publisher: Publisher<'a>,
    remote: Remote,
    pub name: RepoName,
    /// What trunk is called there.
    pub trunk: String,
}

impl<'a> Upstream<'a> {
    pub fn of(repo: &'a Repo, trunk: &str, reporter: &'a dyn Reporter) -> Result<Self> {
        let remote = Remote::required(repo)?;
        let Some(name) = remote.on_github.clone() else {
            bail!(
                Failure::error(format!("{} is not on GitHub, so it has no issues to read", remote.shown()))
                    .with(Hint::git("if it has moved there", ["remote", "set-url", &remote.name, "URL"]))
                    .hint("to work from your own words", ["flow", "-m", "TEXT"])
            );
        };
        let trunk = remote.name_for(trunk, &Config::read(repo)?);
        Ok(Self { publisher: Publisher::new(repo, reporter), remote, name, trunk })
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

    /// Such as `origin/main`.
    pub fn trunk_name(&self) -> String {
        format!("{}/{}", self.remote(), self.trunk)
    }

    /// Brings its trunk up to date under `refs/remotes`, and gives the tip.
    pub fn fetch_trunk(&self) -> Result<Oid> {
        let (repo, tracking) = (self.publisher.repo, format!("refs/remotes/{}", self.trunk_name()));
        let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        let refspec = format!("+{}:{tracking}", branch_ref(&self.trunk));
        repo.git(["fetch"]).args(flags).args([self.remote(), &refspec]).at_terminal().run()?;
        repo.git(["rev-parse", "--verify", &tracking]).oid()
    }

    fn server(&self) -> Server<'_> {
        Server::at(self.publisher.repo, self.remote.url())
    }

    /// Fetches the commits of a pull request, which GitHub keeps when its branch is gone.
    pub fn fetch_pull(&self, number: u32) -> Result<()> {
        self.server().fetch_objects([&format!("refs/pull/{number}/head")])
    }

    /// The tips of its branches and tags, with their commits fetched.
    pub fn fetch_tips(&self) -> Result<Vec<Oid>> {
        let tips = self.server().branches_and_tags()?;
        let absent = tips.iter().filter(|tip| !self.publisher.repo.has(&tip.oid).unwrap_or(false));
        self.server().fetch_objects(absent.map(|tip| &tip.name))?;
        Ok(tips.into_iter().map(|tip| tip.oid).collect())
    }

    /// Where the remote has `branch` now.
    pub fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        let tips = self.server().branches_and_tags()?;
        Ok(tips.into_iter().find(|tip| tip.name == branch_ref(branch)).map(|tip| tip.oid))
    }

    /// Whether a person has agreed that the ticket's branch goes there.
    pub fn has_consent(&self, ticket: &TicketId) -> Result<bool> {
        self.publisher.has_consent(ticket, &self.remote)
    }

    pub fn record_consent(&self, ticket: &TicketId) -> Result<()> {
        self.publisher.must_be_person("decide what may be published")?;
        self.publisher.agree_to_publish(ticket, &self.remote).map(drop)
    }

    /// Sets the remote's `branch` to `tip`, through the gate, and only if it is still at `old`.
    pub fn push(&self, branch: &str, tip: &Oid, old: Option<&Oid>) -> Result<()> {
        let name = branch_ref(branch);
        let lease = format!("--force-with-lease={name}:{}", old.map_or("", Oid::as_str));
        let update =
            Update { source: tip.as_str().into(), target: Tip { name, oid: tip.clone() }, old: None };
        self.publisher.recheck_recent_record(&self.remote)?;
        if !self.publisher.send_update(&self.remote, update, &["--quiet", &lease])? {
            bail!(Failure::error(format!("git could not push {branch} to {}", self.name)));
        }
        self.publisher.reporter.done(format!("{} has {branch} at {}", self.name, tip.short()));
        Ok(())
    }

    /// `text` without the values of local files, and without what the gate would refuse it for. `what` names it.
    pub fn redacted(&self, what: &str, text: &str) -> Result<String> {
        let text = &Redactor::for_repo(self.publisher.repo)?.text(text)[..];
        if self.publisher.is_private(&self.remote)? {
            return Ok(text.into());
        }
        self.publisher.redact(&self.publisher.scanner(None)?.engine, what, text)
    }

    /// The same for a text that is about to be posted, and so passes no gate but this.
    pub fn fit_to_post(&self, what: &str, text: &str) -> Result<String> {
        let text = &Redactor::for_repo(self.publisher.repo)?.text(text)[..];
        self.publisher.recheck_recent_record(&self.remote)?;
        if self.publisher.is_private(&self.remote)? {
            return Ok(text.into());
        }
        let scanner = self.publisher.scanner(None)?;
        let text = self.publisher.redact(&scanner.engine, what, text)?;
        let mut findings = scanner.scan_text(&text)?;
        self.publisher.drop_allowed(&mut findings)?;
        if findings.is_empty() {
            return Ok(text);
        }
        let count = text::count(findings.len(), "finding");
        let failure = Failure::refused(format!("{what} has {count}, so it was not sent to {}", self.name))
            .details(findings.iter().flat_map(|finding| finding.lines(1)));
        bail!(Failure { hints: check::remedies(&findings, |_| None), ..failure })
    }
}
