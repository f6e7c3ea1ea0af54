//! Closing the ticket once GitHub has merged its pull request, in whatever way.

use anyhow::{Result, bail};

use super::Reached;
use super::course::Milestone;
use crate::error::{Failure, Hint, Kind};
use crate::flow::event::Green;
use crate::flow::machine::Step;
use crate::flow::run::Run;
use crate::flow::{Event, Options, Project};
use crate::github::{PullState, PullStatus};
use crate::guard::audit::Scope;
use crate::ledger::landed_ref;
use crate::process::interrupt;
use crate::proof::Task;
use crate::repo::Oid;
use crate::ticket::{Standing, State, checklist};

/// Looks at every open pull request. One that cannot be settled now is left with a warning.
pub fn close_merged(project: &Project) -> Result<()> {
    for (id, _) in project.store.workspaces()? {
        if project.progress(&id)?.course.is_some()
            && let Ok(mut run) = Run::try_begin(project, &id, Options::default())?
        {
            match run.close_if_merged().map_err(Failure::from) {
                Ok(Some(Reached::Closed { state, .. })) => {
                    project.reporter.done(format!("Moved {id} to {state}"))
                }
                Ok(_) => {}
                Err(failure) if failure.kind == Kind::Interrupted => bail!(failure),
                Err(failure) => project.reporter.warn(format!("{id}: {failure}")),
            }
        }
    }
    Ok(())
}

impl Run<'_> {
    pub(super) fn close_if_merged(&mut self) -> Result<Option<Reached>> {
        // An abandoned ticket has no work to close.
        let pull = self.course()?.published.pull.clone().filter(|_| self.progress.claim.is_some());
        let Some(pull) = pull else { return Ok(None) };
        if !self.next().is_after_landing() {
            let status = pull.status()?;
            match status.state {
                PullState::Open => return Ok(None),
                PullState::Closed => bail!(
                    Failure::needs_person(format!("{} was closed without being merged", pull.url))
                        .hint("to archive the work", ["move", self.id.as_str(), "dropped"])
                        .with(pull.hint("to go on with it", "reopen"))
                ),
                PullState::Merged => self.notice_merge(&status)?,
            }
        }
        if self.next() == Step::Close && self.progress.landed.is_none() {
            self.close_unverified()?;
        }
        self.take_while(|step| step == Step::Close)?;
        // A squash does not hold the branch's commits. Only those newer than these keep the branch.
        if let Some(work) = &self.course()?.merged_work {
            self.repo.set_ref(&landed_ref(&self.id), work, "git tf: landed")?;
        }
        // The local trunk may not have the work yet, so there is nothing to deploy.
        self.tidy_up_after_landing()?;
        Ok(Some(Reached::Closed { ticket: self.id.clone(), state: self.ticket()?.state }))
    }

    fn notice_merge(&mut self, status: &PullStatus) -> Result<()> {
        let trunk = self.upstream()?.fetch_trunk()?;
        let here = |hex: &str| hex.parse::<Oid>().ok().filter(|oid| self.repo.has(oid).unwrap_or(false));
        let merge = status.merge_commit.as_ref().and_then(|commit| here(&commit.oid)).unwrap_or(trunk);
        let course = self.course()?.clone();
        // The last commits may be someone else's. Without them, none of the branch is known to be merged.
        if here(&status.head_ref_oid).is_none()
            && let Err(error) = self.upstream()?.fetch_pull(self.pull()?.number)
        {
            interrupt::check()?;
            self.reporter.warn(format!("the pull request's commits could not be fetched: {error:#}"));
        }
        let head = here(&status.head_ref_oid);
        self.reporter.done(format!("{} is merged as {}", self.pull()?.url, merge.short()));
        let green = match course.ready.and_then(|ready| ready.green) {
            Some(green)
                if Some(&green.candidate.tip) == head.as_ref() && self.holds_on(&green, &merge)? =>
            {
                Some(green)
            }
            _ => None,
        };
        let work =
            green.as_ref().map(|green| &green.candidate.merge).or(head.as_ref()).unwrap_or(&merge).clone();
        self.observe_branch()?;
        self.project.ledger(&self.settings).mark_landed(&course.trunk, &work)?;
        // A shared tracker notes this commit on closing, and other clones look for it on their trunk.
        self.repo.set_ref(&landed_ref(&self.id), &merge, "git tf: merged on GitHub")?;
        if !self.repo.contains(&self.settings.trunk_tip(self.repo)?, &merge)? {
            let pull = Hint::git(format!("to get it, on {}", self.settings.trunk), ["pull"]);
            self.reporter.done(crate::text::capitalized(&pull.to_string()));
        }
        self.pass(Milestone::Merged { green, work })
    }

    /// Whether the evidence holds for `merge`, which has more in it if trunk moved on meanwhile.
    fn holds_on(&mut self, Green { candidate, evidence }: &Green, merge: &Oid) -> Result<bool> {
        if !self.repo.has(&candidate.merge)? {
            return Ok(false);
        } else if self.repo.tree_of(merge)? == candidate.tree {
            return Ok(true);
        }
        let checks: Vec<_> = evidence
            .criteria
            .iter()
            .filter_map(|judged| Some(Task::check(&judged.criterion, judged.ran.as_ref()?.command.clone())))
            .collect();
        self.begin_watch(Scope::Repository)?;
        let results = self.verifier().run_on_trunk(merge, &checks);
        self.end_watch(Scope::Repository, "its verification")?;
        let failure =
            results?.into_iter().find(|finished| !finished.ran.passed() || finished.ran.ran_no_tests);
        failure
            .iter()
            .for_each(|failure| self.reporter.warn(format!("on {}, {}", merge.short(), failure.summary())));
        Ok(failure.is_none())
    }

    fn close_unverified(&mut self) -> Result<()> {
        self.reporter.warn("git tf has not seen what was merged pass, so a person has to confirm it");
        self.record_with(|run| {
            run.project.tracker.update(&run.id, &mut |ticket| {
                ticket.criteria.iter_mut().for_each(|criterion| criterion.status = Standing::Residual);
                let steps = ticket.criteria.iter().map(|criterion| {
                    format!("Confirm {}, which was merged unverified: {}", criterion.id, criterion.text)
                });
                ticket.description = checklist::with(&ticket.description, &ticket.title, steps);
                (ticket.state, ticket.done_by) = (State::Testing, None);
                Ok(())
            })?;
            Ok(Event::Closed { state: State::Testing })
        })
    }
}
