//! Making merges and commits without touching any checkout.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::git::fields;
use super::redactor::Redactor;
use super::{Git, Oid, Repo};
use crate::error::{Failure, Hint};

pub enum Merged {
    Tree(Oid),
    /// The names of the files in conflict.
    Conflict(Vec<String>),
}

/// How many lines open or close a conflict.
pub fn conflict_markers(content: &[u8]) -> usize {
    let lines = content.split(|&byte| byte == b'\n');
    lines.filter(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ")).count()
}

impl Repo {
    /// Merges by the `.gitattributes` of `ours`, whatever the user has checked out.
    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merged> {
        if self.is_shortly_after(theirs, ours)? {
            return Ok(Merged::Tree(self.tree_of(theirs)?));
        }
        let arguments = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
        let scratch = self.folder_with_attributes(ours, theirs)?;
        let merge = match &scratch {
            Some(folder) => Git::new(folder.path(), arguments)
                .env("GIT_DIR", &self.common_dir)
                .env("GIT_WORK_TREE", folder.path()),
            None => self.git(arguments),
        };
        let output = merge.args([ours, theirs]).output()?;
        let is_conflict = output.status.code() == Some(1) && !output.stdout.is_empty();
        let stdout = if is_conflict { output.stdout } else { output.successful()?.stdout };
        let mut fields = fields(&stdout).map(|field| String::from_utf8_lossy(field).into_owned());
        let tree = fields.next().context("git merge-tree gave no tree")?;
        Ok(if is_conflict { Merged::Conflict(fields.collect()) } else { Merged::Tree(tree.parse()?) })
    }

    /// Whether `base` is among the last few first parents of `tip`. Finding that out starts no process.
    fn is_shortly_after(&self, tip: &Oid, base: &Oid) -> Result<bool> {
        let mut commit = tip.clone();
        for _ in 0..20 {
            let parents = if self.has(&commit)? { self.parents(&commit)? } else { Vec::new() };
            match parents.first() {
                Some(_) if parents.contains(base) => return Ok(true),
                Some(parent) => commit = parent.clone(),
                None => break,
            }
        }
        Ok(false)
    }

    /// A folder with the attribute files of `ours` that bear on the merge, since git reads them from
    /// the working tree. None if the main checkout has the same ones: a merge driver may need its scripts.
    fn folder_with_attributes(&self, ours: &Oid, theirs: &Oid) -> Result<Option<TempDir>> {
        let mut files = BTreeSet::new();
        for change in self.changes(ours, theirs)? {
            files.extend(change.path.ancestors().skip(1).map(|folder| folder.join(".gitattributes")));
        }
        let folder = tempfile::tempdir()?;
        let mut checkout_has_the_same = self.main_checkout.is_some();
        for file in files {
            let wanted = self.read(ours, &file)?;
            let checked_out = self.main_checkout.as_ref().and_then(|main| fs::read(main.join(&file)).ok());
            checkout_has_the_same &= checked_out == wanted;
            if let Some(contents) = wanted {
                let copy = folder.path().join(file);
                fs::create_dir_all(copy.parent().context("an attribute file lies in a folder")?)?;
                fs::write(copy, contents)?;
            }
        }
        Ok(if checkout_has_the_same { None } else { Some(folder) })
    }

    /// Applies the change from `from` to `to` on `onto`, whatever their history.
    pub fn apply(&self, from: &Oid, to: &Oid, onto: &Oid) -> Result<Merged> {
        // Git 2.39 cannot be told the merge base, so both sides are made its children.
        let child_of_base = |commit| self.private_commit(&self.tree_of(commit)?, &[from], "merge side");
        self.merge(&child_of_base(onto)?, &child_of_base(to)?)
    }

    /// A commit by the user, signed if they sign their commits. Values from local files are redacted from its message.
    pub fn commit(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let message = Redactor::for_repo(self)?.text(message);
        let commit = self.commit_tree(tree, parents, &message);
        if !self.signs_commits()? {
            return commit.oid();
        }
        String::from_utf8_lossy(&self.sign(commit.arg("-S").at_terminal())?.stdout).trim_end().parse()
    }

    /// A commit that never reaches a branch, and so needs no identity or signature.
    pub fn private_commit(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        self.commit_tree(tree, parents, message)
            .config("user.name", "git tf")
            .config("user.email", "git-tf@localhost")
            .oid()
    }

    fn commit_tree(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Git {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        self.git(["commit-tree", tree.as_str()]).args(parents).input(message)
    }

    /// Fails now, rather than after an agent's work, if git would refuse to commit.
    pub fn check_identity(&self) -> Result<()> {
        if self.git(["var", "GIT_COMMITTER_IDENT"]).output()?.status.success() {
            return Ok(());
        }
        let hint = Hint::shell("to tell it", "git config user.name NAME && git config user.email EMAIL");
        Err(Failure::error("git does not know who you are, so it cannot commit").with(hint).into())
    }
}
