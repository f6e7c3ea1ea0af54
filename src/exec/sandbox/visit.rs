//! One command's stay in a checkout: from giving it a private git dir to taking that away again.
//!
//! A file records the visit, so that the next `git tf` can end it after a kill.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::job::{Job, Kind};
use super::way_back::{self, Occasion, Work};
use super::{controller, private_git, real_git};
use crate::exec::host::Host;
use crate::exec::task::Role;
use crate::exec::untracked;
use crate::process::agent_config;
use crate::process::sandbox::{Level, Policy, Replacement};
use crate::repo::local_files::Copier;
use crate::repo::{Checkout, Config, Fence, STAND_IN_LINK, skip_hook_files_from_now_on};
use crate::ticket::TicketId;

/// In the fence's folder: the record, and the folder above the private git dir.
const RECORD: &str = "visit.json";
const ABOVE_PRIVATE: &str = "checkout";

#[derive(Serialize, Deserialize)]
struct Record {
    checkout: PathBuf,
    /// The checkout's real git dir, from the common dir, so that it holds after a move.
    git_dir: PathBuf,
    /// What the checkout's `.git` file held, if that had to make way.
    dot_git: Option<Vec<u8>>,
    temp: PathBuf,
    /// The inside works in the real git dir.
    is_shared: bool,
    /// None in a verification checkout, from which nothing comes back.
    work: Option<Work>,
}

pub struct Visit {
    /// The fence's.
    folder: PathBuf,
    record: Record,
}

/// Landlock cannot close a folder that lies in an open one.
pub fn must_share_git_dir(host: Host, checkout: &Path) -> bool {
    host.settings.sandbox.level() == Level::Landlock && host.repo.common_dir.starts_with(checkout)
}

impl Visit {
    pub fn begin(host: Host, job: &Job, temp: &Path) -> Result<Self> {
        let (fence, level) = (Fence::of(&host.repo.common_dir, job.dir)?, host.settings.sandbox.level());
        end_stale(host, &fence)?;
        let git_dir = Checkout::new(job.dir).git_dir()?.canonicalize()?;
        let is_shared = must_share_git_dir(host, job.dir);
        distrust_hooks_in(host, job.dir);
        let mut work = None;
        for (ticket, workspace) in host.store.workspaces()? {
            if workspace.worktree == job.dir {
                work = Some(Work::starting_now(host, ticket, workspace.branch, &git_dir)?);
            }
        }
        let record = Record {
            checkout: job.dir.to_owned(),
            git_dir: git_dir.strip_prefix(&host.repo.common_dir)?.to_owned(),
            dot_git: (level == Level::Landlock && !is_shared)
                .then(|| fs::read(job.dir.join(".git")))
                .transpose()?,
            temp: temp.to_owned(),
            is_shared,
            work,
        };
        untracked::remove(&fence.folder.join(ABOVE_PRIVATE))?;
        Ok(Self { folder: fence.folder, record })
    }

    /// Whether this is a ticket's worktree.
    pub fn keeps_work(&self) -> bool {
        self.record.work.is_some()
    }

    fn git_dir(&self, host: Host) -> PathBuf {
        host.repo.common_dir.components().chain(self.record.git_dir.components()).collect()
    }

    /// Makes the private git dir, and puts it in the place of the real one. Returns the user's global git config.
    pub fn prepare_git(
        &self,
        host: Host,
        job: &Job,
        policy: &mut Policy,
        command: &mut Command,
    ) -> Result<String> {
        let (repo, git_dir, private) =
            (host.repo, self.git_dir(host), self.folder.join(Fence::PRIVATE_GIT_DIR));
        let config = Config::of_checkout(Checkout::new(job.dir))?;
        let is_setup = job.kind == Kind::Task(Role::Setup);
        let global_config =
            private_git::flattened(repo, &config, &["global"], is_setup)? + private_git::NO_SIGNING;
        let socket = self.record.temp.join(controller::SOCKET);
        if self.record.is_shared {
            self.save()?;
            symlink(socket, git_dir.join(controller::LINK))?;
            agent_config::set(command, "commit.gpgSign", "false");
            return Ok(global_config);
        }

        // In the main checkout the private git dir covers the real one, which is then shown inside it.
        let is_main = git_dir == repo.common_dir;
        let real = if is_main { git_dir.join(STAND_IN_LINK) } else { repo.common_dir.clone() };
        let head = real_git::head_of(&git_dir)?;
        private_git::create(repo, &git_dir, &private, &real, &head, &config, is_setup)?;
        symlink(socket, private.join(controller::LINK))?;
        if is_setup {
            private_git::adapt_to_setup(repo, &private, &config, !is_main)?;
        }
        if !is_main {
            policy.writable.push(private.clone());
        }
        let mut replace = |source: &Path, at: PathBuf, is_writable| {
            policy.replaced.push(Replacement { source: source.to_owned(), at, is_writable });
        };
        let modules = git_dir.join("modules");
        if is_main {
            replace(&repo.common_dir, real, false);
        } else {
            symlink(real, private.join(STAND_IN_LINK))?;
            // A linked worktree's submodules are clones of its own.
            fs::create_dir_all(&modules)?;
        }
        if host.settings.sandbox.level() == Level::Bubblewrap {
            replace(&private, git_dir.clone(), true);
            replace(&modules, modules.clone(), !is_main);
            policy.read_only.extend([job.dir.join(".git")].into_iter().filter(|dot_git| dot_git.is_file()));
            if repo.common_dir.starts_with(job.dir) && !is_main {
                policy.read_only.push(repo.common_dir.clone());
            }
            self.save()?;
        } else {
            symlink(&modules, private.join("modules"))?;
            policy.writable.push(modules);
            self.save()?;
            Fence::of(&repo.common_dir, job.dir)?.pin_git_dir(&git_dir)?;
            write_dot_git(job.dir, &[b"gitdir: ", private.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        }
        Ok(global_config)
    }

    fn save(&self) -> Result<()> {
        let draft = self.folder.join("visit.draft");
        fs::write(&draft, serde_json::to_vec(&self.record)?)?;
        Ok(fs::rename(draft, self.folder.join(RECORD))?)
    }

    /// The visit that is recorded in a fence's `folder`, with a lock that keeps others from it.
    fn recorded(folder: &Path) -> Result<Option<(Self, File)>> {
        let file = folder.join(RECORD);
        if !file.exists() {
            return Ok(None);
        }
        let lock = File::open(folder)?;
        lock.lock()?;
        let Ok(json) = fs::read(&file) else { return Ok(None) };
        let record =
            serde_json::from_slice(&json).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Some((Self { folder: folder.to_owned(), record }, lock)))
    }

    /// Takes in what was committed, and gives the checkout its own git dir back.
    pub fn end(self, host: Host) -> Result<()> {
        // A command that was asked for from inside may have changed the record.
        match Self::recorded(&self.folder)? {
            Some((visit, lock)) => visit.finish(host, lock),
            None => Ok(()),
        }
    }

    fn finish(mut self, host: Host, lock: File) -> Result<()> {
        let fence = Fence::of(&host.repo.common_dir, &self.record.checkout)?;
        // In a copy of the project the pin does not hold, and the checkout is the original's.
        if let Some(dot_git) = self.record.dot_git.as_ref().filter(|_| fence.pinned_git_dir().is_some()) {
            self.restore_dot_git(host, dot_git)?;
        }
        fence.unpin_git_dir()?;
        self.bring_work_back(host, Occasion::End)?;
        if self.record.is_shared {
            untracked::remove(&self.git_dir(host).join(controller::LINK))?;
        }
        // Git takes an empty one for a sign of submodules, and refuses to remove the worktree.
        let _ = fs::remove_dir(self.git_dir(host).join("modules"));
        fs::remove_file(self.folder.join(RECORD))?;
        lock.unlock()?;
        // A container can leave files of another user, which is no reason to stop.
        let _ = untracked::remove(&self.record.temp);
        untracked::remove(&self.folder.join(ABOVE_PRIVATE))
    }

    fn restore_dot_git(&self, host: Host, content: &[u8]) -> Result<()> {
        let checkout = &self.record.checkout;
        let dot_git = checkout.join(".git");
        if dot_git.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            if let Some(work) = &self.record.work {
                let archive = way_back::new_archive_folder(host, &work.ticket)?;
                Copier::into_archive(checkout, &archive).copy(Path::new(".git"))?;
                host.reporter.warn(format!(
                    "a new repository was made in the worktree; it is now in {}",
                    archive.display()
                ));
            }
            fs::remove_dir_all(&dot_git)?;
        }
        if checkout.is_dir() { write_dot_git(checkout, content) } else { Ok(()) }
    }

    fn bring_work_back(&mut self, host: Host, occasion: Occasion) -> Result<()> {
        let Some(mut work) = self.record.work.clone().filter(|_| !self.record.is_shared) else {
            return Ok(());
        };
        let (private, git_dir) = (self.folder.join(Fence::PRIVATE_GIT_DIR), self.git_dir(host));
        way_back::bring_back(host, &private, &git_dir, &mut work, occasion, &mut |work| {
            self.record.work = Some(work.clone());
            self.save()
        })
    }
}

/// Git tf's own commands run in the main checkout, and find its hooks there.
fn distrust_hooks_in(host: Host, checkout: &Path) {
    if host.repo.main_checkout.as_deref() == Some(checkout)
        && host.settings.sandbox.level() == Level::Bubblewrap
    {
        skip_hook_files_from_now_on();
    }
}

/// It replaces whatever is there, and follows no link.
fn write_dot_git(checkout: &Path, content: &[u8]) -> Result<()> {
    let draft = checkout.join(".git.tf-draft");
    untracked::remove(&draft)?;
    std::io::Write::write_all(&mut File::create_new(&draft)?, content)?;
    Ok(fs::rename(draft, checkout.join(".git"))?)
}

/// Ends a visit that a kill has left in the fence's checkout.
pub fn end_stale(host: Host, fence: &Fence) -> Result<()> {
    match Visit::recorded(&fence.folder)? {
        Some((visit, lock)) => visit.finish(host, lock),
        None => Ok(()),
    }
}

/// Ends a visit that a kill has left in the ticket's worktree, wherever that is now. The caller holds the ticket.
pub fn recover(host: Host, ticket: &TicketId, worktree: &Path) -> Result<()> {
    distrust_hooks_in(host, worktree);
    for entry in fs::read_dir(Fence::root(&host.repo.common_dir)).into_iter().flatten().flatten() {
        if let Some((visit, lock)) = Visit::recorded(&entry.path())?
            && visit.record.work.as_ref().is_some_and(|work| work.ticket == *ticket)
        {
            visit.finish(host, lock)?;
        }
    }
    Ok(())
}

/// Takes in what has been committed so far by a command that is still running in `checkout`.
pub fn catch_up(host: Host, checkout: &Path) -> Result<()> {
    match Visit::recorded(&Fence::of(&host.repo.common_dir, checkout)?.folder)? {
        Some((mut visit, _lock)) => visit.bring_work_back(host, Occasion::Midway),
        None => Ok(()),
    }
}
