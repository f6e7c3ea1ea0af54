//! Claiming a ticket, and giving it a branch and a worktree that is ready to work in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::event::{Claim, Event, Fingerprints};
use super::machine::Step;
use super::origin::{edits_in, fingerprints};
use super::run::Run;
use crate::error::{Failure, Hint};
use crate::proof::{Bounds, Task};
use crate::repo::local_files::{self, Copier};
use crate::repo::{Checkout, Key, Oid};
use crate::store::Workspace;
use crate::text;
use crate::ticket::Ticket;

const LONGEST_SLUG: usize = 30;

#[derive(Clone, Default)]
pub struct Placement {
    /// Ends the branch's name, in place of the title.
    pub suffix: Option<String>,
    /// Adopt the current worktree and its branch.
    pub here: bool,
    /// Never adopt it: one worktree cannot serve a queue.
    pub elsewhere: bool,
}

impl Run<'_> {
    /// Takes whichever steps are needed for the ticket to be in progress, with a worktree.
    pub fn prepare(&mut self) -> Result<()> {
        if self.next() != Step::Claim {
            self.resume()?;
            self.notice_lost_worktree()?;
        }
        self.take_while(Step::is_preparation)
    }

    /// Takes up a ticket that still has its branch, as one does after an escalation.
    pub fn resume(&mut self) -> Result<()> {
        let workspace = &self.claim()?.workspace;
        if self.options.placement.here && self.repo.here.as_ref() != Some(&workspace.worktree) {
            bail!(
                Failure::refused(format!(
                    "{} already has the worktree {}",
                    self.id,
                    workspace.worktree.display()
                ))
                .with(self.hint("to archive that one first", "abandon"))
            );
        }
        self.check_ready(&self.ticket()?)?;
        self.project.tracker.claim(&self.id, workspace).map(drop)
    }

    /// Follows the branch if the user has moved its worktree, or checked it out somewhere else.
    pub fn notice_moved_worktree(&mut self) -> Result<()> {
        let Some(Claim { workspace, .. }) = &self.progress.claim else { return Ok(()) };
        if Checkout::new(&workspace.worktree).exists() {
            return Ok(());
        }
        let Some(worktree) = self.repo.checkout_of(&workspace.branch)? else { return Ok(()) };
        let adopted = workspace.adopted || Some(&worktree) == self.repo.main_checkout.as_ref();
        let moved = Workspace { branch: workspace.branch.clone(), worktree, adopted };
        self.record_with(|run| {
            run.project.store.set_workspace(&run.id, &moved).map(|()| Event::WorktreeMoved(moved))
        })
    }

    pub fn notice_lost_worktree(&mut self) -> Result<()> {
        let Some(Claim { workspace, .. }) = &self.progress.claim else { return Ok(()) };
        if self.next() == Step::CheckOut
            || self.next().is_after_landing()
            || Checkout::new(&workspace.worktree).exists()
        {
            return Ok(());
        }
        let gone = format!("the worktree {} of {} is gone", workspace.worktree.display(), self.id);
        if workspace.adopted {
            bail!(
                Failure::needs_person(gone)
                    .with(self.hint("to start afresh", "abandon"))
                    .with(self.hint("to land its branch as it is", "finish"))
            );
        }
        self.tip()?;
        self.reporter.warn(format!("{gone}; making it again from the branch"));
        self.record(Event::WorktreeLost)
    }

    pub fn claim_ticket(&mut self) -> Result<()> {
        let ticket = self.ticket()?;
        self.check_ready(&ticket)?;
        let spec = self.ready_spec(&ticket)?;
        let trunk = self.trunk_tip()?;
        let begun = self.inherit(&ticket, &trunk)?;
        let (workspace, base) = match if begun.is_some() { begun } else { self.adoption(&ticket, &trunk)? } {
            Some(adopted) => adopted,
            None => {
                let (branch, worktree) = self.free_names(&ticket)?;
                (Workspace { branch, worktree, adopted: false }, trunk)
            }
        };
        let mut predating = Fingerprints::new();
        if workspace.adopted {
            let mut edits = edits_in(&workspace.worktree)?;
            edits.retain(|change| spec.as_ref().is_none_or(|spec| spec.path != change.name()));
            predating = fingerprints(&workspace.worktree, &edits)?;
            // An agent's `git clean` or `git checkout .` must not be the end of them.
            if let Some(saved) =
                self.save_commit(&workspace.worktree, None, &edits)?.filter(|_| !edits.is_empty())
            {
                let files = text::count(edits.len(), "uncommitted file");
                self.reporter
                    .done(format!("Your {files} here will be left out of the ticket; a copy is at {saved}"));
            }
        }
        let is_adopted = workspace.adopted;
        let verb = if is_adopted { "Adopted this worktree for" } else { "Claimed" };
        let message = format!("{verb} {} on {}", self.id, workspace.branch);
        self.record_with(|run| {
            spec.iter().try_for_each(|spec| run.merge_criteria(spec).map(drop))?;
            let criteria = run.project.tracker.claim(&run.id, &workspace)?.criteria;
            run.project.store.set_workspace(&run.id, &workspace)?;
            if is_adopted {
                run.project.ledger(&run.settings).mark_brought(&run.id)?;
            }
            Ok(Event::Claimed(Claim { workspace, base, criteria, predating, spec }))
        })?;
        if is_adopted {
            // The shims must learn the branch's name.
            self.repair_hooks()?;
        }
        self.reporter.done(message);
        Ok(())
    }

    /// The current worktree and its base, if it is asked for or is plainly waiting for a ticket.
    fn adoption(&self, ticket: &Ticket, trunk: &Oid) -> Result<Option<(Workspace, Oid)>> {
        let Placement { here: is_asked, suffix, elsewhere } = &self.options.placement;
        if !is_asked && (*elsewhere || suffix.is_some() || self.repo.here == self.repo.main_checkout) {
            return Ok(None);
        }
        let refuse = |why: String| match is_asked {
            true => Err(Failure::refused(format!("cannot adopt this worktree: {why}"))
                .with(self.hint("to give the ticket one of its own", "pickup"))
                .into()),
            false => Ok(None),
        };
        let Some(dir) = &self.repo.here else { return refuse("this is a bare repository".into()) };
        let checkout = Checkout::new(dir);
        let branch = checkout.branch()?;
        let holds =
            |workspace: &Workspace| workspace.worktree == *dir || Some(&workspace.branch) == branch.as_ref();
        if branch.as_ref() == Some(&self.settings.trunk) {
            return refuse(format!("it is on {}, where only verified work may go", self.settings.trunk));
        } else if let Some((other, _)) =
            self.project.store.workspaces()?.iter().find(|(_, workspace)| holds(workspace))
        {
            return refuse(format!("it belongs to {other}"));
        } else if let Some(operation) = checkout.operation()? {
            return refuse(format!("it is in the middle of a {operation}"));
        }
        let Some(head) = checkout.head()? else { return refuse("its branch has no commit".into()) };
        let Some(base) = self.repo.merge_bases(&head, std::slice::from_ref(trunk))?.pop() else {
            return refuse(format!("it shares no history with {}", self.settings.trunk));
        };
        // Any other branch has a life of its own, so adopting it takes `--here`.
        if !is_asked && (head != *trunk || branch.is_none()) {
            return Ok(None);
        }
        let branch = match branch {
            Some(branch) => branch,
            None => self.free_names(ticket)?.0,
        };
        Ok(Some((Workspace { branch, worktree: dir.clone(), adopted: true }, base)))
    }

    /// A branch name and a folder that are not taken.
    fn free_names(&self, ticket: &Ticket) -> Result<(String, PathBuf)> {
        if self.repo.tip("tf")?.is_some() {
            bail!(
                Failure::needs_person("a branch named 'tf' keeps git from making branches under tf/")
                    .with(Hint::git("to rename it", ["branch", "-m", "tf", "tf-old"]))
            );
        }
        let slug = text::slug(self.options.placement.suffix.as_ref().unwrap_or(&ticket.title), LONGEST_SLUG);
        let stem = format!("{}-{slug}", self.id).trim_end_matches('-').to_owned();
        let root = self.repo.worktree_root(&self.settings)?;
        let mut name = stem.clone();
        for number in 2.. {
            if self.repo.tip(&format!("tf/{name}"))?.is_none() && root.join(&name).symlink_metadata().is_err()
            {
                break;
            }
            name = format!("{stem}-{number}");
        }
        Ok((format!("tf/{name}"), root.join(name)))
    }

    pub fn check_out(&mut self) -> Result<()> {
        let Claim { workspace, base, .. } = self.claim()?;
        let checkout = Checkout::new(&workspace.worktree);
        if !workspace.adopted {
            self.add_worktree(workspace, base)?;
        } else if self.repo.tip(&workspace.branch)?.is_none() {
            checkout.git(["switch", "--quiet", "--no-track", "--create", &workspace.branch]).run()?;
        }
        let mut copied = Vec::new();
        if let Some(source) = self.user_checkout()?.filter(|source| *source != workspace.worktree) {
            if !workspace.adopted {
                checkout.fill_submodules(&source)?;
            }
            copied = self.copy_local_files(&source, &workspace.worktree)?;
        }
        self.observe_branch()?;
        self.record(Event::CheckedOut { copied })
    }

    fn add_worktree(&self, workspace: &Workspace, base: &Oid) -> Result<()> {
        let dir = &workspace.worktree;
        let _lock = self.project.store.lock_worktrees(self.reporter)?;
        if let Some(recorded) = self.repo.worktrees()?.iter().find(|worktree| worktree.dir == *dir) {
            // Git holds a lock on a worktree until its files are all there.
            if Checkout::new(dir).exists() && !recorded.is_locked {
                return Ok(());
            }
            self.repo.git(["worktree", "remove", "--force", "--force"]).arg(dir).run()?;
        }
        self.repo.add_worktree(dir, &workspace.branch, base)
    }

    fn copy_local_files(&self, source: &Path, worktree: &Path) -> Result<Vec<String>> {
        let wanted = local_files::wanted(source)?;
        let names: Vec<_> = wanted.iter().map(|path| path.display().to_string()).collect();
        if !wanted.is_empty() {
            let copier = Copier::into_worktree(source, worktree)?;
            let label = format!("Copying {}", text::shorten(&names.join(", "), 200));
            self.reporter.while_busy(&label, || wanted.iter().try_for_each(|path| copier.copy(path)))?;
        }
        Ok(names)
    }

    pub fn set_up(&mut self) -> Result<()> {
        let mut left = Fingerprints::new();
        if let Some(setup) = Task::setup(&self.settings) {
            let Claim { workspace: Workspace { worktree, .. }, .. } = self.claim()?;
            let before = fingerprints(worktree, &edits_in(worktree)?)?;
            let user_checkout = self.user_checkout()?;
            let site = self.repo.site(worktree, user_checkout.as_deref());
            let finished = setup.run_as_agent(&self.id, &site, Bounds::of(&self.settings), self.reporter)?;
            if !finished.ran.passed() {
                bail!(
                    Failure::error(format!("{} in {}", finished.summary(), worktree.display()))
                        .details(finished.evidence())
                        .with(Key::Setup.hint("to change it", "COMMAND"))
                        .with(self.hint("to try again", "pickup"))
                );
            }
            left = fingerprints(worktree, &edits_in(worktree)?)?;
            left.retain(|name, _| !before.contains_key(name));
        }
        let ignored = local_files::ignored(&self.claim()?.workspace.worktree)?;
        self.record(Event::SetUp {
            left,
            ignored: ignored.iter().map(|path| path.display().to_string()).collect(),
        })
    }
}
