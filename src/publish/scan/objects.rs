//! Reading objects as they are stored, which is how a push sends them: replacements and grafts are off.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::{Exists, Find, FindHeader, Kind};
use gix::odb::pack::cache::lru::MemoryCappedHashmap;

use crate::repo::{Oid, Repo};

/// All threads' caches of delta bases together.
const CACHE_BYTES: usize = 64 << 20;

/// The object database. Each thread takes a clone.
#[derive(Clone)]
pub struct Objects {
    handle: gix::OdbHandle,
    pub hash: gix::hash::Kind,
    pub git_dir: PathBuf,
}

impl Objects {
    pub fn of(repo: &Repo) -> Self {
        let mut handle = repo.gix().objects.clone();
        handle.ignore_replacements = true;
        handle.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(CACHE_BYTES / super::workers::count())));
        Self { handle, hash: repo.gix().object_hash(), git_dir: repo.common_dir.clone() }
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.handle.exists(id)
    }

    /// Fills `buffer`. None if the object is missing.
    pub fn read_any<'b>(&self, id: &ObjectId, buffer: &'b mut Vec<u8>) -> Result<Option<(Kind, &'b [u8])>> {
        let object = self.handle.try_find(id, buffer).with_context(|| unreadable(id))?;
        Ok(object.map(|object| (object.kind, object.data)))
    }

    pub fn read<'b>(&self, id: &ObjectId, kind: Kind, buffer: &'b mut Vec<u8>) -> Result<Option<&'b [u8]>> {
        let Some((found, data)) = self.read_any(id, buffer)? else { return Ok(None) };
        ensure!(found == kind, "the object {id} is a {found} where a {kind} should be");
        Ok(Some(data))
    }

    pub fn header(&self, id: &ObjectId) -> Result<Option<gix::objs::Header>> {
        self.handle.try_header(id).with_context(|| unreadable(id))
    }

    /// The index of each pack, those of alternates too.
    pub fn pack_indexes(&self) -> Result<Vec<PathBuf>> {
        let store = self.handle.store_ref();
        let folders = [store.path().to_owned()].into_iter().chain(store.alternate_db_paths()?);
        let files = folders.filter_map(|folder| folder.join("pack").read_dir().ok()).flatten().flatten();
        Ok(files.map(|file| file.path()).filter(|file| has_extension(file, "idx")).collect())
    }

    /// Whether objects may be missing by design.
    pub fn is_partial(&self) -> Result<bool> {
        Ok(self.pack_indexes()?.iter().any(|index| index.with_extension("promisor").exists()))
    }
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension == wanted)
}

pub fn unreadable(id: &ObjectId) -> String {
    format!("the object {id} is corrupt")
}

pub fn binary(oid: &Oid) -> Result<ObjectId> {
    Ok(ObjectId::from_hex(oid.as_str().as_bytes())?)
}

pub fn hex(id: &ObjectId) -> Result<Oid> {
    id.to_string().parse()
}

/// The message of a raw commit or tag.
pub fn message(object: &[u8]) -> &[u8] {
    object.split_once_str("\n\n").map_or(&[], |(_, message)| message)
}

/// The merge of a signed tag holds that tag's message among its headers.
pub fn merged_tags(commit: &[u8]) -> &[u8] {
    let headers = &commit[..commit.len() - message(commit).len()];
    headers
        .find("\nmergetag ")
        .and_then(|start| headers[start..].split_once_str("\n \n"))
        .map_or(&[], |(_, tags)| tags)
}
