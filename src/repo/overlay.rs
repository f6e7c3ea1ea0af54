//! A commit's files with some of them replaced, made without any checkout.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use gix::bstr::BStr;
use gix::object::tree::{Editor, EntryKind};

use super::{Oid, Repo};

pub struct Overlay<'a> {
    repo: &'a Repo,
    base: &'a Oid,
    editor: Editor<'a>,
}

impl<'a> Overlay<'a> {
    pub fn on(repo: &'a Repo, base: &'a Oid) -> Result<Self> {
        Ok(Self { repo, base, editor: repo.objects.edit_tree(repo.tree_of(base)?.binary()?)? })
    }

    fn entry(&self, commit: &Oid, path: &Path) -> Result<Option<(EntryKind, gix::ObjectId)>> {
        let tree = self.repo.objects.find_commit(commit.binary()?)?.tree()?;
        Ok(tree.lookup_entry_by_path(path)?.map(|entry| (entry.mode().kind(), entry.object_id())))
    }

    /// Makes `path` as it is in `commit`, which may be absent.
    pub fn take(&mut self, commit: &Oid, path: &Path) -> Result<()> {
        match self.entry(commit, path)? {
            Some((kind, id)) => self.editor.upsert(name(path), kind, id)?,
            None => self.editor.remove(name(path))?,
        };
        Ok(())
    }

    /// An executable file stays one.
    pub fn write(&mut self, path: &Path, contents: &str) -> Result<()> {
        let kind = self
            .entry(self.base, path)?
            .map(|(kind, _)| kind)
            .filter(|kind| *kind == EntryKind::BlobExecutable);
        self.editor.upsert(
            name(path),
            kind.unwrap_or(EntryKind::Blob),
            self.repo.objects.write_blob(contents)?,
        )?;
        Ok(())
    }

    pub fn tree(mut self) -> Result<Oid> {
        Ok(self.editor.write()?.into())
    }
}

fn name(path: &Path) -> &BStr {
    path.as_os_str().as_bytes().into()
}
