//! All that this route sends to GitHub: the branch, the pull request and its comments.

use anyhow::{Context, Result, bail};

use super::body;
use super::course::{Milestone, Ready};
use crate::error::{Failure, Hint};
use crate::flow::run::Run;
use crate::github::{Pull, PullState};
use crate::publish::Upstream;
use crate::repo::Oid;

const DESCRIPTION: &str = "the pull request's description";

impl<'a> Run<'a> {
    pub(super) fn upstream(&self) -> Result<Upstream<'a>> {
        Upstream::of(self.repo, &self.settings.trunk, self.reporter)
    }

    pub(super) fn pull(&self) -> Result<Pull> {
        self.course()?.published.pull.clone().context("there is no pull request")
    }

    /// Makes sure that there is a pull request, and that it does not claim to be ready.
    pub(super) fn open_draft(&mut self) -> Result<()> {
        if self.course()?.published.pull.is_some() {
            return if self.course()?.ready.is_some() { self.withdraw() } else { self.keep_draft() };
        }
        self.ask_to_publish()?;
        let (upstream, branch) = (self.upstream()?, self.claim()?.workspace.branch.clone());
        if let Some(pull) = Pull::from_branch(&upstream.name, &branch)? {
            self.reporter.done(format!("Going on with {}", pull.url));
            self.pass(Milestone::Drafted { pull })?;
            self.keep_draft()?;
            return self.push();
        }
        let title = upstream.fit_to_post("the pull request's title", &self.ticket()?.title)?;
        let body =
            upstream.fit_to_post(DESCRIPTION, &body::draft(self.course()?, &self.claim()?.criteria))?;
        self.push()?;
        let pull = Pull::draft(&upstream.name, &upstream.trunk, &branch, &title, &body)?;
        self.reporter.done(format!("Opened the draft {}", pull.url));
        self.pass(Milestone::Drafted { pull })
    }

    /// It may have been marked ready by hand, by an agent, or by a call whose answer was lost.
    fn keep_draft(&mut self) -> Result<()> {
        match &self.course()?.published.pull {
            Some(pull) if !pull.status()?.is_draft => self.withdraw(),
            _ => Ok(()),
        }
    }

    /// For a run that stops short: only the gate makes a pull request ready.
    pub(super) fn leave_as_draft(&mut self) {
        if self.course().is_ok_and(|course| course.ready.is_none())
            && let Err(error) = self.keep_draft()
        {
            self.reporter.warn(format!("the pull request may be marked ready, and is not: {error:#}"));
        }
    }

    /// For work that is abandoned, which GitHub cannot hold up. Closing the pull request is left to the user.
    pub fn give_up_pull(&mut self) {
        let Ok(pull) = self.pull() else { return };
        let outcome = pull.status().and_then(|status| {
            if status.state == PullState::Open && !status.is_draft {
                self.withdraw()?;
            }
            Ok(status.state)
        });
        let (url, close) = (&pull.url, pull.hint("to close it", "close"));
        match outcome {
            Ok(PullState::Closed) => {}
            Ok(PullState::Merged) => self.reporter.warn(format!("{url} is merged already, and stays so")),
            Ok(PullState::Open) => self.reporter.done(format!("{url} stays open as a draft; {close}")),
            Err(error) => self.reporter.warn(format!("{url} may be open and ready ({error:#}); {close}")),
        }
    }

    /// Makes it a draft again, without the evidence for an earlier commit.
    fn withdraw(&mut self) -> Result<()> {
        self.pull()?.mark_draft()?;
        self.describe(&body::draft(self.course()?, &self.claim()?.criteria))?;
        self.reporter.done("The pull request is a draft again");
        self.pass(Milestone::Withdrawn)
    }

    fn describe(&self, body: &str) -> Result<()> {
        let (pull, body) = (self.pull()?, self.upstream()?.fit_to_post(DESCRIPTION, body)?);
        // Editing needs more of a token's scopes than commenting does.
        pull.describe(&body).or_else(|error| {
            crate::process::interrupt::check()?;
            self.reporter.warn(format!("{error:#}, so its new description goes in a comment"));
            pull.comment(&body)
        })
    }

    /// Where the remote has the branch. Fails if replacing that would lose another person's commits.
    pub(super) fn remote_tip(&mut self) -> Result<Option<Oid>> {
        let (upstream, workspace) = (self.upstream()?, self.claim()?.workspace.clone());
        let Some(remote) = upstream.tip(&workspace.branch)? else { return Ok(None) };
        let published = &self.course()?.published;
        if !published.is_shared && !published.tips.contains(&remote) {
            self.pass(Milestone::Shared)?;
        }
        if self.course()?.published.is_shared
            && !(self.repo.has(&remote)? && self.repo.contains(&self.tip()?, &remote)?)
        {
            let worktree = workspace.worktree.to_string_lossy();
            let pull =
                ["-C", &worktree, "pull", "--no-rebase", "--no-edit", upstream.remote(), &workspace.branch];
            bail!(
                Failure::needs_person(format!(
                    "{} on {} has commits that git tf did not push, so it is left as it is",
                    workspace.branch, upstream.name
                ))
                .with(Hint::git("if you trust them to run here, take them in", pull))
                .with(self.hint("then carry on with", "flow"))
            );
        }
        Ok(Some(remote))
    }

    pub(super) fn push(&mut self) -> Result<()> {
        self.push_commit(&self.tip()?)
    }

    fn push_commit(&mut self, tip: &Oid) -> Result<()> {
        self.refuse_standing_findings()?;
        let remote = self.remote_tip()?;
        if remote.as_ref() == Some(tip) {
            return Ok(());
        }
        self.ask_to_publish()?;
        self.refuse_what_is_not_the_work(tip)?;
        self.keep_draft()?;
        self.pass(Milestone::Pushing { tip: tip.clone() })?;
        self.upstream()?.push(&self.claim()?.workspace.branch, tip, remote.as_ref())
    }

    pub(super) fn mark_ready(&mut self, ready: Ready) -> Result<()> {
        self.push_commit(&ready.tip)?;
        self.describe(&body::ready(self.course()?, &self.claim()?.criteria, &ready))?;
        self.pull()?.mark_ready()?;
        self.pass(Milestone::Ready(ready))
    }

    /// Says on the draft why the run stopped. The failure's details stay here: output can hold secrets.
    pub(super) fn explain_draft(&mut self, failure: &Failure) {
        let mut comment = || -> Result<()> {
            let (course, text) = (self.course()?, body::stopped(&failure.message));
            let published = &course.published;
            let is_news = course.ready.is_none() && published.last_comment.as_ref() != Some(&text);
            let Some(pull) = published.pull.as_ref().filter(|_| is_news) else { return Ok(()) };
            pull.comment(&self.upstream()?.fit_to_post("the comment", &text)?)?;
            self.reporter.done(format!("{} stays a draft, with a comment that says why", pull.url));
            self.pass(Milestone::Commented { text })
        };
        if let Err(error) = comment() {
            self.reporter.warn(format!("the draft has no comment on why it stopped: {error:#}"));
        }
    }
}
