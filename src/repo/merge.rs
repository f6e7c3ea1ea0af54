//! Making merges and commits without touching any checkout.

use anyhow::{Context, Result};

use super::git::fields;
use super::{Git, Oid, Repo};
use crate::error::{Failure, Hint};

pub enum Merged {
    Tree(Oid),
    /// The names of the files in conflict.
    Conflict(Vec<String>),
}

pub fn has_conflict_markers(content: &[u8]) -> bool {
    content
        .split(|&byte| byte == b'\n')
        .any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
}

impl Repo {
    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merged> {
        let merge = self.git(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let output = merge.args([ours, theirs]).output()?;
        let is_conflict = output.status.code() == Some(1) && !output.stdout.is_empty();
        let stdout = if is_conflict { output.stdout } else { output.successful()?.stdout };
        let mut fields = fields(&stdout).map(|field| String::from_utf8_lossy(field).into_owned());
        let tree = fields.next().context("git merge-tree gave no tree")?;
        Ok(if is_conflict { Merged::Conflict(fields.collect()) } else { Merged::Tree(tree.parse()?) })
    }

    /// Applies the change from `from` to `to` on `onto`, whatever their history.
    pub fn apply(&self, from: &Oid, to: &Oid, onto: &Oid) -> Result<Merged> {
        // Git 2.39 cannot be told the merge base, so both sides are made its children.
        let child_of_base = |commit| self.private_commit(&self.tree_of(commit)?, &[from], "merge side");
        self.merge(&child_of_base(onto)?, &child_of_base(to)?)
    }

    /// A commit by the user, signed if they sign their commits.
    pub fn commit(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let is_signed =
            self.git(["config", "--type=bool", "commit.gpgSign"]).optional()?.as_deref() == Some("true");
        self.commit_tree(tree, parents, message).args(is_signed.then_some("-S")).at_terminal().oid()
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
