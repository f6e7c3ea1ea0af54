//! Questions about commits and trees.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::git::{fields, path};
use super::{Git, Oid, Repo};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Edit {
    Added,
    Changed,
    Removed,
}

#[derive(Clone)]
pub struct FileChange {
    pub path: PathBuf,
    pub edit: Edit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiffSize {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

impl fmt::Display for DiffSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, +{} -{}", text::count(self.files, "file"), self.added, self.removed)
    }
}

impl Repo {
    pub fn has(&self, oid: &Oid) -> Result<bool> {
        Ok(self.objects.has_object(oid.binary()?))
    }

    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        Ok(self.objects.find_commit(commit.binary()?)?.tree_id()?.into())
    }

    /// Empty for an object that is no commit.
    pub fn parents(&self, commit: &Oid) -> Result<Vec<Oid>> {
        let commit = self.objects.find_object(commit.binary()?)?.try_into_commit();
        Ok(commit.iter().flat_map(gix::Commit::parent_ids).map(Oid::from).collect())
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        Ok(tip == commit
            || self.has(commit)?
                && self.git(["merge-base", "--is-ancestor"]).args([commit, tip]).optional()?.is_some())
    }

    /// The newest commits that `tip` shares with any of `others`.
    pub fn merge_bases(&self, tip: &Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        let bases = self.git(["merge-base", "--all"]).arg(tip).args(others).optional()?;
        bases.unwrap_or_default().lines().map(str::parse).collect()
    }

    /// `git rev-list` over what `tips` reach and `hidden` do not.
    pub fn rev_list(&self, tips: &[Oid], hidden: &[Oid]) -> Git {
        let hidden = hidden.iter().map(|oid| format!("^{oid}\n"));
        let revisions: String = tips.iter().map(|oid| format!("{oid}\n")).chain(hidden).collect();
        self.git(["rev-list", "--ignore-missing", "--stdin"]).input(revisions)
    }

    /// A renamed file is a removal and an addition.
    pub fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<FileChange>> {
        let output =
            self.git(["diff-tree", "-r", "-z", "--no-renames", "--name-status"]).args([from, to]).bytes()?;
        let fields: Vec<_> = fields(&output).collect();
        let change = |pair: &[&[u8]]| {
            let edit = match pair[0] {
                b"A" => Edit::Added,
                b"D" => Edit::Removed,
                _ => Edit::Changed,
            };
            FileChange { path: path(pair[1]), edit }
        };
        Ok(fields.chunks_exact(2).map(change).collect())
    }

    /// Every path that a commit of `tip`, and not of `hidden`, wrote.
    pub fn paths_written(&self, tip: &Oid, hidden: &[Oid]) -> Result<Vec<PathBuf>> {
        let log = [
            "log",
            "-z",
            "--format=",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "-c",
            "--diff-filter=d",
        ];
        self.git(log).arg(tip).arg("--not").args(hidden).arg("--").paths()
    }

    pub fn diff_size(&self, from: &Oid, to: &Oid) -> Result<DiffSize> {
        let mut size = DiffSize::default();
        for line in self.git(["diff-tree", "-r", "-M", "--numstat"]).args([from, to]).text()?.lines() {
            // A binary file has `-` for both numbers.
            let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
            size.files += 1;
            size.added += numbers.next().unwrap_or(0);
            size.removed += numbers.next().unwrap_or(0);
        }
        Ok(size)
    }

    pub fn files(&self, commit: &Oid) -> Result<Vec<PathBuf>> {
        self.git(["ls-tree", "-r", "-z", "--name-only", "--full-tree"]).arg(commit).paths()
    }

    /// The names in one folder of a commit.
    pub fn names_in(&self, commit: &Oid, folder: &str) -> Result<Vec<String>> {
        let entry = self.objects.find_commit(commit.binary()?)?.tree()?.lookup_entry_by_path(folder)?;
        let Some(entry) = entry.filter(|entry| entry.mode().is_tree()) else { return Ok(Vec::new()) };
        entry.object()?.into_tree().iter().map(|entry| Ok(entry?.filename().to_string())).collect()
    }

    fn blob(&self, treeish: &Oid, file: &Path) -> Result<Option<Oid>> {
        let tree = self.objects.find_object(treeish.binary()?)?.peel_to_tree()?;
        let entry = tree
            .lookup_entry_by_path(file)
            .with_context(|| format!("cannot read {} in {}", file.display(), treeish.short()))?;
        Ok(entry.filter(|entry| entry.mode().is_blob_or_symlink()).map(|entry| entry.id().into()))
    }

    pub fn has_file(&self, treeish: &Oid, file: &Path) -> Result<bool> {
        Ok(self.blob(treeish, file)?.is_some())
    }

    /// The contents of a file in a commit or tree.
    pub fn read(&self, treeish: &Oid, file: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        let Some(blob) = self.blob(treeish, file.as_ref())? else { return Ok(None) };
        Ok(Some(match self.objects.try_find_object(blob.binary()?)? {
            Some(object) => object.detach().data,
            // Git fetches what a partial clone lacks.
            None => self.git(["cat-file", "blob"]).arg(blob).bytes()?,
        }))
    }

    /// The same as text, which is empty if there is no such file.
    pub fn read_text(&self, treeish: &Oid, file: impl AsRef<Path>) -> Result<String> {
        Ok(text::from_file(&self.read(treeish, file)?.unwrap_or_default()).into_owned())
    }
}
