//! Putting away what a worktree holds before it is removed.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::origin::Origin;
use super::run::Work;
use crate::ledger::{archive_refs, tip_ref};
use crate::repo::local_files::{self, Copier};
use crate::repo::{Change, Checkout, Oid, Presence, disposable};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The ref that holds commits and uncommitted edits.
    pub commits: Option<String>,
    /// The folder that holds ignored files. They may be secrets, so they never become git objects.
    pub files: Option<PathBuf>,
}

impl Archive {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commits = self.commits.iter().map(|name| format!("commits and edits at {name}"));
        let files = self.files.iter().map(|folder| format!("ignored files in {}", folder.display()));
        f.write_str(&commits.chain(files).collect::<Vec<_>>().join("; "))
    }
}

impl Work<'_> {
    /// Archives all that would be lost with the ticket's branch and worktree.
    pub fn archive(&self) -> Result<Archive> {
        let workspace = &self.claim()?.workspace;
        let dir = &workspace.worktree;
        let tip = self.repo.tip(&workspace.branch)?.or(self.repo.resolve(&tip_ref(&self.id))?);
        if workspace.adopted || !Checkout::new(dir).exists() {
            return Ok(Archive { commits: self.save_commit(dir, tip, &[])?, files: None });
        }
        let user_checkout = self.user_checkout()?;
        let is_unchanged_copy = |path: &Path| {
            user_checkout
                .as_ref()
                .is_some_and(|source| local_files::is_unchanged_copy(&dir.join(path), &source.join(path)))
        };
        let (mut edits, mut files) = (Checkout::new(dir).hidden_edits()?, Vec::new());
        for change in Checkout::new(dir).status()? {
            match (self.origin(&change)?, change.presence) {
                (Origin::Tool, Presence::Ignored) => {
                    // A local file or someone's clone can lie among build output.
                    let copied = self.progress.copied.iter().map(PathBuf::from);
                    files.extend(
                        copied.filter(|file| file.starts_with(&change.path) && dir.join(file).is_file()),
                    );
                    files.extend(disposable::repositories_in(dir, &change.path));
                }
                (Origin::Tool, _) => {}
                (Origin::Local, _) | (_, Presence::NestedRepository) => files.push(change.path),
                (Origin::User | Origin::Work, _) => edits.push(change),
            }
        }
        files.retain(|path| !is_unchanged_copy(path));
        Ok(Archive { commits: self.save_commit(dir, tip, &edits)?, files: self.save_files(dir, &files)? })
    }

    /// Keeps `tip`, the HEAD of `dir` and `edits` under one new ref, unless they have all landed.
    pub fn save_commit(&self, dir: &Path, tip: Option<Oid>, edits: &[Change]) -> Result<Option<String>> {
        let checkout = Checkout::new(dir);
        let head = if checkout.exists() { checkout.head()? } else { None };
        let edits: Vec<_> =
            edits.iter().filter(|edit| edit.presence != Presence::NestedRepository).cloned().collect();
        let mut commits: Vec<Oid> = head.into_iter().chain(tip).collect();
        commits.dedup();
        let ledger = self.project.ledger(&self.settings);
        let saved = match &commits[..] {
            [] => return Ok(None),
            [head, ..] if !edits.is_empty() => {
                let tree = checkout.tree_with(head, &edits)?;
                // Like a stash, it has the index as a further parent where that is a third version.
                let is_staged_and_edited =
                    |edit: &Change| edit.presence == Presence::Tracked { staged: true, unstaged: true };
                if edits.iter().any(is_staged_and_edited)
                    && let Ok(staged) = checkout.git(["write-tree"]).oid()
                {
                    commits.push(self.repo.private_commit(&staged, &[head], "Staged work")?);
                }
                self.repo.private_commit(&tree, &commits.iter().collect::<Vec<_>>(), "Uncommitted work")?
            }
            _ => {
                let base = self.progress.claim.as_ref().map(|claim| &claim.base);
                let mut unlanded = Vec::new();
                for commit in &commits {
                    if base.is_some_and(|base| base != commit)
                        && !ledger.unlanded(&self.id, commit, base.unwrap_or(commit))?.is_empty()
                    {
                        unlanded.push(commit);
                    }
                }
                match unlanded[..] {
                    [] => return Ok(None),
                    [only] => only.clone(),
                    [first, ..] => self.repo.private_commit(
                        &self.repo.tree_of(first)?,
                        &unlanded,
                        "HEAD and the branch",
                    )?,
                }
            }
        };
        let prefix = archive_refs(&self.id);
        let taken = self.repo.refs(&[&prefix])?;
        let last = taken.iter().filter_map(|(name, _)| name.rsplit('/').next()?.parse::<u32>().ok()).max();
        let name = format!("{prefix}/{}", last.unwrap_or(0) + 1);
        self.repo.set_ref(&name, &saved, "git tf: archive")?;
        Ok(Some(name))
    }

    fn save_files(&self, dir: &Path, files: &[PathBuf]) -> Result<Option<PathBuf>> {
        if files.is_empty() {
            return Ok(None);
        }
        let parent = self.project.store.folder(Path::new("archive").join(self.id.as_str()))?;
        let folder = (1..)
            .map(|number: u32| parent.join(number.to_string()))
            .find(|folder| !folder.exists())
            .unwrap_or(parent);
        let copier = Copier::into_archive(dir, &folder);
        files.iter().try_for_each(|file| copier.copy(file))?;
        Ok(Some(folder))
    }
}
