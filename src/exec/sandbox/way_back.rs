//! Taking a ticket's work out of a private git dir: its objects, its branch, its HEAD and its index.
//!
//! No git command ever runs with that dir's config or hooks. Each step can be taken again after a kill.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::private_git;
use super::real_git::{self, git_in, head_of};
use crate::error::Failure;
use crate::exec::disk;
use crate::exec::host::Host;
use crate::exec::untracked;
use crate::repo::{Oid, Repo, branch_ref};
use crate::ticket::TicketId;

/// The branch that a visit works on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub ticket: TicketId,
    branch: String,
    /// The tip that the visit began with, and each that it has brought back. Any other is a person's.
    tips: Vec<Oid>,
    /// The same for the text of `HEAD`.
    heads: Vec<String>,
    /// When the real index was written, as the visit last saw it.
    index: Option<SystemTime>,
}

impl Work {
    pub fn starting_now(host: Host, ticket: TicketId, branch: String, git_dir: &Path) -> Result<Self> {
        let tips = Vec::from_iter(host.repo.tip(&branch)?);
        Ok(Self { ticket, branch, tips, heads: vec![head_of(git_dir)?], index: index_time(git_dir) })
    }
}

fn index_time(git_dir: &Path) -> Option<SystemTime> {
    git_dir.join("index").metadata().and_then(|index| index.modified()).ok()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The command goes on.
    Midway,
    End,
}

/// Where the refs of a private git dir point. The real repository has all their objects.
struct Outcome {
    /// None if the inside has deleted the branch.
    tip: Option<Oid>,
    is_on_branch: bool,
    head: Option<Oid>,
    /// Other branches, and the stash.
    strays: Vec<Oid>,
}

/// `remember` is called before each change to the real refs.
pub fn bring_back(
    host: Host,
    private: &Path,
    git_dir: &Path,
    work: &mut Work,
    occasion: Occasion,
    remember: &mut dyn FnMut(&Work) -> Result<()>,
) -> Result<()> {
    let repo = host.repo;
    let outcome = match import(repo, private, work) {
        Ok(outcome) => outcome,
        Err(error) if occasion == Occasion::Midway || disk::is_full(&repo.common_dir) => {
            return Err(error.context("cannot take the commits out of the sandbox"));
        }
        Err(error) => return set_aside(host, private, &work.ticket, error),
    };
    let real_tip = repo.tip(&work.branch)?;
    let is_tip_ours = real_tip.as_ref().is_some_and(|tip| work.tips.contains(tip));
    let is_head_ours = git_dir.is_dir() && work.heads.contains(&head_of(git_dir)?);
    let mut strays = outcome.strays;

    if let Some(tip) = outcome.tip.filter(|tip| Some(tip) != real_tip.as_ref()) {
        if let Some(real_tip) = real_tip.filter(|_| is_tip_ours) {
            work.tips.push(tip.clone());
            remember(work)?;
            let update = ["update-ref", "-m", "git tf: work in the sandbox", &branch_ref(&work.branch)];
            repo.git(update).args([&tip, &real_tip]).without_hooks().run()?;
            host.ledger().observe(&work.ticket, &tip)?;
        } else {
            strays.push(tip);
        }
    }
    let head = match &outcome.head {
        Some(_) if outcome.is_on_branch => Some(format!("ref: {}", branch_ref(&work.branch))),
        other => other.as_ref().map(Oid::to_string),
    };
    match head.filter(|_| is_tip_ours && is_head_ours) {
        Some(head) => {
            if head != head_of(git_dir)? {
                work.heads.push(head.clone());
                remember(work)?;
                match head.strip_prefix("ref: ") {
                    Some(name) => git_in(git_dir, ["symbolic-ref", "HEAD", name]).run()?,
                    None => git_in(git_dir, ["update-ref", "--no-deref", "HEAD", &head]).run()?,
                }
            }
            if index_time(private) != work.index || work.tips.len() > 1 || work.heads.len() > 1 {
                if index_time(git_dir) != work.index {
                    archive_persons_index(host, git_dir, work)?;
                }
                take_state(private, git_dir)?;
                work.index = index_time(git_dir);
                remember(work)?;
            }
        }
        // A person has committed or switched meanwhile. The inside's edits are still in the files.
        None => strays.extend(outcome.head),
    }
    if occasion == Occasion::End {
        archive(host, &work.ticket, strays)?;
    }
    Ok(())
}

fn import(repo: &Repo, private: &Path, work: &Work) -> Result<Outcome> {
    let objects = own_objects(repo, private)?;
    let mut missing = String::new();
    for oid in &objects {
        if !repo.has(oid)? {
            missing += &format!("{oid}\n");
        }
    }
    if !missing.is_empty() {
        let pack = repo.git(["pack-objects", "--quiet", "--stdout", "--window=0"]).piped_input(missing);
        // Git works each name out from the content, so no object can pass for another.
        let pack = pack.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted_for_git(&private.join("objects")));
        pack.pipe_into(repo.git(["unpack-objects", "-q"]))?;
    }
    copy_lfs_objects(&private.join("lfs/objects"), &repo.common_dir.join("lfs/objects"))?;

    let refs = gix::refs::file::Store::at(private.to_owned(), repo.gix().object_hash());
    let oid_of = |reference: gix::refs::Reference| reference.target.try_id()?.to_string().parse::<Oid>().ok();
    let find = |name: &str| anyhow::Ok(refs.try_find(name)?.and_then(oid_of));
    let branch = branch_ref(&work.branch);
    let head = fs::read_to_string(private.join("HEAD")).context("it has no HEAD")?;
    let head_name = head.trim_end().strip_prefix("ref: ");
    let mut outcome = Outcome {
        tip: find(&branch)?,
        is_on_branch: head_name == Some(&branch),
        head: find(head_name.unwrap_or("HEAD"))?,
        strays: Vec::new(),
    };
    if !objects.is_empty() {
        for reference in refs.iter()?.all()?.flatten() {
            let name = reference.name.as_bstr();
            if name != branch && (name.starts_with(b"refs/heads/") || name == "refs/stash") {
                outcome.strays.extend(oid_of(reference).filter(|oid| objects.contains(oid)));
            }
        }
        // Only the log names the older stashes. The second word of each line is one.
        let log = fs::read(private.join("logs/refs/stash")).unwrap_or_default();
        for line in crate::text::from_output(&log).lines() {
            let stash = line.split(' ').nth(1).and_then(|word| word.parse::<Oid>().ok());
            outcome.strays.extend(stash.filter(|oid| objects.contains(oid)));
        }
    }
    let mut new: Vec<_> = outcome.tip.iter().chain(&outcome.head).chain(&outcome.strays).cloned().collect();
    new.retain(|oid| !work.tips.contains(oid));
    if !new.is_empty() {
        repo.rev_list_beyond_refs(&new).args(["--objects", "--quiet"]).run()?;
    }
    Ok(outcome)
}

/// The objects that were written inside.
fn own_objects(repo: &Repo, private: &Path) -> Result<HashSet<Oid>> {
    let hash = repo.gix().object_hash();
    let mut ids: Vec<_> =
        gix::odb::loose::Store::at(private.join("objects"), hash).iter().flatten().collect();
    for entry in fs::read_dir(private.join("objects/pack")).into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "idx") {
            ids.extend(gix::odb::pack::index::File::at(entry.path(), hash)?.iter().map(|entry| entry.oid));
        }
    }
    ids.iter().map(|id| id.to_string().parse()).collect()
}

/// In a list of paths, git reads a colon as a separator unless the path is in quotes.
fn quoted_for_git(path: &Path) -> String {
    crate::process::agent_config::quoted(&path.to_string_lossy())
}

fn copy_lfs_objects(from: &Path, to: &Path) -> Result<()> {
    if from.is_symlink() {
        return Ok(());
    }
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_lfs_objects(&entry.path(), &target)?;
        } else if entry.file_type()?.is_file() && !target.exists() {
            fs::create_dir_all(to)?;
            let draft = target.with_extension("draft");
            fs::copy(entry.path(), &draft)?;
            fs::rename(draft, target)?;
        }
    }
    Ok(())
}

/// Keeps what a person has staged since the visit began, which the inside's index is about to replace.
fn archive_persons_index(host: Host, git_dir: &Path, work: &Work) -> Result<()> {
    let (Ok(tree), Some(first)) = (tree_of_index(git_dir), work.tips.first()) else { return Ok(()) };
    for tip in &work.tips {
        if host.repo.tree_of(tip)? == tree {
            return Ok(());
        }
    }
    let commit = host.repo.private_commit(&tree, &[first], "What was staged in the worktree")?;
    let name = host.ledger().archive(&work.ticket, &commit)?;
    host.reporter.done(format!("Kept what was staged in the worktree during the agent's call at {name}"));
    Ok(())
}

/// It works on a copy: git writes the index, and must not do that to the real one while it cannot see the files.
fn tree_of_index(git_dir: &Path) -> Result<Oid> {
    let copy = git_dir.join("tf-trial-index");
    private_git::copy(&git_dir.join("index"), &copy)?;
    ensure!(copy.exists(), "there is no index");
    let tree = git_in(git_dir, ["write-tree"]).env("GIT_INDEX_FILE", &copy).text();
    untracked::remove(&copy)?;
    tree?.parse()
}

/// Takes the index, and any unfinished merge or rebase. An index that git cannot use is made again from HEAD.
fn take_state(private: &Path, git_dir: &Path) -> Result<()> {
    private_git::copy_state(private, git_dir)?;
    real_git::import_root_refs(git_dir)?;
    let is_sound = tree_of_index(git_dir).is_ok()
        || git_in(git_dir, ["ls-files", "--unmerged"]).bytes().is_ok_and(|list| !list.is_empty());
    if !is_sound {
        untracked::remove(&git_dir.join("index"))?;
        git_in(git_dir, ["read-tree", "HEAD"]).run()?;
    }
    Ok(())
}

/// Keeps those of `commits` that no ref has.
fn archive(host: Host, ticket: &TicketId, commits: Vec<Oid>) -> Result<()> {
    for commit in commits {
        if !host.repo.rev_list_beyond_refs(std::slice::from_ref(&commit)).arg("-1").bytes()?.is_empty() {
            let name = host.ledger().archive(ticket, &commit)?;
            host.reporter.done(format!(
                "Kept commits that were made in the sandbox and are not on the branch at {name}"
            ));
        }
    }
    Ok(())
}

/// Keeps a private git dir that the inside has ruined. The worktree's files still hold the work.
fn set_aside(host: Host, private: &Path, ticket: &TicketId, error: anyhow::Error) -> Result<()> {
    if !private.exists() {
        return Ok(());
    }
    let archive = new_archive_folder(host, ticket)?;
    fs::rename(private, &archive)?;
    let Failure { message, details, .. } = Failure::from(error);
    host.reporter.warn(format!(
        "the sandbox's git dir is damaged ({}), so its commits count as uncommitted edits; what is left of it is in {}",
        [vec![message], details].concat().join(": "),
        archive.display()
    ));
    Ok(())
}

/// A path that is still free.
pub fn new_archive_folder(host: Host, ticket: &TicketId) -> Result<PathBuf> {
    let parent = host.store.folder(Path::new("archive").join(ticket.as_str()))?;
    (1..)
        .map(|number: u32| parent.join(format!("git-dir-{number}")))
        .find(|path| !path.exists())
        .context("no name is free")
}
