//! What a tree holds that none of its parents holds at the same path.
//!
//! Over a range of commits that is every version of every file, each with the commit that brought it in.

use std::cmp::Ordering;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::bstr::BString;
use gix::objs::tree::EntryRef;
use gix::objs::{Kind, TreeRefIter};

use super::objects::{Objects, unreadable};
use crate::publish::rules::private;

/// Deeper than any checkout can be, and shallow enough for a thread's stack.
const DEEPEST: usize = 1024;

pub struct Change {
    /// The position that the caller gave.
    pub source: usize,
    pub path: BString,
    /// None for a submodule or an empty folder.
    pub blob: Option<ObjectId>,
    /// No parent has the path at all.
    is_new_path: bool,
}

impl Change {
    /// A path that is published already is no news, but each new line of private patterns is.
    pub fn is_judged_by_path(&self) -> bool {
        self.is_new_path || self.path.ends_with(private::FILE.as_bytes())
    }
}

pub struct Differ {
    objects: Objects,
    spare_buffers: Vec<Vec<u8>>,
    path: BString,
    source: usize,
    pub changes: Vec<Change>,
    pub missing: Vec<ObjectId>,
}

impl Differ {
    pub fn new(objects: &Objects) -> Self {
        let (spare_buffers, path, changes, missing) = Default::default();
        Self { objects: objects.clone(), spare_buffers, path, source: 0, changes, missing }
    }

    pub fn add(&mut self, source: usize, tree: &ObjectId, parents: &[ObjectId]) -> Result<()> {
        self.source = source;
        self.path.clear();
        if parents.contains(tree) { Ok(()) } else { self.compare(tree, parents, 0) }
    }

    fn load(&mut self, id: &ObjectId) -> Result<Option<Vec<u8>>> {
        let mut buffer = self.spare_buffers.pop().unwrap_or_default();
        if id.is_empty_tree() {
            buffer.clear();
            return Ok(Some(buffer));
        }
        let Some(length) = self.objects.read(id, Kind::Tree, &mut buffer)?.map(<[u8]>::len) else {
            return Ok(None);
        };
        buffer.truncate(length);
        Ok(Some(buffer))
    }

    fn compare(&mut self, id: &ObjectId, parent_ids: &[ObjectId], depth: usize) -> Result<()> {
        ensure!(depth < DEEPEST, "the tree {id} lies more than {DEEPEST} folders deep");
        let Some(tree) = self.load(id)? else {
            self.missing.push(*id);
            return Ok(());
        };
        if tree.is_empty() && depth > 0 {
            self.record(None, parent_ids.is_empty());
        }
        // A parent that is missing only makes more of this tree count as new.
        let parents: Vec<_> =
            parent_ids.iter().filter_map(|id| self.load(id).transpose()).collect::<Result<_>>()?;
        let mut cursors: Vec<_> = parents.iter().map(Vec::as_slice).collect();
        let mut entries = TreeRefIter::from_bytes(&tree, self.objects.hash);
        let mut rest = tree.as_slice();
        while let Some(entry) = entries.next() {
            let entry = entry.with_context(|| unreadable(id))?;
            let raw;
            (raw, rest) = rest.split_at(rest.len() - entries.remaining_bytes().len());
            let (mut is_inherited, mut former) = (false, Vec::new());
            for cursor in &mut cursors {
                if let Some(after) = cursor.strip_prefix(raw) {
                    (*cursor, is_inherited) = (after, true);
                } else {
                    former.extend(seek(cursor, &entry, self.objects.hash));
                }
            }
            if !is_inherited && !former.iter().any(|id| *id == entry.oid) {
                self.enter(&entry, &former, depth)?;
            }
        }
        self.spare_buffers.extend(parents.into_iter().chain([tree]));
        Ok(())
    }

    fn enter(&mut self, entry: &EntryRef, former: &[ObjectId], depth: usize) -> Result<()> {
        let length = self.path.len();
        self.path.extend((depth > 0).then_some(b'/').iter().chain(entry.filename.iter()));
        if entry.mode.is_tree() {
            self.compare(&entry.oid.to_owned(), former, depth + 1)?;
        } else {
            self.record((!entry.mode.is_commit()).then(|| entry.oid.to_owned()), former.is_empty());
        }
        self.path.truncate(length);
        Ok(())
    }

    fn record(&mut self, blob: Option<ObjectId>, is_new_path: bool) {
        self.changes.push(Change { source: self.source, path: self.path.clone(), blob, is_new_path });
    }
}

/// Moves `cursor` past where `wanted` would stand, and gives what stands there.
fn seek(cursor: &mut &[u8], wanted: &EntryRef, hash: gix::hash::Kind) -> Option<ObjectId> {
    loop {
        let mut entries = TreeRefIter::from_bytes(cursor, hash);
        let entry = entries.next()?.ok()?;
        let order = entry.cmp(wanted);
        if order == Ordering::Greater {
            return None;
        }
        *cursor = entries.remaining_bytes();
        if order == Ordering::Equal {
            return (entry.mode.is_commit() == wanted.mode.is_commit()).then(|| entry.oid.to_owned());
        }
    }
}
