//! All that this route sends to GitHub: the branch, the pull request and its comments.

use anyhow::{Context, Result, bail};

use super::body;
use super::course::{Milestone, Ready};
use crate::error::{Failure, Hint};
use crate::flow::run::Run;
use crate::github::Pull;
use crate::publish::{Publisher, Upstream};
use crate::repo::Oid;

impl<'a> Run<'a> {
    pub(super) fn upstream(&self) -> Result<Upstream<'a>> {
        Upstream::of(self.repo, self.reporter)
    }

    pub(super) fn pull(&self) -> Result<Pull> {
        self.course()?.published.pull.clone().context("there is no pull request")
    }

    pub(super) fn agree_to_publish(&mut self) -> Result<()> {
        if self.course()?.published.is_agreed {
            return Ok(());
        }
        Publisher::new(self.repo, self.reporter).set_allowed(&[self.id.to_string()], true)?;
        self.pass(Milestone::Agreed)
    }

    fn ask_to_publish(&mut self) -> Result<()> {
        let course = self.course()?;
        let what = format!("{} to {}", self.claim()?.workspace.branch, self.upstream()?.name);
        let options = ["No".into(), "Yes, now and as the work goes on, with the stages' documents".into()];
        if !course.published.is_agreed
            && self.reporter.choose(&format!("Push {what}?"), &options, 0)? != Some(1)
        {
            bail!(
                Failure::needs_person(format!("the pull request needs your consent to push {what}"))
                    .details([format!("That publishes its commits, now and later, and {}/", course.folder())])
                    .with(course.again("to agree", &["--yes"]))
            );
        }
        self.agree_to_publish()
    }

    /// Makes sure that there is a pull request, and that it does not claim to be ready.
    pub(super) fn open_draft(&mut self) -> Result<()> {
        if self.course()?.published.pull.is_some() {
            return if self.course()?.ready.is_some() { self.withdraw() } else { Ok(()) };
        }
        self.ask_to_publish()?;
        let (upstream, title) = (self.upstream()?, self.ticket()?.title);
        let body = body::draft(self.course()?, &self.claim()?.criteria);
        let branch = self.claim()?.workspace.branch.clone();
        if let Some(pull) = Pull::from_branch(&upstream.name, &branch)? {
            self.reporter.done(format!("Going on with {}", pull.url));
            self.pass(Milestone::Drafted { pull })?;
            return self.push();
        }
        upstream.check_text("the pull request's description", &format!("{title}\n{body}"))?;
        self.push()?;
        let pull = Pull::draft(&upstream.name, &self.settings.trunk, &branch, &title, &body)?;
        self.reporter.done(format!("Opened the draft {}", pull.url));
        self.pass(Milestone::Drafted { pull })
    }

    /// Makes it a draft again, without the evidence for an earlier commit.
    fn withdraw(&mut self) -> Result<()> {
        self.pull()?.mark_draft()?;
        self.describe(&body::draft(self.course()?, &self.claim()?.criteria))?;
        self.reporter.done("The pull request is a draft again");
        self.pass(Milestone::Withdrawn)
    }

    fn describe(&self, body: &str) -> Result<()> {
        self.upstream()?.check_text("the pull request's description", body)?;
        let pull = self.pull()?;
        // Editing needs more of a token's scopes than commenting does.
        pull.describe(body).or_else(|error| {
            crate::process::interrupt::check()?;
            self.reporter.warn(format!("{error:#}, so its new description goes in a comment"));
            pull.comment(body)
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
        self.refuse_unpushed_trunk(tip)?;
        // It may have been marked by hand, or by a call whose answer was lost.
        if let Some(pull) = &self.course()?.published.pull
            && !pull.status()?.is_draft
        {
            self.withdraw()?;
        }
        self.pass(Milestone::Pushing { tip: tip.clone() })?;
        self.upstream()?.push(&self.claim()?.workspace.branch, tip, remote.as_ref())
    }

    /// The user agreed to publish this work, and not what else they have on trunk.
    fn refuse_unpushed_trunk(&self, tip: &Oid) -> Result<()> {
        let (name, local) = (&self.settings.trunk, self.settings.trunk_tip(self.repo)?);
        for shared in self.repo.merge_bases(tip, &[local])? {
            if !self.repo.contains(&self.course()?.trunk, &shared)?
                && !self.repo.contains(&self.upstream()?.fetch(name)?, &shared)?
            {
                bail!(
                    Failure::needs_person(format!(
                        "the branch holds commits of your {name} that you have not pushed"
                    ))
                    .hint("take them out of the branch, or publish them with", ["push"])
                    .with(self.hint("then carry on with", "flow"))
                );
            }
        }
        Ok(())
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
            self.upstream()?.check_text("the comment", &text)?;
            pull.comment(&text)?;
            self.reporter.done(format!("{} stays a draft, with a comment that says why", pull.url));
            self.pass(Milestone::Commented { text })
        };
        if let Err(error) = comment() {
            self.reporter.warn(format!("the draft has no comment on why it stopped: {error:#}"));
        }
    }
}
