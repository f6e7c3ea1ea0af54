//! The repository on a forge that a pull request goes to: its trunk, one branch, and text posted there.

use anyhow::{Context, Result, bail};

use super::gate::Update;
use super::remote::Remote;
use super::scan::Tip;
use super::server::Server;
use super::{Publisher, Visibility, check, side};
use crate::error::{Failure, Hint};
use crate::forge::{Forge, Head};
use crate::repo::{Config, Key, Oid, Redactor, Repo, branch_ref};
use crate::report::Reporter;
use crate::text;
use crate::ticket::TicketId;

pub struct Upstream<'a> {
    publisher: Publisher<'a>,
    /// Where branches are pushed.
    remote: Remote,
    /// Where pull requests are opened. It is another remote only if the first is a fork.
    base_remote: Remote,
    pub forge: Box<dyn Forge>,
    /// `OWNER/NAME` of the fork.
    fork: Option<String>,
    /// What the branch that pull requests go to is called there.
    pub trunk: String,
}

impl<'a> Upstream<'a> {
    /// The repository that trunk is pushed to.
    pub fn of(repo: &'a Repo, trunk: &str, reporter: &'a dyn Reporter) -> Result<Self> {
        let remote = Remote::required(repo)?;
        Self::between(Publisher::new(repo, reporter), remote.clone(), remote, trunk)
    }

    /// The repository that `branch` is pulled from. If pushes go to another, that one is the user's fork.
    pub fn for_pull_request(repo: &'a Repo, branch: &str, reporter: &'a dyn Reporter) -> Result<Self> {
        let (remote, config) = (Remote::required(repo)?, Config::read(repo)?);
        let branches = [branch.to_owned()].into_iter().chain(config.get(Key::Trunk));
        let tracked = branches.filter_map(|branch| config.get(format!("branch.{branch}.remote"))).next();
        let base_remote = match tracked.filter(|name| *name != remote.name) {
            Some(name) => Remote::named(repo, &name)?.unwrap_or_else(|| remote.clone()),
            None => remote.clone(),
        };
        Self::between(Publisher::new(repo, reporter), remote, base_remote, branch)
    }

    fn between(publisher: Publisher<'a>, remote: Remote, base_remote: Remote, branch: &str) -> Result<Self> {
        let config = Config::read(publisher.repo)?;
        let forge_of = |remote: &Remote| {
            remote.forge(&config)?.with_context(|| {
                Failure::error(format!(
                    "{} is not on GitHub, nor on a Gitea that tea is logged in to",
                    remote.shown()
                ))
                .with(Hint::shell("for GitHub Enterprise", "gh auth login --hostname HOST"))
                .with(Hint::shell("for Gitea or Forgejo", "tea login add"))
                .hint("to work from your own words, and land here", ["flow", "-m", "TEXT"])
                .general()
            })
        };
        let forge = forge_of(&base_remote)?;
        let fork = (remote.name != base_remote.name).then(|| forge_of(&remote)).transpose()?;
        let fork = fork.map(|fork| fork.name()).filter(|name| !name.eq_ignore_ascii_case(&forge.name()));
        Ok(Self { trunk: base_remote.name_for(branch, &config), publisher, remote, base_remote, forge, fork })
    }

    /// The name in git of the remote that branches are pushed to.
    pub fn remote(&self) -> &str {
        &self.remote.name
    }

    /// `OWNER/NAME` of the repository that branches are pushed to.
    pub fn name(&self) -> String {
        self.fork.clone().unwrap_or_else(|| self.forge.name())
    }

    /// Where a person agrees that their branches go.
    pub fn destination(&self) -> String {
        match &self.fork {
            Some(fork) => format!("{fork}, for a pull request in {}", self.forge.name()),
            None => self.forge.name(),
        }
    }

    pub fn head(&self, branch: &str) -> Head {
        let fork_owner = self.fork.as_ref().and_then(|fork| fork.split('/').next()).map(str::to_owned);
        Head { fork_owner, branch: branch.into() }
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
        format!("{}/{}", self.base_remote.name, self.trunk)
    }

    /// Brings its trunk up to date under `refs/remotes`, and gives the tip.
    pub fn fetch_trunk(&self) -> Result<Oid> {
        let (repo, tracking) = (self.publisher.repo, format!("refs/remotes/{}", self.trunk_name()));
        let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        let refspec = format!("+{}:{tracking}", branch_ref(&self.trunk));
        let _lock = self.publisher.lock_for_fetch()?;
        repo.git(["fetch"]).args(flags).args([&self.base_remote.name, &refspec]).at_terminal().run()?;
        repo.git(["rev-parse", "--verify", &tracking]).oid()
    }

    fn server(&self) -> Server<'_> {
        Server::at(self.publisher.repo, self.remote.url())
    }

    /// Fetches the commits of a pull request, which the forge keeps when its branch is gone.
    pub fn fetch_pull(&self, number: u32) -> Result<()> {
        let server = Server::at(self.publisher.repo, self.base_remote.fetch_url());
        self.publisher.fetch_objects(&server, [&format!("refs/pull/{number}/head")])
    }

    /// The tips of its branches and tags, with their commits fetched.
    pub fn fetch_tips(&self) -> Result<Vec<Oid>> {
        let tips = self.server().branches_and_tags()?;
        let absent = tips.iter().filter(|tip| !self.publisher.repo.has(&tip.oid).unwrap_or(false));
        self.publisher.fetch_objects(&self.server(), absent.map(|tip| &tip.name))?;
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

    /// Lets the ticket change the CI settings `files` if a person says yes, now or has before. `content` stands for
    /// what they hold.
    pub fn ask_about_ci(&self, ticket: &TicketId, files: &[String], content: &str) -> Result<()> {
        let mut findings = vec![side::of_ci_change(ticket, files, content)];
        self.publisher.drop_allowed(&mut findings)?;
        let Some(finding) = findings.pop() else { return Ok(()) };
        let what = format!("{ticket} changes what CI runs with the repository's secrets");
        let question = format!("{what}: {}. Push that?", files.join(", "));
        if self.publisher.reporter.choose(&question, &["No".into(), "Yes".into()], 0)? == Some(1) {
            return self.publisher.set_allowed(&[finding.id.as_str().into()], true).map(drop);
        }
        bail!(
            Failure::needs_person(format!("{what}, so it is not pushed until you agree"))
                .details(files)
                .hint("to read it", ["diff", ticket.as_str()])
                .hint("to agree", ["publish", "allow", finding.id.as_str()])
        )
    }

    /// Sets the remote's `branch` to `tip`, through the gate, and only if it is still at `old`.
    pub fn push(&self, branch: &str, tip: &Oid, old: Option<&Oid>) -> Result<()> {
        let name = branch_ref(branch);
        let lease = format!("--force-with-lease={name}:{}", old.map_or("", Oid::as_str));
        let update =
            Update { source: tip.as_str().into(), target: Tip { name, oid: tip.clone() }, old: None };
        self.publisher.recheck_recent_record(&self.remote)?;
        let output = self
            .publisher
            .checked_push(&self.remote, update, &["--quiet", &lease])?
            .at_terminal()
            .output()?;
        if !output.status.success() {
            bail!(
                Failure::error(format!("git could not push {branch} to {}", self.name()))
                    .details(output.complaint())
            );
        }
        self.publisher.reporter.done(format!("{} has {branch} at {}", self.name(), tip.short()));
        Ok(())
    }

    /// What is known of the user's fork says nothing of the repository that it is a fork of.
    fn is_private(&self) -> Result<bool> {
        Ok(self.fork.is_none() && self.publisher.is_private(&self.remote)?)
    }

    /// `text` without the values of local files, and without what the gate would refuse it for. `what` names it.
    pub fn redacted(&self, what: &str, text: &str) -> Result<String> {
        let text = &Redactor::for_repo(self.publisher.repo)?.text(text)[..];
        if self.is_private()? {
            return Ok(text.into());
        }
        self.publisher.redact(&self.publisher.scanner(None)?.engine, what, text)
    }

    /// The same for a text that is about to be posted, and so passes no gate but this.
    pub fn fit_to_post(&self, what: &str, text: &str) -> Result<String> {
        let text = &Redactor::for_repo(self.publisher.repo)?.text(text)[..];
        self.publisher.recheck_recent_record(&self.remote)?;
        if self.is_private()? {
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
        let failure =
            Failure::refused(format!("{what} has {count}, so it was not sent to {}", self.forge.name()))
                .details(findings.iter().flat_map(|finding| finding.lines(1)));
        bail!(Failure { hints: check::remedies(&findings, |_| None), ..failure })
    }
}
