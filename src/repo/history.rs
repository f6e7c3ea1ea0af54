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

impl Edit {
    fn from_status(letter: &[u8]) -> Self {
        match letter {
            b"A" => Self::Added,
            b"D" => Self::Removed,
            _ => Self::Changed,
        }
    }
}

/// One file's part of a diff. A renamed file is a change under its new name.
pub struct Patch {
    pub file: FileChange,
    pub text: String,
}

#[derive(Clone, Debug)]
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

    /// `git rev-list` over what `tips` reach and `hidden` do not. It fails if it cannot read a tip.
    pub fn rev_list(&self, tips: &[Oid], hidden: &[Oid]) -> Git {
        // A commit that is not here hides nothing. `--ignore-missing` would pass over a missing tip as well.
        let hidden = hidden.iter().filter(|oid| self.has(oid).unwrap_or(true)).map(|oid| format!("^{oid}\n"));
        let revisions: String = tips.iter().map(|oid| format!("{oid}\n")).chain(hidden).collect();
        self.git(["rev-list", "--stdin"]).piped_input(revisions)
    }

    /// `git rev-list` over what `tips` reach and no ref does. With `--all` it would fail on a worktree that is half
    /// added, or on a branch that is being deleted.
    pub fn rev_list_beyond_refs(&self, tips: &[Oid]) -> Git {
        let commits = tips.iter().map(|oid| format!("{oid}^{{commit}}"));
        self.git(["rev-list"]).args(commits).args(["--not", "--glob=refs/*"]).env("GIT_REF_PARANOIA", "0")
    }

    /// A renamed file is a removal and an addition.
    pub fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<FileChange>> {
        let pair = [from.clone(), to.clone()];
        if let Some((_, changes)) = self.last_changes.borrow().as_ref().filter(|(last, _)| *last == pair) {
            return Ok(changes.clone());
        }
        let output =
            self.git(["diff-tree", "-r", "-z", "--no-renames", "--name-status"]).args([from, to]).bytes()?;
        let fields: Vec<_> = fields(&output).collect();
        let change = |pair: &[&[u8]]| FileChange { path: path(pair[1]), edit: Edit::from_status(pair[0]) };
        let changes: Vec<_> = fields.chunks_exact(2).map(change).collect();
        self.last_changes.replace(Some((pair, changes.clone())));
        Ok(changes)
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

    /// The change as text, file by file. No attribute or diff driver can hide a file.
    pub fn patches(&self, from: &Oid, to: &Oid) -> Result<Vec<Patch>> {
        // Git reads attributes from the working tree, and this one is empty.
        let empty = tempfile::tempdir()?;
        let arguments = ["diff-tree", "-r", "-z", "--raw", "--patch", "-M", "--no-ext-diff", "--no-textconv"];
        let output = Git::new(empty.path(), arguments)
            .env("GIT_DIR", &self.common_dir)
            .env("GIT_WORK_TREE", empty.path())
            .env("GIT_INDEX_FILE", empty.path().join("index"))
            .args([from, to])
            .bytes()?;
        // The list of files comes first, and ends with an empty field.
        let end = memchr::memmem::find(&output, b"\0\0").unwrap_or(output.len());
        let (list, text) = output.split_at(end);
        let text = String::from_utf8_lossy(text);
        let mut texts = split_by_file(text.trim_start_matches('\0')).into_iter();
        let mut patches = Vec::new();
        let mut list = fields(list);
        while let Some(modes_and_status) = list.next() {
            let status = modes_and_status.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
            let names = if status.starts_with(b"R") { 2 } else { 1 };
            let name = list.nth(names - 1).context("git diff-tree named no file")?;
            let file = FileChange { path: path(name), edit: Edit::from_status(status) };
            patches.push(Patch { file, text: texts.next().unwrap_or_default().to_owned() });
        }
        Ok(patches)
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

    pub(super) fn blob(&self, treeish: &Oid, file: &Path) -> Result<Option<Oid>> {
        let tree = self.objects.find_object(treeish.binary()?)?.peel_to_tree()?;
        let entry = tree
            .lookup_entry_by_path(file)
            .with_context(|| format!("cannot read {} in {}", file.display(), treeish.short()))?;
        Ok(entry.filter(|entry| entry.mode().is_blob_or_symlink()).map(|entry| entry.id().into()))
    }

    /// The commit that a submodule at `path` is at in `treeish`, if there is one.
    pub fn gitlink(&self, treeish: &Oid, path: &Path) -> Result<Option<Oid>> {
        let tree = self.objects.find_object(treeish.binary()?)?.peel_to_tree()?;
        let entry = tree.lookup_entry_by_path(path)?;
        Ok(entry.filter(|entry| entry.mode().is_commit()).map(|entry| entry.id().into()))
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

/// A digest of the files of `treeish` that lie outside `folder`.
pub fn digest_outside(repo: &Repo, treeish: &Oid, folder: &str) -> Result<String> {
    let listing = repo.git(["ls-tree", "-r"]).arg(treeish).text()?;
    let inside = format!("\t{folder}/");
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    for line in listing.lines().filter(|line| !line.contains(&inside)) {
        hasher.update(format!("{line}\n").as_bytes());
    }
    Ok(hasher.try_finalize()?.to_string())
}

/// The patch of each file. A file that changed its type has two patches under one heading.
fn split_by_file(diff: &str) -> Vec<&str> {
    let mut starts = Vec::new();
    let mut last_heading = "";
    let mut offset = 0;
    for line in diff.split_inclusive('\n') {
        if line.starts_with("diff --git ") && line != last_heading {
            starts.push(offset);
            last_heading = line;
        }
        offset += line.len();
    }
    starts.push(diff.len());
    starts.windows(2).map(|pair| &diff[pair[0]..pair[1]]).collect()
}
